// The ports that Ray listens on. KubeRay gives the head's Service its default ports only if the head declares none:
// see `getServicePorts` in its ray-operator/controllers/ray/common/service.go.
local lib = import '../_lib/lib.libsonnet';

local named = { 'gcs-server': 6379, metrics: 8080, dashboard: 8265, client: 10001 };
local agent = 52365;
local taken = { [std.toString(named[name])]: name for name in std.objectFields(named) } + { '8266': null, [std.toString(agent)]: null };

// Only metrics may be the name of another port, as KubeRay never connects to it.
local check(field, ports, isMain) = std.all([
  local number = std.toString(ports[name]);
  local own = lib.get(taken, number, null);
  assert !(number in taken) || (isMain && own == name) :
         '%s: Ray itself listens on port %s; %s' % [field(name), number, if isMain && own != null then 'call it %s, or choose another' % own else 'choose another'];
  assert name == 'metrics' || !(name in named) || ports[name] == named[name] :
         "%s: %s is the name of Ray's own port %d; choose another name" % [field(name), name, named[name]];
  true
  for name in std.objectFields(ports)
]);

{
  dashboard: named.dashboard,
  agent: agent,

  // The author's ports with Ray's own, for the `head` and for a `worker`.
  of(params)::
    local own = lib.get(params, 'ports', {});
    local beside = [lib.get(sidecar, 'ports', {}) for sidecar in lib.get(params, 'sidecars', [])];
    local metrics = { [if !std.any(['metrics' in ports for ports in beside]) then 'metrics']: named.metrics };
    assert check(function(name) 'ports.' + name, own, true) && std.all([check(function(_) 'sidecars', ports, false) for ports in beside]);
    {
      head: { [name]: named[name] for name in std.objectFields(named) if name != 'metrics' } + metrics + own,
      worker: metrics + own,
    },
}
