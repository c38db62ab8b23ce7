local lib = import '../_lib/lib.libsonnet';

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
  local pod = lib.pod(params, ctx, variables={ [if 'token' in params then 'JUPYTER_TOKEN']: params.token }, container={
    command: lib.get(params, 'command', ['jupyter', 'lab']),
    args: lib.get(params, 'args', []) + flags,
  });
  { job: lib.job(pod, { backoffLimit: 1 }, params.timeLimit) }
