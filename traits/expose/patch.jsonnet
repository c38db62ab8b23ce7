local lib = import '../../components/_lib/lib.libsonnet';
local network = import '../../components/_lib/network.libsonnet';
local serving = import '../../components/_lib/serving.libsonnet';

function(params, ctx, objects)
  local settings = ctx.addons['gateway-api'];
  local setting(name) = network.setting(ctx, 'gateway-api', name, 'expose');
  assert lib.seconds(params.timeout) <= 86400 : 'expose: timeout must be at most 1d';
  objects {
    route: {
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'HTTPRoute',
      spec: {
        parentRefs: [{
          group: 'gateway.networking.k8s.io',
          kind: 'Gateway',
          name: setting('gateway'),
          namespace: lib.get(settings, 'gatewayNamespace', setting('namespace')),
          [if 'listener' in settings then 'sectionName']: settings.listener,
        }],
        hostnames: [std.join('.', [lib.get(params, 'host', ctx.name), ctx.namespace, setting('domain')])],
        rules: [{
          matches: [{ path: { type: 'PathPrefix', value: params.path } }],
          backendRefs: [serving.backend(ctx.name, objects.service)],
          timeouts: { request: '%ds' % lib.seconds(params.timeout) },
        }],
      },
    },
    gateway: network.allowAddon(ctx, 'gateway-api', [objects.service.spec.ports[0].port], 'expose'),
  }
