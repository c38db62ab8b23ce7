local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  lib.mapPods(ctx, objects, function(pod) pod { spec+: { tolerations+: ctx.permits.tolerations } })
