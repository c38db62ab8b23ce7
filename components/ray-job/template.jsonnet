local lib = import '../_lib/lib.libsonnet';
local network = import '../_lib/network.libsonnet';
local runs = import '../_lib/runs.libsonnet';
local ports = import 'ports.libsonnet';

local disk = 'ephemeral-storage';
local submitter = { milliCpu: 250, mebibytes: 512 };

// KubeRay neither signals a driver nor tells a drain from a crash, so each pod has a script for that. See `Reconcile`
// in its ray-operator/controllers/ray/rayjob_controller.go.
local scripts = { head: importstr 'scripts/head.py', worker: importstr 'scripts/worker.py', submitter: importstr 'scripts/submitter.py' };
local path(name) = '/etc/gpuplane/ray/%s.py' % name;
local filesOf(role) = { [path(role)]: scripts[role], [path('cluster')]: importstr 'scripts/cluster.py' };
local python(role) = ['python3', '-E', path(role)];
local inShell(role) = std.join(' ', python(role));

// KubeRay's entrypoint passes through two shells, which no quoting survives. A file passes through none.
local words = '/etc/gpuplane/ray/command.json';
local entrypoint = '%s %s' % [inShell('driver'), words];
local driverFiles(params) = {
  [path('driver')]: importstr 'scripts/driver.py',
  [words]: std.manifestJsonMinified(params.command + lib.get(params, 'args', [])),
};

// The head requests a tenth of a pod's disk, and each worker leaves room for that. Both have the whole as their limit.
local withDisk(ctx, tenths, resources) =
  local request = { [disk]: '%dMi' % std.floor(lib.mebibytes(resources.requests[disk]) * tenths / 10) };
  if disk in resources.requests
  then ctx { placement+: { resources+: { requests+: request, limits+: { [disk]: resources.limits[disk] } } } }
  else ctx;

// KubeRay's own probes need wget. The times are those of its ray-operator/controllers/ray/utils/constant.go.
local probe(port, check, failures) = { httpGet: { path: '/api/' + check, port: port }, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: failures };
local raylet(failures) = probe(ports.agent, 'local_raylet_healthz', failures);
local rayContainer(role, ready) = {
  readinessProbe: ready,
  livenessProbe: raylet(120) { initialDelaySeconds: 30 },
  lifecycle: { preStop: { exec: { command: python(role) + ['stop'] } } },
};

// KubeRay makes a token for each Ray cluster, and keeps it in a Secret. It does so only for a rayVersion from 2.52
// on, and decides nothing else of ours by that version. An older Ray ignores the token.
local withToken = { rayVersion: '2.52.0', authOptions: { mode: 'token' } };
local usesToken(params, ctx) =
  local variables = lib.get(params, 'envVars', {});
  local offered = !std.member(['false', 'False'], lib.get(lib.get(ctx.addons, 'kuberay', {}), 'tokens', 'true'));
  local mode = lib.get(variables, 'RAY_AUTH_MODE', if offered then 'token' else 'disabled');
  assert std.member(['token', 'disabled'], mode) : 'envVars.RAY_AUTH_MODE: RAY_AUTH_MODE must be token or disabled';
  assert offered || mode == 'disabled' : 'envVars.RAY_AUTH_MODE: the add-on kuberay of cluster %s has tokens: false; leave RAY_AUTH_MODE out' % ctx.cluster;
  mode == 'token';

// The submitter lacks some of what a variable can refer to, such as CHECKPOINT_DIR.
local withoutReferences(variables) = {
  [name]: variables[name]
  for name in std.objectFields(variables)
  if !std.isString(variables[name]) || std.findSubstr('$(', variables[name]) == []
};

