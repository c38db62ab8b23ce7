local lib = import '../../components/_lib/lib.libsonnet';
local serving = import '../../components/_lib/serving.libsonnet';

local onTrack(service, track) = service { spec+: { selector+: { [serving.track]: track } } };

function(params, ctx, objects)
  local name = ctx.name + '-canary';
  local stable = objects.deployment;
  local copy = stable + stable.serving.scaled(name, { min: params.replicas, max: params.replicas }) + {
    [if 'selector' in stable.spec then 'spec']+: { selector+: { matchLabels+: { [serving.track]: 'canary' } } },
  };
  // Init containers and sidecars that run the service's image change with it.
  local canary = lib.mapPods(ctx, { canary: copy }, function(pod)
    local swap(container) = if container.image == pod.spec.containers[0].image then container { image: params.image } else container;
    pod {
      metadata+: { labels+: { [serving.track]: 'canary' } },
      spec+: {
        [if 'initContainers' in pod.spec then 'initContainers']: std.map(swap, pod.spec.initContainers),
        containers: [stable.serving.forImage(swap(pod.spec.containers[0]))] + std.map(swap, pod.spec.containers[1:]),
      },
    });
  local backends = [serving.backend(ctx.name, objects.service, 100 - params.weight), serving.backend(name, objects.service, params.weight)];
  assert !('weight' in params) || 'route' in objects :
         'canary: only the Gateway can weigh requests: add the trait expose, or remove weight to share them by replica';
  objects + canary + { canaryService: onTrack(objects.service, 'canary') { metadata+: { name: name } } } + (
    if 'weight' in params then {
      service: onTrack(objects.service, 'stable'),
      route+: { spec+: { rules: [rule { backendRefs: backends } for rule in objects.route.spec.rules] } },
    } else {}
  )
