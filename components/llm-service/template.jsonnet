local lib = import '../_lib/lib.libsonnet';
local serving = import '../_lib/serving.libsonnet';

local metrics = { queueDepth: 'vllm:num_requests_waiting', latency: 'vllm:time_to_first_token_seconds' };

// vLLM's options that follow from a parameter. Given twice, the last would win without a word.
local derived = {
  '--model': 'model',
  '--port': 'port',
  '--tensor-parallel-size': 'gpus',
  '-tp': 'gpus',
  '--pipeline-parallel-size': 'nodes',
  '-pp': 'nodes',
  '--nnodes': 'nodes',
};

local cacheVariables(params) =
  local volumes = lib.get(params, 'volumes', {});
  assert params.cache in volumes : 'cache: %s is not among its volumes; name a component of type volume here, and mount it under volumes' % params.cache;
  local mount = if std.isString(volumes[params.cache]) then { path: volumes[params.cache] } else volumes[params.cache];
  { HF_HUB_CACHE: mount.path, [if lib.get(mount, 'readOnly', false) then 'HF_HUB_OFFLINE']: '1' };

// No shell is involved: Kubernetes itself fills in the variables that LeaderWorkerSet gives each pod.
local serve(params, placement) =
  local options = [std.strReplace(std.split(arg, '=')[0], '_', '-') for arg in lib.get(params, 'args', [])];
  local twice = [option for option in options if option in derived];
  assert twice == [] : 'args: %s follows from %s; remove it, or give the whole command' % [twice[0], derived[twice[0]]];
  assert !('workerCommand' in params) : 'workerCommand: workerCommand needs command';
  ['vllm', 'serve', params.model, '--port=%d' % params.port, '--tensor-parallel-size=%d' % placement.gpus] + (
    if placement.pods == 1 then [] else [
      '--pipeline-parallel-size=%d' % placement.pods,
      '--nnodes=%d' % placement.pods,
      '--node-rank=$(LWS_WORKER_INDEX)',
      '--master-addr=$(LWS_LEADER_ADDRESS)',
    ]
  );

// The controller makes a headless Service with the set's name, so that cannot be the name of the component's own.
local group(ctx, leader, worker) = {
  apiVersion: 'leaderworkerset.x-k8s.io/v1',
  kind: 'LeaderWorkerSet',
  serving:: {
    target(name):: { apiVersion: 'leaderworkerset.x-k8s.io/v1', kind: 'LeaderWorkerSet', name: name + '-group' },
    podNames(name):: self.target(name).name + '-[0-9]+(-[0-9]+)?',
    scaled(name, range):: local set = self.target(name); { metadata+: { name: set.name }, spec+: serving.replicas(range) },
  },
  spec: {
    // Kueue admits a group only once all its pods exist.
    startupPolicy: 'LeaderCreated',
    // Kueue's webhook writes an empty type where there is none, which the CRD refuses unless the operator mends it.
    rolloutStrategy: { type: 'RollingUpdate' },
    leaderWorkerTemplate: {
      size: ctx.placement.pods,
      restartPolicy: 'RecreateGroupOnPodRestart',
      leaderTemplate: leader,
      workerTemplate: worker,
    },
  },
};

function(params, ctx)
  local own = 'command' in params;
  local command = if own then params.command else serve(params, ctx.placement);
  local variables = (if 'cache' in params then cacheVariables(params) else {}) + {
    [if 'token' in params then 'HF_TOKEN']: params.token,
    [if own then 'MODEL']: params.model,
  };
  local leader = serving.pod(params, ctx, { command: command }, variables=variables);
  local working =
    if !own then { command: command + ['--headless'] }
    else if 'workerCommand' in params then { command: params.workerCommand, args:: null }
    else {};
  if ctx.placement.pods == 1 then serving.objects(params, ctx, serving.deployment(params, ctx, leader), metrics)
  else serving.objects(
    params,
    ctx,
    group(ctx, leader, serving.quietPod(params { ports: {} }, ctx, working, variables=variables)),
    metrics,
    listeners={ 'leaderworkerset.sigs.k8s.io/worker-index': '0' },
  )
