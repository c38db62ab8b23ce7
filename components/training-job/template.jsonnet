local lib = import '../_lib/lib.libsonnet';
local torch = import 'torch.libsonnet';

local job(params, ctx) =
  local pods = ctx.placement.pods;
  local gang = pods > 1;
  local pod = torch.pod(params, ctx, leader='%s-0.%s' % [ctx.name, ctx.name], spec={ [if gang then 'subdomain']: ctx.name });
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
        ports: [{ name: 'rendezvous', port: torch.port }],
      },
    },
  };

local launchers = {
  job: job,
  jobset: (import 'jobset.libsonnet').jobSet,
  trainjob: (import 'jobset.libsonnet').trainJob,
  pytorchjob: import 'pytorchjob.libsonnet',
  mpijob: import 'mpijob.libsonnet',
};

function(params, ctx) launchers[params.launcher](params, ctx)
