// Open MPI over an sshd that needs neither root nor a capability. The launcher is a worker too, so all pods are alike.
local lib = import '../_lib/lib.libsonnet';
local runs = import '../_lib/runs.libsonnet';

local port = 2222;
local keys = '/etc/mpi-keys';

local files = {
  // Both ssh and sshd refuse a user without an entry.
  '/etc/passwd': 'workload:x:1000:1000::/home/workload:/bin/sh\n',
  '/etc/ssh/ssh_config': |||
    Port %d
    IdentityFile %s/id_rsa
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    LogLevel ERROR
  ||| % [port, keys],
};

// sshd gives a session no variables, so each takes the container's. A copy of sshd has no file capabilities,
// with which it could not be started.
local worker = |||
  { export -p; echo "cd '$PWD'"; } > /tmp/.variables
  cp "$(PATH=$PATH:/usr/sbin command -v sshd)" /tmp/sshd
  exec /tmp/sshd -De -f /dev/null -p %d -h %s/id_rsa -o AuthorizedKeysFile=%s/authorized_keys \
    -o StrictModes=no -o PasswordAuthentication=no -o PidFile=none \
    -o 'ForceCommand=. /tmp/.variables; eval "$SSH_ORIGINAL_COMMAND"'
||| % [port, keys, keys];

// mpirun gives up on a host whose name does not resolve yet.
local wait = |||
  count=0
  while [ $count -lt %d ]; do
    if [ -n "`ssh-keyscan -p %d %s-worker-$count.%s`" ]; then count=$((count + 1)); else sleep 2; fi
  done
|||;

function(params, ctx)
  local workers = ctx.placement.pods - 1;
  local timeLimit = lib.get(params, 'timeLimit', null);
  local pod(given) = lib.pod(runs.withFiles(given, files), ctx, spec={ terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) });
  local waiting = { name: 'wait-for-workers', command: ['/bin/sh', '-c', wait % [workers, port, ctx.name, ctx.name]] };
  assert ctx.distribution != 'openshift' : 'launcher: mpijob needs to know the user that sshd runs as, and OpenShift picks one; use jobset';
  {
    job: lib.limited(timeLimit) {
      apiVersion: 'kubeflow.org/v2beta1',
      kind: 'MPIJob',
      spec: {
        mpiImplementation: 'OpenMPI',
        runLauncherAsWorker: true,
        slotsPerWorker: std.max(1, ctx.placement.gpus),
        sshAuthMountPath: keys,
        // Workers never end by themselves, and would keep their GPUs.
        runPolicy: lib.deadline(timeLimit) { backoffLimit: params.retries, cleanPodPolicy: 'Running' },
        mpiReplicaSpecs: {
          Launcher: { replicas: 1, restartPolicy: 'Never', template: pod(params { [if workers > 0 then 'init']+: [waiting] }) },
          [if workers > 0 then 'Worker']: {
            replicas: workers,
            restartPolicy: 'OnFailure',
            template: pod(params { command: ['/bin/sh', '-ec'], args: [worker] }),
          },
        },
      },
    },
  }
