local lib = import '../../components/_lib/lib.libsonnet';
local runs = import '../../components/_lib/runs.libsonnet';

function(params, ctx, objects)
  local folder = lib.get(params, 'folder', ctx.folder);
  local volume = lib.claim(ctx, params.volume);
  local mounted(container) = container {
    env+: [lib.variable('CHECKPOINT_DIR', params.path)],
    volumeMounts+: [
      { name: volume.name, mountPath: params.path }
      + if std.member(container.env, lib.variable('TRIAL', lib.completionIndex)) then { subPathExpr: folder + '/$(TRIAL)' } else { subPath: folder },
    ],
  };
  // The run that this one replaces may still be writing its last checkpoint to the same folder. All nodes have the
  // same value for this key, so the scheduler places no pod of this run until the other's have ended.
  local afterEarlierRuns = {
    topologyKey: 'kubernetes.io/os',
    labelSelector: {
      matchLabels: { 'cost/component': ctx.component },
      matchExpressions: [{ key: key, operator: 'NotIn', values: [ctx.selector[key]] } for key in std.objectFields(ctx.selector)],
    },
  };
  local mayShareFolder = ctx.name != ctx.component && folder != ctx.name;
  local patched = lib.mapPods(ctx, objects, function(pod) if pod.spec.containers[0].name == 'submitter' then pod else pod {
    spec+: {
      containers: std.map(mounted, super.containers),
      [if 'initContainers' in pod.spec then 'initContainers']: std.map(mounted, super.initContainers),
      [if mayShareFolder then 'affinity']+: { podAntiAffinity+: { requiredDuringSchedulingIgnoredDuringExecution+: [afterEarlierRuns] } },
      // A pod that lists one claim twice never starts.
      volumes+: if std.member(pod.spec.volumes, volume) then [] else [volume],
      terminationGracePeriodSeconds: std.max(super.terminationGracePeriodSeconds, lib.seconds(params.gracePeriod)),
    },
  });
  // Kueue frees a RayJob's quota while its driver still writes, and may admit the job again at once.
  // This is the head's only term: with two, the scheduler tries again only after five minutes.
  local earlier = if mayShareFolder then afterEarlierRuns.labelSelector.matchLabels else ctx.selector;
  local afterEarlierHead = afterEarlierRuns { labelSelector: { matchLabels: earlier { 'ray.io/node-type': 'head' } } };
  local oneHead(object) = if object.kind != 'RayJob' then object else object {
    spec+: { rayClusterSpec+: { headGroupSpec+: { template+: { spec+: {
      affinity+: { podAntiAffinity+: { requiredDuringSchedulingIgnoredDuringExecution: [afterEarlierHead] } },
    } } } } },
  };
  std.mapWithKey(function(_, object) oneHead(runs.withRetries(object, params.retries)), patched)
