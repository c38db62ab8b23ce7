// Workers only. Given a Master, the operator adds an init container to them that Pod Security `restricted` refuses.
local lib = import '../_lib/lib.libsonnet';
local runs = import '../_lib/runs.libsonnet';
local torch = import 'torch.libsonnet';

function(params, ctx)
  local timeLimit = lib.get(params, 'timeLimit', null);
  local chosen = lib.get(lib.get(params, 'envVars', {}), 'PET_NPROC_PER_NODE', null);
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
      // The operator sets the variable again from this, and its value wins.
      nprocPerNode: if std.isString(chosen) then chosen else std.toString(std.max(1, ctx.placement.gpus)),
      // Kueue frees the quota of a run that has failed, so its other pods must go.
      runPolicy: lib.deadline(timeLimit) { cleanPodPolicy: 'Running' },
      pytorchReplicaSpecs: { Worker: { replicas: ctx.placement.pods, restartPolicy: 'Never', template: pod } },
    },
  };
  { job: runs.withRetries(job, params.retries) }
