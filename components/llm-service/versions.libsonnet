// Suits a container that runs `vllm serve` to the vLLM in its image, so that it finishes its requests when it stops.
//
// At SIGTERM, vLLM drops the requests in flight unless it has --shutdown-timeout. That came with 0.18, and earlier
// versions refuse it. It also does not help where there are several API servers, as those end before their engines:
// see `run_multi_api_server` in vllm/entrypoints/cli/serve.py. In these cases, and where the tag does not tell the
// version, a hook holds SIGTERM back while a caller is connected. vLLM closes an idle connection after 5 seconds.
local lib = import '../_lib/lib.libsonnet';
local serving = import '../_lib/serving.libsonnet';

local timeout = '--shutdown-timeout';

// As [major, minor, patch], for one of vLLM's own images with a tag such as v0.26.0-cu130. Otherwise null.
local versionOf(image) =
  local parts = std.reverse(std.split(std.split(image, '@')[0], '/'));
  local tagged = std.splitLimit(parts[0], ':v', 1);
  local numbers = std.split(std.split(tagged[1], '-')[0], '.')[:3];
  local isNumber(text) = text != '' && std.stripChars(text, '0123456789') == '';
  if parts[1:2] == ['vllm'] && std.startsWith(parts[0], 'vllm-openai') && std.length(tagged) == 2
     && std.length(std.filter(isNumber, numbers)) == 3
  then std.map(std.parseInt, numbers);

// A hook that waits for `delay` seconds, and then while the pod has a connection that matches `pattern`.
// The kernel lists each as "NUMBER: LOCAL:PORT REMOTE:PORT STATE", in hexadecimal, and 01 is an established one.
local whileConnected(delay, pattern) = {
  local loop = "while grep -qs '%s' /proc/net/tcp /proc/net/tcp6; do sleep 1; done" % pattern,
  lifecycle: {
    preStop: { exec: { command: ['sh', '-c', (if delay > 0 then 'sleep %d; ' % delay else '') + loop] } },
  },
};

function(params, options, placement) function(container)
  local version = versionOf(container.image);
  local delay = serving.stopDelay(params);
  local command = [word for word in container.command if !std.startsWith(word, timeout + '=')];
  local hasTimeout = version != null && version >= [0, 18, 0];
  local field = if container.image == params.image then 'image' else 'canary';
  assert !options.hasShutdownTimeout || hasTimeout || version == null :
         '%s: %s needs vLLM 0.18 or newer, and %s is older; use a newer image, or leave the option out' % [field, timeout, container.image];
  assert placement.pods == 1 || version == null || version >= [0, 11, 1] :
         '%s: a replica that spans nodes needs vLLM 0.11.1 or newer, and %s is older; use a newer image, or give the whole command'
         % [field, container.image];
  // A preemption stops all pods of a replica at once. The others stay until the first has ended its engine.
  if std.member(command, '--headless') then container + whileConnected(0, ':%04X 01 ' % options.masterPort)
  else container {
    command: command + if hasTimeout && !options.hasShutdownTimeout then ['%s=%d' % [timeout, lib.seconds(params.gracePeriod) - delay]] else [],
  } + (
    if (hasTimeout || options.hasShutdownTimeout) && options.hasOneApiServer then serving.waiting(delay)
    else whileConnected(delay, ':%04X [0-9A-F:]* 01 ' % params.port)
  )
