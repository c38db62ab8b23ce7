local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  local asRoot = lib.mapPods(ctx, objects, function(pod) pod {
    spec+: { securityContext+: { runAsNonRoot: false, runAsUser: 0, runAsGroup: 0 } },
  });
  assert !('job' in objects && objects.job.kind == 'MPIJob') : "run-as-root: mpijob's sshd and its keys are set up for a user other than root";
  assert ctx.distribution != 'openshift' || 'anyuid' in ctx.addons :
         'run-as-root: OpenShift refuses root pods. Once the service account workload may use the anyuid constraint and these capabilities, the platform team lists anyuid under the addons of cluster ' + ctx.cluster;
  lib.mapContainers(ctx, asRoot, function(container) container {
    securityContext+: { capabilities+: { add+: ctx.permits.capabilities } },
  })
