local lib = import '../../components/_lib/lib.libsonnet';
local network = import '../../components/_lib/network.libsonnet';
local serving = import '../../components/_lib/serving.libsonnet';

function(params, ctx, objects)
  // Prometheus would escape a ? in the path.
  local parts = std.split(params.path, '?');
  local pairs = [std.split(pair, '=') for query in parts[1:] for pair in std.split(query, '&')];
  local query = std.foldl(function(all, pair) all { [pair[0]]+: [pair[1]] }, pairs, {});
  objects {
    podMonitor: {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'PodMonitor',
      metadata: { labels: lib.get(ctx.addons['prometheus-operator'], 'labels', {}) },
      spec: {
        selector: { matchLabels: ctx.selector },
        podTargetLabels: ['cost/component', serving.track],
        podMetricsEndpoints: [{ port: params.port, path: parts[0], [if query != {} then 'params']: query, interval: params.interval }],
        // All tenants share one Prometheus.
        sampleLimit: 20000,
      },
    },
    prometheus: network.allowAddon(ctx, 'prometheus-operator', [network.port(ctx, objects, params.port, 'metrics')], 'metrics'),
  }
