local downloads = import '../_lib/downloads.libsonnet';
local lib = import '../_lib/lib.libsonnet';
local serving = import '../_lib/serving.libsonnet';
local parallelism = import 'parallelism.libsonnet';
local versions = import 'versions.libsonnet';

local metrics = { queueDepth: 'vllm:num_requests_waiting', latency: 'vllm:time_to_first_token_seconds' };

// The resources of accelerators on which vLLM's CUDA image cannot run. Other names may stand for shared NVIDIA GPUs.
local notCuda = ['amd.com/', 'habana.ai/', 'gpu.intel.com/', 'aws.amazon.com/neuron', 'google.com/tpu', 'huawei.com/'];

// Whether it is vLLM's own image for CUDA, from any registry. That has no model in it.
local isStock(image) = std.findSubstr('/vllm/vllm-openai:', '/' + std.strReplace(image, '@', ':')) != [];

local cacheVariables(params) =
  local volumes = lib.get(params, 'volumes', {});
  assert params.cache in volumes : 'cache: %s is not among its volumes; name a component of type volume here, and mount it under volumes' % params.cache;
  local mount = if std.isString(volumes[params.cache]) then { path: volumes[params.cache] } else volumes[params.cache];
  { HF_HUB_CACHE: mount.path, [if lib.get(mount, 'readOnly', false) then 'HF_HUB_OFFLINE']: '1' };

// The warnings about where the model comes from.
local modelWarnings(params, ctx) =
  local volumes = lib.get(params, 'volumes', {});
  local variables = ctx.placement.envVars + lib.get(params, 'envVars', {});
  local mayBeLocal = !isStock(params.image) || volumes != {} || lib.get(params, 'init', []) != [];
  // A cache that can be written may still be empty. Only one that is used offline is known to have the model.
  local hasCache = 'cache' in params || mayBeLocal && ('HF_HOME' in variables || 'HF_HUB_CACHE' in variables);
  local isOffline = 'cache' in params && 'HF_HUB_OFFLINE' in cacheVariables(params) || mayBeLocal && 'HF_HUB_OFFLINE' in variables;
  local download(url, otherwise) = downloads.warnings(params, ctx, 'model', url, otherwise, mayBeLocal);
  if std.startsWith(params.model, '/') then
    if mayBeLocal then [] else ['model: %s is not in the image, and no volume is mounted; add one under volumes' % params.model]
  else if std.findSubstr('://', params.model) != [] then download(params.model, 'put the model on a volume')
  else if isOffline then []
  else if hasCache then download('hf://' + params.model, 'if its cache has the model already, set HF_HUB_OFFLINE: 1 in envVars')
  else download('hf://' + params.model, 'name a readOnly volume that has the model as cache');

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
  local sizes = parallelism(params, ctx.placement);
  local command = if own then params.command else ['vllm', 'serve', params.model, '--port=%d' % params.port] + sizes.options;
  local variables = (if 'cache' in params then cacheVariables(params) else {}) + {
    [if 'token' in params then 'HF_TOKEN']: params.token,
    [if own then 'MODEL']: params.model,
  };
  local suited = if own then function(container) container else versions(params, sizes, ctx.placement);
  local suitedPod(pod) = pod { spec+: { containers: [suited(pod.spec.containers[0])] } };
  local leader = suitedPod(serving.pod(params, ctx, { command: command }, variables=variables));
  local working =
    if !own then { command: command + ['--headless'] }
    // Nothing tells when the first pod has finished its requests, and those need every pod.
    else serving.waiting(lib.seconds(params.gracePeriod))
         + if 'workerCommand' in params then { command: params.workerCommand, args:: null } else {};
  assert own || !('workerCommand' in params) : 'workerCommand: workerCommand needs command';
  assert !isStock(params.image) || [prefix for prefix in notCuda if std.startsWith(ctx.placement.resource, prefix)] == [] :
         '%s: the image %s needs NVIDIA GPUs, and %s has %s; set image to a vLLM that is built for it, such as vllm/vllm-openai-rocm for AMD'
         % [if 'hardware' in params then 'hardware' else 'image', params.image, ctx.placement.hardware, ctx.placement.resource];
  { warnings:: if own then [] else sizes.warnings + modelWarnings(params, ctx) } +
  if ctx.placement.pods == 1 then serving.objects(params, ctx, serving.deployment(params, ctx, leader), metrics, forImage=suited)
  else serving.objects(
    params,
    ctx,
    group(ctx, leader, suitedPod(serving.quietPod(params { ports: {} }, ctx, working, variables=variables))),
    metrics,
    listeners={ 'leaderworkerset.sigs.k8s.io/worker-index': '0' },
    forImage=suited,
  )
