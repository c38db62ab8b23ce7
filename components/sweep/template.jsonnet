local lib = import '../_lib/lib.libsonnet';
local runs = import '../_lib/runs.libsonnet';

local mostTrials = 10000;
// The values are in an annotation. With the author's 64 KiB of files, a pod stays within its 256 KiB.
local mostBytes = 120 * 1024;
// What Linux allows for one argument or variable, with its closing zero.
local longestWord = 128 * 1024;
local script = '/etc/gpuplane/trial';
local initScript = '/etc/gpuplane/trial-init';
// TRIAL is the sweep's own. The others mean something to a shell, or cannot be set in bash.
local reserved = ['TRIAL', 'PATH', 'IFS', 'OPTIND', 'LINENO', 'PPID', 'UID', 'EUID', 'GROUPS', 'RANDOM', 'SECONDS', 'SHELLOPTS', 'BASHPID'];

local bytes(text) = std.length(std.encodeUTF8(text));
local droppedByShell(variables) = [name for name in std.objectFields(variables) if std.member(name, '.') || std.member(name, '-')];

// All pods of a Job have one template, and Kubernetes cannot look a variable up by index. So a shell does.
function(params, ctx)
  local names = std.objectFields(params.grid);
  local own = std.objectFields(lib.get(params, 'envVars', {}));
  local combinations(some) = std.foldl(function(product, name) product * std.length(params.grid[name]), some, 1);
  local trials = combinations(names);
  local variables = lib.get(params, 'envVars', {});
  local texts = [name for name in own if std.isString(variables[name])];
  local uses(text, name) = std.length(std.findSubstr('$(%s)' % name, text)) - std.length(std.findSubstr('$$(%s)' % name, text));
  local referred = [name for name in names if [text for text in texts if uses(variables[text], name) > 0] != []];
  // Another variable can pass a grid's value on, so each that has a reference is expanded again.
  local referring = [name for name in texts if referred != [] && std.findSubstr('$(', std.strReplace(variables[name], '$$(', '')) != []];
  // The values are the arguments of a shell function, for which the kernel's limits do not count.
  local pick(index, name) =
    local values = params.grid[name];
    '_pick %s $((TRIAL / %d %% %d)) %s\n' % [name, combinations(names[index + 1:]), std.length(values), std.join(' ', std.map(std.escapeStringBash, values))];
  local picks = std.join('', std.mapWithIndex(pick, names));
  local chosen = lib.get(params, 'trials', []);
  local ranges = [std.map(std.parseInt, std.split(range, '-')) for range in chosen];
  local backwards = [range for range in ranges if range[0] > range[std.length(range) - 1]];
  local completions = if chosen == [] then trials else std.foldl(std.max, std.flattenArrays(ranges), 0) + 1;
  // A Job's indexes have no gaps, and only the index can name a pod's folder. So the other trials start, and end at once.
  local skip = if chosen == [] then '' else |||
    _chosen=
    for _range in %s; do [ "$TRIAL" -ge "${_range%%-*}" ] && [ "$TRIAL" -le "${_range#*-}" ] && _chosen=yes; done
    [ "$_chosen" ] || { echo "Trial $TRIAL is not in trials, so it does not run."; exit 0; }
  ||| % std.join(' ', chosen);
  local parallel = std.min(params.parallel, completions);
  local skipped = if chosen == [] then 0 else completions - std.sum([range[std.length(range) - 1] - range[0] + 1 for range in ranges]);
  // Kueue evicts a Job unless `parallel` of its pods are ready or have succeeded, and a failed trial is neither. So
  // spare indexes follow the trials, and succeed at once: one running trial is then enough. See `PodsReady` in Kueue's
  // pkg/controller/jobs/job/job_controller.go.
  local spare = std.max(0, parallel - 1 - std.max(0, skipped));
  local skipSpare = if spare > 0 then '[ "$TRIAL" -lt %d ] || exit 0\n' % completions else '';
  local start = "_start '%s' '%s' \"$@\"\n" % [std.join(' ', names), std.join(' ', referring)];
  local longest = { [name]: std.foldl(std.max, std.map(bytes, params.grid[name]), 0) for name in names };
  local grown(text) = bytes(text) + std.sum([uses(text, name) * (longest[name] - std.length(name) - 3) for name in names]);
  local words = params.command + lib.get(params, 'args', []) + [name + '=' + variables[name] for name in referring];
  local tooLong = [grown(word) for word in words if grown(word) >= longestWord && bytes(word) < longestWord];
  local taken = [name for name in names if std.member(reserved + own + ['HOME', 'USER'], name)];
  local lost = droppedByShell(variables);
  // A pod without a trial has nothing to prepare. Only the sweep's own image is known to have a shell.
  local canSkip(given) =
    skipSpare + skip != '' && 'command' in given && lib.get(given, 'image', params.image) == params.image
    && droppedByShell(lib.get(given, 'envVars', {})) == [];
  local init = lib.get(params, 'init', []);
  local files = {
    [script]: (importstr 'trial.sh') + skipSpare + skip + picks + start,
    [if std.filter(canSkip, init) != [] then initScript]: skipSpare + skip + 'exec "$@"\n',
  };
  local skipping(given) = if canSkip(given) then given { command: ['/bin/sh', initScript] + given.command } else given;
  assert names != [] : 'grid: a sweep needs at least one name with its values';
  assert trials <= mostTrials : 'grid: this grid has %s trials, and the limit is %d' % [trials, mostTrials];
  assert backwards == [] : 'trials: %d-%d goes backwards; write the lower number first' % backwards[0];
  assert completions <= trials : 'trials: there is no trial %d; the numbers of this grid go from 0 to %d' % [completions - 1, trials - 1];
  assert bytes(picks) <= mostBytes : 'grid: these values take %d KiB, and the limit is 120 KiB; list keys, and look them up in the image' % std.ceil(bytes(picks) / 1024);
  assert tooLong == [] : 'grid: these values make an argument or variable of %d bytes, and Linux allows 128 KiB; read them from the variables' % tooLong[0];
  assert !std.member(picks, '\u0000') : 'grid: a value has a NUL character, which no process can be given';
  assert taken == [] : 'grid.%s: %s is set already, by envVars, the platform or the shell; choose another name' % [taken[0], taken[0]];
  assert lost == [] : 'envVars: a shell starts each trial, and would drop %s; use letters, digits and underscores' % lost[0];
  assert !std.member(own, 'TRIAL') : "envVars.TRIAL: a sweep sets TRIAL to each trial's number";
  local pod = lib.pod(
    runs.withFiles(params { init: std.map(skipping, init) }, files),
    ctx,
    // Kubernetes replaces a grid's $(NAME) in a variable with the same text, which the script then expands.
    container={ command: ['/bin/sh', script] + params.command, env+: [lib.variable(name, '$(%s)' % name) for name in referred] },
    spec={ terminationGracePeriodSeconds: lib.seconds(params.gracePeriod) },
    variables={ TRIAL: lib.completionIndex },
  );
  {
    job: lib.job(pod, timeLimit=lib.get(params, 'timeLimit', null), spec={
      completionMode: 'Indexed',
      completions: completions + spare,
      parallelism: parallel,
      backoffLimitPerIndex: params.retries,
    }) + { [if spare > 0 then 'metadata']+: { annotations+: { 'gpuplane.dev/spare-indexes': std.toString(spare) } } },
  }
