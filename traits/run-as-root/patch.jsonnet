local lib = import '../../components/_lib/lib.libsonnet';

function(params, ctx, objects)
  local asRoot = lib.mapPods(ctx, objects, function(pod)
    assert !std.objectHasAll(lib.get(pod.spec, 'securityContext', {}), 'user') :
           'run-as-root: it cannot run both as root and as user %s; remove the trait or `user`' % pod.spec.securityContext.user;
    pod { spec+: { securityContext+: { runAsNonRoot: false, runAsUser: 0, runAsGroup: 0 } } });
  assert !('job' in objects && objects.job.kind == 'MPIJob') : "run-as-root: mpijob's sshd and its keys are set up for a user other than root";
  lib.mapContainers(ctx, asRoot, function(container) container {
    securityContext+: { capabilities+: { add+: ctx.permits.capabilities } },
  })
