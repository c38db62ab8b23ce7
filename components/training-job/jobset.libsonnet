// A gang that restarts together: as a JobSet, or as the TrainJob from which Kubeflow Trainer makes one.
local lib = import '../_lib/lib.libsonnet';
local torch = import 'torch.libsonnet';

local timeLimit(params) = lib.get(params, 'timeLimit', null);

// Trainer requires the name `node`, for the job and for its container.
local gang(params, ctx, container={}, metadata=null) =
  local pod = torch.pod(params, ctx, leader='%s-node-0-0.%s' % [ctx.name, ctx.name], container=container);
  local job = lib.job(pod, timeLimit=timeLimit(params), spec={
    completionMode: 'Indexed',
    completions: ctx.placement.pods,
    parallelism: ctx.placement.pods,
    // Any lost pod fails the Job, and the Job's reason tells the rules below why.
    backoffLimit: 0,
    podFailurePolicy+: { rules: [rule { action: 'FailJob' } for rule in super.rules] },
  });
  {
    network: { enableDNSHostnames: true, publishNotReadyAddresses: true },
    failurePolicy: {
      maxRestarts: params.retries,
      // Otherwise new ranks would meet old ones that are still writing their checkpoint.
      restartStrategy: 'BlockingRecreate',
      rules: [
        { name: 'disrupted', action: 'RestartJobSetAndIgnoreMaxRestarts', onJobFailureReasons: ['PodFailurePolicy'] },
        { name: 'outOfTime', action: 'FailJobSet', onJobFailureReasons: ['DeadlineExceeded'] },
      ],
    },
    // Argo CD compares a custom resource's lists whole, so the CRD's defaults within them are written out.
    replicatedJobs: [{
      name: 'node',
      groupName: 'default',
      replicas: 1,
      template: { [if metadata != null then 'metadata']: metadata, spec: job.spec },
    }],
  };

{
  jobSet(params, ctx):: {
    job: lib.limited(timeLimit(params)) { apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet', spec: gang(params, ctx) },
  },

  trainJob(params, ctx):: {
    definition: {
      apiVersion: 'trainer.kubeflow.org/v1alpha1',
      kind: 'TrainingRuntime',
      // Trainer's webhook refuses a TrainJob whose runtime is not there yet.
      metadata: { annotations: { 'argocd.argoproj.io/sync-wave': '-1' } },
      spec: {
        template: {
          spec: gang(params, ctx, { name: 'node' }, { labels: { 'trainer.kubeflow.org/trainjob-ancestor-step': 'trainer' } }),
        },
      },
    },
    job: lib.limited(timeLimit(params)) {
      apiVersion: 'trainer.kubeflow.org/v1alpha1',
      kind: 'TrainJob',
      spec: { runtimeRef: { apiGroup: 'trainer.kubeflow.org', kind: 'TrainingRuntime', name: ctx.name } },
    },
  },
}
