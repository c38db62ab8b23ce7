local lib = import '../_lib/lib.libsonnet';
local runs = import '../_lib/runs.libsonnet';

local mostTrials = 10000;
local mostBytes = 32 * 1024;
local script = '/etc/gpuplane/trial';
// TRIAL is the sweep's own. The others mean something to a shell, or cannot be set in bash.
local reserved = ['TRIAL', 'PATH', 'IFS', 'OPTIND', 'LINENO', 'PPID', 'UID', 'EUID', 'GROUPS', 'RANDOM', 'SECONDS', 'SHELLOPTS', 'BASHPID'];

// All pods of a Job have one template, and Kubernetes cannot look a variable up by index. So a shell does.
function(params, ctx)
  local names = std.objectFields(params.grid);
  local own = std.objectFields(lib.get(params, 'envVars', {}));
  local combinations(some) = std.foldl(function(product, name) product * std.length(params.grid[name]), some, 1);
  local trials = combinations(names);
  local pick(index, name) =
    local values = params.grid[name];
    'case $((TRIAL / %d %% %d)) in\n' % [combinations(names[index + 1:]), std.length(values)]
    + std.join('', std.mapWithIndex(function(at, value) '  %d) export %s=%s ;;\n' % [at, name, std.escapeStringBash(value)], values))
    + 'esac\n';
  local picks = std.join('', std.mapWithIndex(pick, names)) + "_grid='%s'\n" % std.join(' ', names);
  local taken = [name for name in names if std.member(reserved + own + ['HOME', 'USER'], name)];
  local lost = [name for name in own if std.member(name, '.') || std.member(name, '-')];
  assert names != [] : 'grid: a sweep needs at least one name with its values';
  assert trials <= mostTrials : 'grid: this grid has %s trials, and the limit is %d' % [trials, mostTrials];
  assert std.length(std.encodeUTF8(picks)) <= mostBytes : 'grid: these values take more than 32 KiB; list keys, and look them up in the image';
  assert taken == [] : 'grid.%s: %s is set already, by envVars, the platform or the shell; choose another name' % [taken[0], taken[0]];
  assert lost == [] : 'envVars: a shell starts each trial, and would drop %s; use letters, digits and underscores' % lost[0];
  assert !std.member(own, 'TRIAL') : "envVars.TRIAL: a sweep sets TRIAL to each trial's number";
  local pod = lib.pod(
    runs.withFiles(params, { [script]: picks + importstr 'trial.sh' }),
    ctx,
    container={ command: ['/bin/sh', script] + params.command },
    spec={ terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) },
    variables={ TRIAL: lib.completionIndex },
  );
  {
    job: lib.job(pod, timeLimit=lib.get(params, 'timeLimit', null), spec={
      completionMode: 'Indexed',
      completions: trials,
      parallelism: std.min(params.parallel, trials),
      backoffLimitPerIndex: params.retries,
    }),
  }
