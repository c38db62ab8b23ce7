// What the serving types and their traits share. A server is the object that runs the pods: a Deployment, a
// LeaderWorkerSet or an InferenceService. Its role is `deployment`, and its hidden field `serving` tells traits:
//   range     the replicas that its author asked for
//   metrics   the names under which it reports `queueDepth` and `latency`, where the type knows them
//   scaled(name, range), target(name), podNames(name)   what differs between the three kinds
//   forImage(container)   a main container, suited to the image that a trait has given it
local lib = import 'lib.libsonnet';

// Keeps a canary's pods out of the selectors of the Deployment and its autoscaler.
local track = 'gpuplane.dev/track';

{
  track:: track,

  // The seconds for which a pod goes on taking requests once it is told to stop. Services and gateways learn of that
  // at the same time as the pod, and send it more requests until they have acted on it.
  stopDelay(params):: std.min(5, std.ceil(lib.seconds(params.gracePeriod) / 2)),

  // The hook that holds SIGTERM back. The kubelet itself sleeps, so the image needs no program for it.
  waiting(seconds):: { lifecycle: { preStop: { sleep: { seconds: seconds } } } },

  // A pod template that listens on params.port.
  pod(params, ctx, container={}, spec={}, variables={})::
    local own = lib.get(params, 'probes', {});
    local probe(name, failures) =
      if name in own then lib.probe(own[name], 'http', 'probes.' + name)
      else { periodSeconds: 10, timeoutSeconds: 5, [if failures != null then 'failureThreshold']: failures } + (
        if 'healthPath' in params then { httpGet: { path: params.healthPath, port: 'http' } } else { tcpSocket: { port: 'http' } }
      );
    local startup = probe('startup', 1);
    $.quietPod(params, ctx, {
      ports: [{ name: 'http', containerPort: params.port }],
      startupProbe: startup {
        failureThreshold: std.max(startup.failureThreshold, std.ceil(lib.seconds(params.startupTimeout) / startup.periodSeconds)),
      },
      readinessProbe: probe('readiness', null),
      // A restart costs a model load, so a busy server gets two minutes.
      livenessProbe: probe('liveness', 12),
    } + $.waiting($.stopDelay(params)) + container, spec, variables),

  // One that takes no requests.
  quietPod(params, ctx, container={}, spec={}, variables={})::
    lib.pod(params, ctx, container, { terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) } + spec, variables)
    + { metadata+: { labels+: { [track]: 'stable' } } },

  // For a server that is, or has, a Deployment called NAME + suffix.
  ofDeployment(suffix):: {
    target(name):: { apiVersion: 'apps/v1', kind: 'Deployment', name: name + suffix },
    podNames(name):: name + suffix + '-[a-z0-9]+-[a-z0-9]{5}',
  },

  // With a range, the count is left to the autoscaler, or Argo CD and it would take turns. If a count is published
  // already, gpuplane puts it back and has Argo CD ignore it, as removing it would leave one pod.
  replicas(range):: if range.max > range.min then { replicas:: null } else { replicas::: range.min },

  deployment(params, ctx, pod):: {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    serving:: $.ofDeployment('') { scaled(name, range):: { metadata+: { name: name }, spec+: $.replicas(range) } },
    spec: {
      progressDeadlineSeconds: lib.seconds(params.startupTimeout) + 600,
      selector: { matchLabels: ctx.selector { [track]: 'stable' } },
      template: pod { spec+: { topologySpreadConstraints: lib.spreadOverNodes(ctx) } },
    },
  },

  // The server, with its Service, disruption budget and autoscaler. `listeners` selects the pods that take requests.
  objects(params, ctx, server, metrics={}, listeners={}, forImage=function(container) container)::
    local range = if std.isObject(params.replicas) then params.replicas else { min: params.replicas, max: params.replicas };
    local target = { type: 'AverageValue', averageValue: params.scaleOn.average };
    local more = lib.get(params, 'ports', {});
    {
      deployment: server + server.serving.scaled(ctx.name, range) + { serving+:: { range: range, metrics: metrics, forImage: forImage } },
      service: {
        apiVersion: 'v1',
        kind: 'Service',
        spec: {
          selector: ctx.selector + listeners,
          ports: [{ name: 'http', port: params.port, targetPort: 'http' }]
                 + [{ name: name, port: more[name], targetPort: name } for name in std.objectFields(more)],
        },
      },
      disruptionBudget: {
        apiVersion: 'policy/v1',
        kind: 'PodDisruptionBudget',
        spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector: { matchLabels: ctx.selector } },
      },
      [if range.max > range.min then 'scaler']: {
        apiVersion: 'autoscaling/v2',
        kind: 'HorizontalPodAutoscaler',
        spec: {
          scaleTargetRef: server.serving.target(ctx.name),
          minReplicas: range.min,
          maxReplicas: range.max,
          metrics: [
            if params.scaleOn.metric == 'cpu' then { type: 'Resource', resource: { name: 'cpu', target: target } }
            else { type: 'Pods', pods: { metric: { name: params.scaleOn.metric }, target: target } },
          ],
        },
      },
    },

  // An entry of an HTTPRoute's backendRefs. It states what the API server would default, so that nothing differs.
  backend(name, service, weight=1):: { group: '', kind: 'Service', name: name, port: service.spec.ports[0].port, weight: weight },
}
