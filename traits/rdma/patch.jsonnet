local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  local placement = ctx.placement;
  local fabric = lib.get(placement.settings, 'rdma', {});
  local variables = lib.get(fabric, 'envVars', {});
  local networks = lib.get(fabric, 'networks', []);
  // Devices that are shared between pods are offered by the thousand.
  local share = lib.get(placement.share, fabric.resource, '0');
  local count = if std.endsWith(share, 'k') then 1000 * std.parseInt(std.rstripChars(share, 'k')) else std.parseInt(share);
  local devices = { [fabric.resource]: std.toString(count) };
  local hasGpus(container) = placement.resource in lib.get(lib.get(container, 'resources', {}), 'limits', {});
  local connected(container) = if !hasGpus(container) then container else container {
    local own = [variable.name for variable in lib.get(container, 'env', [])],
    env+: [lib.variable(name, variables[name]) for name in std.objectFields(variables) if !std.member(own, name)],
    resources+: { requests+: devices, limits+: devices },
    [if params.lockMemory then 'securityContext']+: { capabilities+: { add+: ctx.permits.capabilities } },
  };
  assert placement != null && placement.gpus > 0 : 'rdma: RDMA devices come with GPUs, and %s has none' % ctx.component;
  assert std.isObject(fabric) && 'resource' in fabric && fabric.resource in placement.node :
         'rdma: %s has no RDMA; where its nodes do, the platform team names one of node.resources in its settings.rdma.resource' % placement.hardware;
  assert count > 0 : "rdma: a pod's share of %s is less than one device; give each pod more GPUs" % fabric.resource;
  lib.mapPods(ctx, objects, function(pod) if !std.any(std.map(hasGpus, pod.spec.containers)) then pod else pod {
    // Each attachment takes a device, so a pod with part of a node joins only the first few.
    [if networks != [] then 'metadata']+: { annotations+: { 'k8s.v1.cni.cncf.io/networks': std.join(',', networks[:count]) } },
    spec+: { containers: std.map(connected, super.containers) },
  })