function(params, ctx)
  local placement = ctx.placement;
  local timeLimit = lib.get(params, 'timeLimit', null);
  local head = { milliCpu: lib.milliCpu(params.head.cpu), mebibytes: lib.mebibytes(params.head.memory) };
  // A pod must fit on one node, so each worker leaves room for both, not for a part of them.
  local left(amount, field) =
    placement.budget[amount] - if field in params || placement.gpus == 0 then 0 else head[amount] + submitter[amount];
  local worker = { milliCpu: left('milliCpu', 'cpu'), mebibytes: left('mebibytes', 'memory') };
  // KubeRay writes the containers' commands.
  local common = { [field]: params[field] for field in std.objectFields(params) if field != 'command' && field != 'args' };
  local ofSubmitter = {
    image: params.image,
    [if 'user' in params then 'user']: params.user,
    envVars: withoutReferences(lib.get(params, 'envVars', {})),
  };
  local spec = { terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) };
  local hasToken = usesToken(params, ctx);
  local auth = { RAY_AUTH_MODE: if hasToken then 'token' else 'disabled' };
  // Prometheus has no token. Only the trait metrics lets it in.
  local variables = auth { [if hasToken then 'RAY_AUTH_SKIP_METRICS']: '1' };
  // Ray would kill the driver of a deleted RayJob after 3 seconds.
  local patient = { RAY_JOB_STOP_WAIT_TIME_S: '86400' };
  // After SIGTERM a new Ray keeps a pod for 30 seconds, even when the head and the job's quota have gone.
  local draining(seconds) = { RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S: std.toString(seconds) };
  local declared = ports.of(params);
  local named = { 'node-name': '$HOSTNAME' };
  assert worker.milliCpu > 0 && worker.mebibytes > 0 :
         "head: the head and the submitter come out of each worker's %dm of CPU and %dMi of memory, and leave it nothing; make the head smaller, or give the workers cpu and memory"
         % [placement.budget.milliCpu, placement.budget.mebibytes];
  {
    job: lib.limited(timeLimit) {
      apiVersion: 'ray.io/v1',
      kind: 'RayJob',
      spec: lib.deadline(timeLimit) {
        entrypoint: entrypoint,
        backoffLimit: params.retries,
        // Its pod fails only when it is evicted or killed, and the next one finds the job still running.
        submitterConfig: { backoffLimit: 10 },
        shutdownAfterJobFinishes: true,
        rayClusterSpec: (if hasToken then withToken else {}) + {
          headGroupSpec: {
            rayStartParams: named { 'num-cpus': '0' },
            template: lib.pod(
              runs.withFiles(common { ports: declared.head }, filesOf('head') + driverFiles(params)),
              withDisk(lib.resized(ctx, head, gpus=false), 1, placement.resources),
              rayContainer('head', probe(ports.dashboard, 'gcs_healthz', 10)),
              spec,
              variables + patient + draining(0),
            ),
          },
          workerGroupSpecs: [{
            groupName: 'workers',
            replicas: placement.pods,
            minReplicas: 0,
            maxReplicas: placement.pods,
            numOfHosts: 1,
            rayStartParams: named { address: '`%s find`' % inShell('worker'), [if placement.gpus > 0 then 'num-gpus']: std.toString(placement.gpus) },
            template: lib.pod(
              runs.withFiles(common { ports: declared.worker }, filesOf('worker')),
              withDisk(lib.resized(ctx, worker), 9, placement.resources),
              rayContainer('worker', raylet(10)),
              spec,
              variables + draining(10),
            ),
          }],
        },
        submitterPodTemplate: lib.pod(
          runs.withFiles(ofSubmitter, filesOf('submitter')),
          lib.resized(ctx, submitter, gpus=false),
          { name: 'submitter', command: python('submitter') + ['exec %s run %d %s' % [inShell('head'), placement.pods, entrypoint]] },
          { restartPolicy: 'Never' },
          auth,
        ),
      },
    },
    operator: network.allowAddon(ctx, 'kuberay', [ports.dashboard], 'type', { 'ray.io/node-type': 'head' }),
  }
