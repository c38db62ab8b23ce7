local lib = import '../_lib/lib.libsonnet';

function(params, ctx)
  local pods = ctx.placement.pods;
  local gang = pods > 1;
  local port = 29500;
  local leader = '%s-0.%s' % [ctx.name, ctx.name];
  // torchrun takes each of its options from a PET_ variable. Other launchers read the plain two.
  local variables = {
    PET_NNODES: std.toString(pods),
    PET_NPROC_PER_NODE: std.toString(std.max(1, ctx.placement.gpus)),
    [if gang then 'PET_NODE_RANK']: { fieldRef: { fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']" } },
    [if gang then 'PET_MASTER_ADDR']: leader,
    [if gang then 'PET_MASTER_PORT']: std.toString(port),
    [if gang then 'MASTER_ADDR']: leader,
    [if gang then 'MASTER_PORT']: std.toString(port),
  };
  local pod = lib.pod(params, ctx, variables=variables, spec={
    terminationGracePeriodSeconds: lib.seconds(params.gracePeriod),
    [if gang then 'subdomain']: ctx.name,
    [if gang then 'topologySpreadConstraints']: lib.spreadOverNodes(ctx),
  });
  {
    job: lib.job(
      pod,
      if gang then {
        completionMode: 'Indexed',
        completions: pods,
        parallelism: pods,
        // One rank's crash takes its peers with it, so a shared count would be spent at once.
        backoffLimitPerIndex: params.retries,
        maxFailedIndexes: 0,
      } else { backoffLimit: params.retries },
      lib.get(params, 'timeLimit', null),
    ),
    [if gang then 'peers']: {
      apiVersion: 'v1',
      kind: 'Service',
      spec: {
        clusterIP: 'None',
        publishNotReadyAddresses: true,
        selector: ctx.selector,
        ports: [{ name: 'rendezvous', port: port }],
      },
    },
  }
