local lib = import '../../components/_lib/lib.libsonnet';
local runs = import '../../components/_lib/runs.libsonnet';

function(params, ctx, objects)
  local folder = lib.get(params, 'folder', ctx.name);
  local volume = lib.claim(ctx, params.volume);
  local mounted(container) = container {
    env+: [lib.variable('CHECKPOINT_DIR', params.path)],
    volumeMounts+: [
      { name: volume.name, mountPath: params.path }
      + if std.member(container.env, lib.variable('TRIAL', lib.completionIndex)) then { subPathExpr: folder + '/$(TRIAL)' } else { subPath: folder },
    ],
  };
  local patched = lib.mapPods(ctx, objects, function(pod) if pod.spec.containers[0].name == 'submitter' then pod else pod {
    spec+: {
      containers: std.map(mounted, super.containers),
      [if 'initContainers' in pod.spec then 'initContainers']: std.map(mounted, super.initContainers),
      // A pod that lists one claim twice never starts.
      volumes+: if std.member(pod.spec.volumes, volume) then [] else [volume],
      terminationGracePeriodSeconds: std.max(super.terminationGracePeriodSeconds, lib.seconds(params.gracePeriod)),
    },
  });
  std.mapWithKey(function(_, object) runs.withRetries(object, params.retries), patched)
