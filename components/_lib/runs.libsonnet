// What the kinds of run have in common, for the types that choose among them and the traits that patch them.
local lib = import 'lib.libsonnet';

local jobRetries(spec, retries) =
  local field = if 'backoffLimitPerIndex' in spec then 'backoffLimitPerIndex' else 'backoffLimit';
  spec { [field]: std.max(retries, lib.get(spec, field, 0)) };
local gangRetries(spec, retries) = spec { failurePolicy+: { maxRestarts: std.max(retries, lib.get(spec.failurePolicy, 'maxRestarts', 0)) } };

local retrying = {
  Job: jobRetries,
  RayJob: jobRetries,
  JobSet: gangRetries,
  CronJob(spec, retries): spec { jobTemplate+: { spec: jobRetries(super.spec, retries) } },
  TrainingRuntime(spec, retries): spec { template+: { spec: gangRetries(super.spec, retries) } },
  MPIJob(spec, retries): spec { runPolicy: jobRetries(super.runPolicy, retries) },
  // The operator adds up the restarts of all pods, and fails the run when they reach the limit.
  PyTorchJob(spec, retries):
    if retries == 0 then spec
    else spec {
      runPolicy: jobRetries(super.runPolicy, retries * spec.pytorchReplicaSpecs.Worker.replicas + 1),
      pytorchReplicaSpecs+: { Worker+: { restartPolicy: 'OnFailure' } },
    },
};

{
  // The object with at least this many retries. One that is not a run is left as it is.
  withRetries(object, retries)::
    if object.kind in retrying then object { spec: retrying[object.kind](object.spec, retries) } else object,

  // Parameters with files of the type's own beside the author's.
  withFiles(params, files)::
    local own = lib.get(params, 'files', {});
    params { files: files + own, typeFiles: [path for path in std.objectFields(files) if !(path in own)] },
}
