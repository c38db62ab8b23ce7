local lib = import '../../components/_lib/lib.libsonnet';
local network = import '../../components/_lib/network.libsonnet';

function(params, ctx, objects)
  local settings = ctx.addons['external-secrets'];
  local names = std.objectFields(params.keys);
  local separator = lib.get(settings, 'separator', '/');
  local prefix = lib.get(settings, 'prefix', '') + ctx.tenant + separator + ctx.environment + separator;
  local secret = ctx.name + '.external';
  // Azure Key Vault's names have only letters, digits and hyphens. External Secrets takes a slash in one as the end of
  // its type: see getObjType in its providers/v1/azure/keyvault/keyvault.go.
  local hyphens = separator == '--';
  local whole(key) =
    local name = prefix + std.strReplace(key, '/', separator);
    assert !hyphens || std.length(name) <= 127 && !std.member(name, '.') && !std.member(name, '_') && !std.member(name, '/') :
           'external-secret: this store takes names of up to 127 letters, digits and hyphens, and %s is not one' % name;
    name;
  local remote(given) = if std.isString(given) then { key: whole(given) } else given { key: whole(given.key) };
  local reading =
    if 'path' in params then
      local mounted = lib.mapContainers(ctx, objects, function(container) container {
        volumeMounts+: [{ name: '0-external', mountPath: params.path, readOnly: true }],
      });
      lib.mapPods(ctx, mounted, function(pod) pod { spec+: { volumes+: [{ name: '0-external', secret: { secretName: secret } }] } })
    else lib.mapContainers(ctx, objects, function(container) container {
      env+: [lib.variable(name, { secret: secret, key: name }) for name in names],
    });
  assert names != [] : 'external-secret: keys needs at least one variable with its key';
  // If a name held the separator, one tenant's prefix could be the start of another's.
  assert separator == '/' || separator == '_' || hyphens :
         'external-secret: the setting separator of the add-on external-secrets must be / or _, or -- for Azure Key Vault';
  assert [name for name in [ctx.tenant, ctx.environment] if std.findSubstr(separator, name) != []] == [] :
         "external-secret: the keys under %s could be another tenant's or environment's, because a name there has %s in it" % [prefix, separator];
  reading {
    externalSecret: {
      apiVersion: 'external-secrets.io/v1',
      kind: 'ExternalSecret',
      spec: {
        // As Go writes a duration, which is how the operator would write it back.
        local seconds = lib.seconds(params.refresh),
        refreshInterval: (if seconds >= 3600 then '%dh' % std.floor(seconds / 3600) else '')
                         + (if seconds >= 60 then '%dm' % std.floor(seconds % 3600 / 60) else '') + '%ds' % (seconds % 60),
        secretStoreRef: { kind: 'ClusterSecretStore', name: network.setting(ctx, 'external-secrets', 'store', 'external-secret') },
        target: { name: secret, creationPolicy: 'Owner' },
        data: [{ secretKey: name, remoteRef: remote(params.keys[name]) } for name in names],
      },
    },
  }
