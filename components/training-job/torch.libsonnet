// The pod of every launcher but MPI's, in which torchrun finds its peers without any flag.
local lib = import '../_lib/lib.libsonnet';

{
  port:: 29500,

  // `leader` is the host of rank 0, and `rank` the field of a pod that holds its own.
  pod(params, ctx, leader, rank=lib.completionIndex, container={}, spec={})::
    local gang = ctx.placement.pods > 1;
    local port = std.toString($.port);
    // torchrun takes each of its options from a PET_ variable. Other launchers read the plain two.
    local variables = {
      PET_NNODES: std.toString(ctx.placement.pods),
      PET_NPROC_PER_NODE: std.toString(std.max(1, ctx.placement.gpus)),
      [if gang then 'PET_NODE_RANK']: rank,
      [if gang then 'PET_MASTER_ADDR']: leader,
      [if gang then 'PET_MASTER_PORT']: port,
      [if gang then 'MASTER_ADDR']: leader,
      [if gang then 'MASTER_PORT']: port,
    };
    lib.pod(params, ctx, container, variables=variables, spec=spec {
      terminationGracePeriodSeconds: lib.seconds(params.gracePeriod),
      // A container's first process ignores a signal for which it has no handler, and torchrun has none while it waits
      // for its peers. This makes it an ordinary process.
      [if gang then 'shareProcessNamespace']: true,
      [if gang then 'topologySpreadConstraints']: lib.spreadOverNodes(ctx),
    }),
}
