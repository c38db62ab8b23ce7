local lib = import '../_lib/lib.libsonnet';
local network = import '../_lib/network.libsonnet';
local runs = import '../_lib/runs.libsonnet';

local dashboard = 8265;
local driver = '/etc/gpuplane/driver';
local submitter = { milliCpu: 250, mebibytes: 512 };

// KubeRay's entrypoint passes through two shells, which no quoting survives. A file passes through none.
local script(params) =
  local expand(word, name) = std.strReplace(word, '$(%s)' % name, "'\"$%s\"'" % name);
  local names = std.objectFields(lib.get(params, 'envVars', {})) + ['HOME', 'CHECKPOINT_DIR'];
  'exec %s\n' % std.join(' ', [std.foldl(expand, names, std.escapeStringBash(word)) for word in params.command + lib.get(params, 'args', [])]);

function(params, ctx)
  local placement = ctx.placement;
  local timeLimit = lib.get(params, 'timeLimit', null);
  local head = { milliCpu: lib.milliCpu(params.head.cpu), mebibytes: lib.mebibytes(params.head.memory) };
  // A pod must fit on one node, so each worker leaves room for both, not for a part of them.
  local left(amount, field) =
    placement.budget[amount] - if field in params || placement.gpus == 0 then 0 else head[amount] + submitter[amount];
  local worker = { milliCpu: left('milliCpu', 'cpu'), mebibytes: left('mebibytes', 'memory') };
  // KubeRay writes the containers' commands.
  local common = { [field]: params[field] for field in std.objectFields(params) if field != 'command' && field != 'args' };
  local spec = { terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) };
  assert worker.milliCpu > 0 && worker.mebibytes > 0 :
         "head: the head and the submitter come out of each worker's %dm of CPU and %dMi of memory, and leave it nothing; make the head smaller, or give the workers cpu and memory"
         % [placement.budget.milliCpu, placement.budget.mebibytes];
  {
    job: lib.limited(timeLimit) {
      apiVersion: 'ray.io/v1',
      kind: 'RayJob',
      spec: lib.deadline(timeLimit) {
        entrypoint: '/bin/sh ' + driver,
        backoffLimit: params.retries,
        shutdownAfterJobFinishes: true,
        rayClusterSpec: {
          headGroupSpec: {
            rayStartParams: { 'num-cpus': '0' },
            template: lib.pod(runs.withFiles(common, { [driver]: script(params) }), lib.resized(ctx, head, gpus=false), spec=spec),
          },
          workerGroupSpecs: [{
            groupName: 'workers',
            replicas: placement.pods,
            minReplicas: 0,
            maxReplicas: placement.pods,
            numOfHosts: 1,
            rayStartParams: { [if placement.gpus > 0 then 'num-gpus']: std.toString(placement.gpus) },
            template: lib.pod(common, lib.resized(ctx, worker), spec=spec),
          }],
        },
        submitterPodTemplate: lib.pod({ image: params.image }, lib.resized(ctx, submitter, gpus=false), { name: 'submitter' }, { restartPolicy: 'Never' }),
      },
    },
    operator: network.allowAddon(ctx, 'kuberay', [dashboard], 'type', { 'ray.io/node-type': 'head' }),
  }
