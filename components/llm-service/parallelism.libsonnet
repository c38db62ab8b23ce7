// The options that give vLLM exactly the GPUs of a replica. It uses tensor x pipeline x data x prefill context size.
// This follows vLLM 0.26: `FlexibleArgumentParser` in vllm/utils/argparse_utils.py, vllm/engine/arg_utils.py and
// vllm/config/parallel.py.
local lib = import '../_lib/lib.libsonnet';

local tensor = '--tensor-parallel-size';
local pipeline = '--pipeline-parallel-size';
local data = '--data-parallel-size';
local dataLocal = '--data-parallel-size-local';
local prefill = '--prefill-context-parallel-size';
local decode = '--decode-context-parallel-size';
local backend = '--distributed-executor-backend';

// With these, some ranks are outside the replica, or the replica takes no requests.
local elsewhere = {
  '-dpn': '--data-parallel-rank',
  '-dpr': '--data-parallel-start-rank',
  '-dpe': '--data-parallel-external-lb',
  '-dph': '--data-parallel-hybrid-lb',
  '-dpm': '--data-parallel-multi-port-external-lb',
  '--headless': '--headless',
};
// Each spelling of the options that matter here, with the option's long name.
local spellings = elsewhere { '-tp': tensor, '-pp': pipeline, '-dp': data, '-dpl': dataLocal, '-pcp': prefill, '-dcp': decode, '-n': '--nnodes', '-r': '--node-rank', '-asc': '--api-server-count' };
local names = spellings + { [name]: name for name in std.objectValues(spellings) + ['--model', '--port', '--master-addr', '--master-port', '--shutdown-timeout', '--config', backend] };

local isNumber(text) = text != '' && std.length(text) < 7 && std.stripChars(text, '0123456789') == '';

// A text with the author's variables filled in, as Kubernetes does before vLLM reads it.
local expanded(text, variables, depth=4) =
  local parts = std.split(text, '$(');
  local filled(part) =
    local split = std.splitLimit(part, ')', 1);
    local value = lib.get(variables, split[0], null);
    if std.length(split) == 2 && std.isString(value) then expanded(value, variables, depth - 1) + split[1] else '$(' + part;
  if depth == 0 then text else parts[0] + std.join('', std.map(filled, parts[1:]));

// The entry for one word, if it is among `names`. vLLM also takes any start of a name, and -n2 for -n 2.
local option(word, next, field) =
  local split = std.splitLimit(word, '=', 1);
  local typed = if std.startsWith(word, '--') then std.strReplace(split[0], '_', '-') else split[0];
  local bare = std.rstripChars(typed, '0123456789');
  local meant = [name for name in std.objectFields(names) if std.startsWith(name, bare)];
  if !std.startsWith(word, '-') || std.stripChars(bare, '-') == '' then []
  else if typed in names then [{ name: names[typed], value: if std.length(split) == 2 then split[1] else next, word: word, field: field }]
  // -dc is an option of its own, and not short for -dcp.
  else if meant == [] || typed == '-dc' then []
  else error '%s: %s is short for %s, or for another option; write its full name, and then its value' % [field, typed, names[meant[0]]];

local inArgs(words) =
  std.flattenArrays(std.mapWithIndex(function(at, word) option(word, (words[at + 1:at + 2] + [''])[0], 'args'), words));

// vLLM reads each key of this file as an option. Those of the command line win, so `model` and `port` do no harm.
local inConfig(text) =
  local config = if std.stripChars(text, ' \n') == '' then null else std.parseYaml(text);
  assert std.isObject(config) : 'files: the file of --config must be a map from options to their values';
  std.flattenArrays([
    option('--' + key, std.toString(config[key]), 'files')
    for key in std.objectFields(config)
    if config[key] != false && key != 'model' && key != 'port'
  ]);

