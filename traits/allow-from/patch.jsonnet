local network = import '../../components/_lib/network.libsonnet';

function(params, ctx, objects)
  objects {
    callers: network.allow(
      [ctx.callers[name] for name in params.tenants],
      [network.port(ctx, objects, name, 'allow-from') for name in params.ports],
    ),
  }
