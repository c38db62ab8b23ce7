local lib = import '../_lib/lib.libsonnet';
local runs = import '../_lib/runs.libsonnet';

local settings = '/etc/gpuplane/jupyter';

function(params, ctx)
  local idle = lib.seconds(params.idleTimeout);
  local interval = std.min(60, idle);
  // The server ends only once it has no kernels or terminals, so idle ones are culled even with a tab open.
  local flags = [
    '--no-browser',
    '--allow-root',
    '--ServerApp.ip=127.0.0.1',
    '--ServerApp.port=%d' % params.port,
    '--ServerApp.shutdown_no_activity_timeout=%d' % idle,
    '--MappingKernelManager.cull_idle_timeout=%d' % idle,
    '--MappingKernelManager.cull_interval=%d' % interval,
    '--MappingKernelManager.cull_connected=True',
    '--TerminalManager.cull_inactive_timeout=%d' % idle,
    '--TerminalManager.cull_interval=%d' % interval,
  ];
  local own = lib.get(params, 'envVars', {});
  local path = settings + if 'JUPYTER_CONFIG_PATH' in own then ':' + own.JUPYTER_CONFIG_PATH else '';
  local pod = lib.pod(
    runs.withFiles(params, { [settings + '/jupyter_server_config.py']: importstr 'jupyter_server_config.py' }) {
      envVars: own { JUPYTER_CONFIG_PATH: path },
    },
    ctx,
    variables={ [if 'token' in params then 'JUPYTER_TOKEN']: params.token },
    // Jupyter's own images set up CUDA and conda in their entry point, which then runs its arguments.
    // See images/docker-stacks-foundation/start.sh in jupyter/docker-stacks.
    container={ args: (if 'command' in params then [] else ['jupyter', 'lab']) + lib.get(params, 'args', []) + flags },
  );
  { job: lib.job(pod, { backoffLimit: 1 }, params.timeLimit) }
