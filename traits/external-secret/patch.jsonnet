local lib = import '../../components/_lib/lib.libsonnet';
local network = import '../../components/_lib/network.libsonnet';

function(params, ctx, objects)
  local settings = ctx.addons['external-secrets'];
  local names = std.objectFields(params.keys);
  local separator = lib.get(settings, 'separator', '/');
  local prefix = lib.get(settings, 'prefix', '') + ctx.tenant + separator + ctx.environment + separator;
  local secret = ctx.name + '.external';
  local remote(given) = if std.isString(given) then { key: prefix + given } else given { key: prefix + given.key };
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
  // With a hyphen, which names may hold, one tenant's prefix could be the start of another's.
  assert separator == '/' || separator == '_' : 'external-secret: the setting separator of the add-on external-secrets must be / or _';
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
