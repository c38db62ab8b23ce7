local lib = import '../_lib/lib.libsonnet';

function(params, ctx)
  local pod = lib.pod(params, ctx, spec={ terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) });
  local job = lib.job(pod, { backoffLimit: params.retries }, params.timeLimit);
  {
    schedule: {
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      // One failed run would otherwise leave the tenant's whole Application Degraded until the next.
      metadata: { annotations: { 'argocd.argoproj.io/ignore-healthcheck': 'true' } },
      spec: {
        schedule: params.schedule,
        timeZone: params.timeZone,
        concurrencyPolicy: 'Forbid',
        successfulJobsHistoryLimit: 3,
        failedJobsHistoryLimit: 3,
        // Kueue's time limit is left out. It leaves a Job suspended, and all later runs would wait for that one.
        jobTemplate: { spec: job.spec },
      },
    },
  }