function(params, placement)
  local variables = lib.get(params, 'envVars', {});
  local files = lib.get(params, 'files', {});
  local written = inArgs([expanded(word, variables) for word in lib.get(params, 'args', [])]);
  local configs = [entry for entry in written if entry.name == '--config'];
  local unread = [entry.value for entry in configs if !(entry.value in files)];
  local entries = std.flattenArrays([inConfig(files[entry.value]) for entry in configs if entry.value in files]) + written;
  local given = std.foldl(function(last, entry) last { [entry.name]: entry }, entries, {});
  local size(name, default=1) =
    if !(name in given) then default
    else if isNumber(given[name].value) && std.parseInt(given[name].value) > 0 then std.parseInt(given[name].value)
    else error '%s: %s must be a whole number from 1 up, not "%s"' % [given[name].field, name, given[name].value];
  local spans = placement.pods > 1;
  local copies = size(data) * size(prefill);
  local divider = if size(data) > 1 then data else prefill;
  local tensorSize = placement.gpus / copies;
  local refuse(name, condition, reason) = if name in given && condition then ['%s: %s %s' % [given[name].field, name, reason]] else [];
  local follows(name, parameter, condition=true) = refuse(name, condition, 'follows from %s; remove it, or give the whole command' % parameter);
  local equals(name, parameter, value) = follows(name, '%s, and is %d here' % [parameter, value], size(name, value) != value);
  local checks = [
    follows('--model', 'model'),
    equals('--port', 'port', params.port),
    refuse('--config', [entry for entry in configs if entry.word != '--config'] != [], 'is read by vLLM only if the file is an item of its own, without ='),
    if lib.get(variables, 'VLLM_DP_SIZE', '1') == '1' then [] else ['envVars.VLLM_DP_SIZE: VLLM_DP_SIZE is for offline use; give %s in args' % data],
  ] + [refuse(name, true, 'is for ranks that other pods lead; use replicas, or give the whole command') for name in std.objectValues(elsewhere)] + [
    refuse(divider, spans && copies > 1, 'needs a replica on one node, and this one spans %d; use replicas, or give the whole command' % placement.pods),
    refuse(prefill, size(data) > 1 && size(prefill) > 1, 'cannot be used together with ' + data),
    refuse(divider, placement.gpus % copies != 0, 'is %d, which does not divide the %d GPUs of a replica; change it, or gpus' % [copies, placement.gpus]),
    equals(tensor, if copies > 1 then 'gpus divided by ' + divider else 'gpus', tensorSize),
    equals(pipeline, 'nodes', placement.pods),
    equals('--nnodes', 'nodes', placement.pods),
    equals(dataLocal, data, size(data)),
    refuse(decode, size(prefill) == 1 && tensorSize % size(decode) != 0, 'must divide the tensor parallel size, which is %d' % tensorSize),
    follows('--node-rank', 'nodes', spans),
    follows('--master-addr', 'nodes', spans),
    refuse('--api-server-count', spans, "cannot be given to a replica's other nodes; remove it, or give the whole command"),
    refuse(backend, spans && given[backend].value != 'mp', 'must be mp in a replica that spans nodes; remove it, or give the whole command'),
  ];
  local first = std.foldl(function(found, check) if found == [] then check else found, checks, []);
  assert first == [] : first[0];
  {
    options: ['%s=%d' % [tensor, tensorSize]] + (
      // No shell is involved: Kubernetes itself fills in the variables that LeaderWorkerSet gives each pod.
      if spans then [
        '%s=%d' % [pipeline, placement.pods],
        '--nnodes=%d' % placement.pods,
        '--node-rank=$(LWS_WORKER_INDEX)',
        '--master-addr=$(LWS_LEADER_ADDRESS)',
      ] else if unread != [] then [pipeline + '=1'] else []
    ) + if unread != [] && !(data in given) then [data + '=1'] else [],
    // What decides how it stops.
    hasOneApiServer: unread == [] && size('--api-server-count', size(data)) == 1,
    hasShutdownTimeout: '--shutdown-timeout' in given,
    masterPort: size('--master-port', 29501),
    warnings: [
      'args: %s is not under files, so it cannot be checked, and its tensor, pipeline and data parallel sizes are overridden; put it under files' % path
      for path in unread
    ],
  }
