// KServe copies an InferenceService's labels onto its Deployment, and Kueue queues that Deployment's pods.
// The pod is written out whole, because the gate could not judge what a ServingRuntime or a webhook would add.
local downloads = import '../_lib/downloads.libsonnet';
local lib = import '../_lib/lib.libsonnet';
local serving = import '../_lib/serving.libsonnet';

local models = '/mnt/models';

local pod(params, ctx) =
  local main = { name: 'kserve-container' };
  local spec = { topologySpreadConstraints: lib.spreadOverNodes(ctx) };
  local fetch = {
    name: 'fetch-model',
    image: lib.get(ctx.addons.kserve, 'storageInitializer', 'docker.io/kserve/storage-initializer:v0.20.0'),
    args: [params.storageUri, models],
  };
  if 'storageUri' in params then serving.pod(
    params { init: [fetch] + lib.get(params, 'init', []) },
    ctx,
    main { volumeMounts+: [{ name: '0-models', mountPath: models }] },
    spec { volumes+: [{ name: '0-models', emptyDir: {} }] },
  ) else serving.pod(params, ctx, main, spec);

function(params, ctx)
  local template = pod(params, ctx);
  local main = template.spec.containers[0];
  local warnings = if 'storageUri' in params then downloads.warnings(params, ctx, 'storageUri', params.storageUri, 'mount the model from a volume') else [];
  { warnings:: warnings } + serving.objects(params, ctx, {
    apiVersion: 'serving.kserve.io/v1beta1',
    kind: 'InferenceService',
    serving:: serving.ofDeployment('-predictor') {
      scaled(name, range):: {
        metadata+: {
          name: name,
          annotations+: { 'serving.kserve.io/autoscalerClass': if range.max > range.min then 'external' else 'none' },
        },
        spec+: { predictor+: { minReplicas: range.min, maxReplicas: range.max } },
      },
    },
    metadata: {
      // KServe would otherwise route a public hostname to it, which is the trait expose's to do.
      labels: { 'networking.kserve.io/visibility': 'cluster-local' },
      annotations: { 'serving.kserve.io/deploymentMode': 'Standard' },
    },
    spec: {
      predictor: template.spec + template.metadata + {
        // KServe gives a container without a CPU limit one of a single core, and its pods would be refused.
        containers: [main { resources+: { limits+: { cpu: main.resources.requests.cpu } } }],
      },
    },
  })
