local lib = import '../_lib/lib.libsonnet';

function(params, ctx)
  local range = if std.isObject(params.replicas) then params.replicas else { min: params.replicas, max: params.replicas };
  local scales = range.max > range.min;
  local probe = { periodSeconds: 10, timeoutSeconds: 5 } + (
    if 'healthPath' in params then { httpGet: { path: params.healthPath, port: 'http' } } else { tcpSocket: { port: 'http' } }
  );
  local target = { type: 'AverageValue', averageValue: params.scaleOn.average };
  {
    deployment: {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      spec: {
        // Left to the autoscaler, or Argo CD and it would take turns.
        [if !scales then 'replicas']: range.min,
        progressDeadlineSeconds: lib.seconds(params.startupTimeout) + 600,
        selector: { matchLabels: ctx.selector },
        template: lib.pod(params, ctx, container={
          ports: [{ name: 'http', containerPort: params.port }],
          startupProbe: probe { failureThreshold: std.ceil(lib.seconds(params.startupTimeout) / 10) },
          readinessProbe: probe,
          // A restart costs a model load, so a busy server gets two minutes.
          livenessProbe: probe { failureThreshold: 12 },
        }, spec={
          terminationGracePeriodSeconds: lib.seconds(params.gracePeriod),
          topologySpreadConstraints: lib.spreadOverNodes(ctx),
        }),
      },
    },
    service: {
      apiVersion: 'v1',
      kind: 'Service',
      spec: { selector: ctx.selector, ports: [{ name: 'http', port: params.port, targetPort: 'http' }] },
    },
    disruptionBudget: {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector: { matchLabels: ctx.selector } },
    },
    [if scales then 'scaler']: {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      spec: {
        scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: ctx.name },
        minReplicas: range.min,
        maxReplicas: range.max,
        metrics: [
          if params.scaleOn.metric == 'cpu' then { type: 'Resource', resource: { name: 'cpu', target: target } }
          else { type: 'Pods', pods: { metric: { name: params.scaleOn.metric }, target: target } },
        ],
      },
    },
  }
