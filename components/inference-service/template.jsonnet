local serving = import '../_lib/serving.libsonnet';

function(params, ctx)
  serving.objects(params, ctx, serving.deployment(params, ctx, serving.pod(params, ctx)))
