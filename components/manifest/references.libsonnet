// The objects under the names that they are rendered with, and with their references to each other following.
local marker = '$(nameOf:';

// The kind that a field names: by its own key, or for a `name`, by the key of the map that holds it.
local byKey = { subdomain: 'Service', serviceName: 'Service', 'job-name': 'Job', 'batch.kubernetes.io/job-name': 'Job' };
local byHolder = { configMap: 'ConfigMap', configMapRef: 'ConfigMap', configMapKeyRef: 'ConfigMap' };

function(params, ctx)
  local rendered(name) =
    if params.lifecycle != 'run' then name else if name == ctx.component then ctx.name else '%s-%s' % [ctx.name, name];
  local names = [object.metadata.name for object in params.objects];
  local own = { [id]: true for id in std.set([std.toString([object.kind, object.metadata.name]) for object in params.objects]) };
  local isOwn(kind, name) = kind != null && std.toString([kind, name]) in own;
  local expanded(text, path) =
    local parts = std.split(text, marker);
    local filled(part) =
      local halves = std.splitLimit(part, ')', 1);
      assert std.length(halves) == 2 && std.member(names, halves[0]) : '%s: %s%s) names none of the objects, which are %s' % [path, marker, halves[0], std.join(', ', std.set(names))];
      rendered(halves[0]) + halves[1];
    parts[0] + std.join('', std.map(filled, parts[1:]));
  local named(holder, holderKey, key) =
    if key in byKey then byKey[key]
    else if key == 'name' && holderKey in byHolder then byHolder[holderKey]
    else if key == 'name' && 'kind' in holder then holder.kind;
  local visit(value, key, path) =
    if std.isString(value) then if std.findSubstr(marker, value) == [] then value else expanded(value, path)
    else if std.isArray(value) then std.mapWithIndex(function(index, item) visit(item, key, '%s.%d' % [path, index]), value)
    else if std.isObject(value) then {
      [field]: if isOwn(named(value, key, field), value[field]) then rendered(value[field]) else visit(value[field], field, path + '.' + field)
      for field in std.objectFields(value)
    }
    else value;
  std.mapWithIndex(
    function(index, object) visit(object, '', 'objects.%d' % index) { metadata+: { name: rendered(object.metadata.name) } },
    params.objects,
  )
