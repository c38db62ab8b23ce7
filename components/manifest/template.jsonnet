local lib = import '../_lib/lib.libsonnet';
local renamed = import 'references.libsonnet';
local refusals = import 'refusals.libsonnet';

// Without this, a Service would also select the pods of the run before, and a Deployment those of another component.
local narrowed(object, params, ctx) =
  local spec = lib.get(object, 'spec', null);
  local selector = lib.get(spec, 'selector', {});
  if !std.isObject(spec) || !std.isObject(selector) then object
  else if object.kind == 'Service' && params.lifecycle == 'run' && selector != {} then object { spec+: { selector+: ctx.selector } }
  else if object.kind == 'Deployment' && std.isObject(lib.get(selector, 'matchLabels', {})) then object { spec+: { selector+: { matchLabels+: ctx.selector } } }
  else object;

function(params, ctx)
  local problems = refusals(params, ctx);
  local objects = renamed(params, ctx);
  assert problems == [] : std.toString(problems);
  {
    ['%04d' % index]: narrowed(objects[index], params, ctx) { metadata+: { annotations+: { 'gpuplane.dev/reason': params.reason } } }
    for index in std.range(0, std.length(objects) - 1)
  }
