local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  local placement = ctx.placement;
  local levels = std.objectFields(placement.topology);
  local key = 'kueue.x-k8s.io/podset-%s-topology' % (if params.required then 'required' else 'preferred');
  local hasGpus(container) = std.objectHas(lib.get(lib.get(container, 'resources', {}), 'limits', {}), placement.resource);
  // A launcher or a head without GPUs may be anywhere.
  local works(pod) = placement.gpus == 0 || std.filter(hasGpus, pod.spec.containers) != [];
  if placement == null then error 'topology: %s runs no pods' % ctx.component
  else if !std.member(levels, params.within) then
    error 'topology: %s has no %s level; %s' % [
      placement.hardware,
      params.within,
      if levels == [] then 'the platform team declares its topology' else 'it has ' + std.join(', ', levels),
    ]
  else
    lib.mapPods(ctx, objects, function(pod)
      if works(pod) then pod { metadata+: { annotations+: { [key]: placement.topology[params.within] } } } else pod)
