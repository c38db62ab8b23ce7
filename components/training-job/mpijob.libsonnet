// Open MPI over an sshd that needs neither root nor a capability. The launcher is a worker too, so all pods are alike.
local lib = import '../_lib/lib.libsonnet';
local runs = import '../_lib/runs.libsonnet';

local port = 2222;
local keys = '/etc/mpi-keys';
local script = '/etc/gpuplane/mpi';
local state = { name: '0-mpi', mountPath: '/run/gpuplane' };
// How many seconds the launcher waits for its workers.
local patience = 1800;

// OpenSSH from conda has its configuration elsewhere.
local ssh = 'ssh -F /etc/ssh/ssh_config';
local variables = {
  OMPI_MCA_plm_rsh_agent: ssh,
  PRTE_MCA_plm_ssh_agent: ssh,
  // The operator sets this for Open MPI 4 only: see `ompiEnvVars` in its pkg/controller/mpi_job_controller.go.
  // Without it, version 5 runs every rank on the launcher.
  PRTE_MCA_prte_default_hostfile: '/etc/mpi/hostfile',
  // Otherwise a rank and its data loaders can be bound to one core, the same as the ranks of the node's other pods.
  OMPI_MCA_hwloc_base_binding_policy: 'none',
  PRTE_MCA_hwloc_default_binding_policy: 'none',
};

function(params, ctx)
  local workers = ctx.placement.pods - 1;
  local timeLimit = lib.get(params, 'timeLimit', null);
  local ids = std.split(lib.get(params, 'user', '1000'), ':') + ['1000'];
  local files = {
    // Both ssh and sshd refuse a user without an entry.
    '/etc/passwd': 'workload:x:%s:%s::/home/workload:/bin/sh\n' % ids[:2],
    // Open MPI 5 may shorten a host's name, which the launcher could then not resolve.
    '/etc/ssh/ssh_config': |||
      Port %d
      IdentityFile %s/id_rsa
      StrictHostKeyChecking no
      UserKnownHostsFile /dev/null
      LogLevel ERROR
      Host %s-worker-* !*.*
        HostName %%h.%s
    ||| % [port, keys, ctx.name, ctx.name],
    [script]: '_name=%s _workers=%d _port=%d _keys=%s _state=%s _patience=%d\n' % [ctx.name, workers, port, keys, state.mountPath, patience]
              + importstr 'mpi.sh',
  };
  local call(words) = ['/bin/sh', script] + words;
  // An image's own entry point cannot be started from the script, which alone keeps a stopped run from succeeding.
  local isWatched = 'command' in params;
  local pod(given, variables={}) = lib.pod(
    runs.withFiles(given, files),
    ctx,
    container={ volumeMounts+: [state], [if isWatched then 'lifecycle']: { preStop: { exec: { command: call(['stop']) } } } },
    spec={ volumes+: [{ name: state.name, emptyDir: {} }], terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) },
    variables=variables,
  );
  local launcher = params + (
    if isWatched then { command: call(['launch'] + params.command) }
    else { [if workers > 0 then 'init']+: [{ name: 'wait-for-workers', command: call(['await', 'scan']) }] }
  );
  local lost = [name for name in std.objectFields(lib.get(params, 'envVars', {})) if std.member(name, '.') || std.member(name, '-')];
  assert ctx.distribution != 'openshift' : 'launcher: mpijob needs to know the user that sshd runs as, and OpenShift picks one; use jobset';
  assert lost == [] : 'envVars.%s: a shell starts the ranks of an mpijob, and would drop %s; use letters, digits and underscores' % [lost[0], lost[0]];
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
          Launcher: { replicas: 1, restartPolicy: 'Never', template: pod(launcher, variables) },
          [if workers > 0 then 'Worker']: {
            replicas: workers,
            restartPolicy: 'OnFailure',
            template: pod(params { command: ['/bin/sh', script], args: ['serve'] }),
          },
        },
      },
    },
  }
