// Workers only. Given a Master, the operator adds an init container to them that Pod Security `restricted` refuses.
local lib = import '../_lib/lib.libsonnet';
local runs = import '../_lib/runs.libsonnet';
local torch = import 'torch.libsonnet';

function(params, ctx)
  local timeLimit = lib.get(params, 'timeLimit', null);
  local own = lib.get(params, 'envVars', {});
  local nodes = std.toString(ctx.placement.pods);
  local processes = lib.get(own, 'PET_NPROC_PER_NODE', std.toString(std.max(1, ctx.placement.gpus)));
  local pod = torch.pod(
    params,
    ctx,
    leader=ctx.name + '-worker-0',
    rank={ fieldRef: { fieldPath: "metadata.labels['training.kubeflow.org/replica-index']" } },
    container={ name: 'pytorch', ports: [{ name: 'pytorchjob-port', containerPort: torch.port, protocol: 'TCP' }] },
  );
  local job = lib.limited(timeLimit) {
    apiVersion: 'kubeflow.org/v1',
    kind: 'PyTorchJob',
    spec: {
      nprocPerNode: processes,
      // Kueue frees the quota of a run that has failed, so its other pods must go.
      runPolicy: lib.deadline(timeLimit) { backoffLimit: 1, cleanPodPolicy: 'Running' },
      // With Never, a drained pod would fail the run. Without retries, the first restart of a container does.
      pytorchReplicaSpecs: { Worker: { replicas: ctx.placement.pods, restartPolicy: 'OnFailure', template: pod } },
    },
  };
  // The operator sets both again, and its values win: see `setPodEnv` in its pkg/controller.v1/pytorch/envvar.go.
  assert lib.get(own, 'PET_NNODES', nodes) == nodes : 'envVars.PET_NNODES: the training operator sets PET_NNODES to %s; remove it, or use the launcher jobset' % nodes;
  assert std.isString(processes) : 'envVars.PET_NPROC_PER_NODE: the training operator takes PET_NPROC_PER_NODE only as text; write out its value';
  { job: runs.withRetries(job, params.retries) }
