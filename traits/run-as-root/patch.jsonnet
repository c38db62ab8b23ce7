local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  local asRoot = lib.mapPods(ctx, objects, function(pod) pod {
    spec+: { securityContext+: { runAsNonRoot: false, runAsUser: 0, runAsGroup: 0 } },
  });
  lib.mapContainers(ctx, asRoot, function(container) container {
    securityContext+: { capabilities+: { add+: ctx.permits.capabilities } },
  })
