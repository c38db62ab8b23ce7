local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  local placement = ctx.placement;
  local fabric = lib.get(placement.settings, 'rdma', null);
  local resources = std.set(if std.isArray(fabric.resource) then fabric.resource else [fabric.resource]);
  local variables = lib.get(fabric, 'envVars', {});
  local networks = lib.get(fabric, 'networks', []);
  // Devices that are shared between pods are offered by the thousand.
  local count(resource) =
    local share = lib.get(placement.share, resource, '0');
    if std.endsWith(share, 'k') then 1000 * std.parseInt(std.rstripChars(share, 'k')) else std.parseInt(share);
  local devices = { [resource]: std.toString(count(resource)) for resource in resources };
  local lacking = [resource for resource in resources if count(resource) == 0];
  local annotations = lib.get(fabric, 'annotations', {}) + {
    // Each attachment takes a device, so a pod with part of a node joins only the first few.
    [if networks != [] then 'k8s.v1.cni.cncf.io/networks']: std.join(',', networks[:std.sum(std.map(count, resources))]),
  };
  local hasGpus(container) = placement.resource in lib.get(lib.get(container, 'resources', {}), 'limits', {});
  local connected(container) = if !hasGpus(container) then container else container {
    local own = [variable.name for variable in lib.get(container, 'env', [])],
    env+: [lib.variable(name, variables[name]) for name in std.objectFields(variables) if !std.member(own, name)],
    resources+: { requests+: devices, limits+: devices },
    [if params.lockMemory then 'securityContext']+: { capabilities+: { add+: ctx.permits.capabilities } },
  };
  assert placement != null && placement.gpus > 0 : 'rdma: RDMA devices come with GPUs, and %s has none' % ctx.component;
  assert fabric != null :
         'rdma: %s has no RDMA; where its nodes do, the platform team names one of node.resources in its settings.rdma.resource' % placement.hardware;
  assert lacking == [] : "rdma: a pod's share of %s is less than one device; give each pod more GPUs" % lacking[0];
  lib.mapPods(ctx, objects, function(pod) if !std.any(std.map(hasGpus, pod.spec.containers)) then pod else pod {
    [if annotations != {} then 'metadata']+: { annotations+: annotations },
    spec+: { containers: std.map(connected, super.containers) },
  })
