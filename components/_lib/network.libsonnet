// Opening a component's pods to another namespace. The definition must permit it, under permits.ingress.
{
  // An add-on's setting. Its absence is reported at `field`: a trait's name, or one of the type's parameters.
  setting(ctx, addon, name, field)::
    assert addon in ctx.addons && name in ctx.addons[addon] :
           '%s: the add-on %s of cluster %s lacks the setting %s, which the platform team gives it under addons' % [field, addon, ctx.cluster, name];
    ctx.addons[addon][name],

  // The number of a port that one of the objects' containers declares by name.
  port(ctx, objects, name, field)::
    local below(value) =
      if std.isArray(value) then std.flatMap(below, value)
      else if !std.isObject(value) then []
      else if 'containerPort' in value then if 'name' in value then [value] else []
      else std.flatMap(function(key) if key == 'env' then [] else below(value[key]), std.objectFields(value));
    local declared = below(objects);
    local found = [each.containerPort for each in declared if each.name == name];
    assert found != [] : '%s: %s has no port called %s; %s' % [
      field,
      ctx.component,
      name,
      if declared == [] then 'declare one under ports' else 'it has ' + std.join(', ', std.set([each.name for each in declared])),
    ];
    found[0],

  // `ports` are the pods' own, as TCP numbers. `labels` narrow it to some of the component's pods.
  allow(namespaces, ports, labels={}):: {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    spec: {
      podSelector: { matchLabels: labels },
      ingress: [{
        from: [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } } for name in std.set(namespaces)],
        ports: [{ port: port, protocol: 'TCP' } for port in std.set(ports)],
      }],
    },
  },

  // From the namespace in which an add-on runs.
  allowAddon(ctx, addon, ports, field, labels={})::
    $.allow([$.setting(ctx, addon, 'namespace', field)], ports, labels),
}
