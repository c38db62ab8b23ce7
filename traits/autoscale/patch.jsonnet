local lib = import '../../components/_lib/lib.libsonnet';
local network = import '../../components/_lib/network.libsonnet';

function(params, ctx, objects)
  local server = objects.deployment.serving;
  local range = { min: lib.get(params, 'min', server.range.min), max: lib.get(params, 'max', server.range.max) };
  local cooldown = lib.seconds(params.cooldown);

  local authentication = lib.get(ctx.addons.keda, 'authentication', null);
  local modes = if authentication == null then 'none' else lib.get(authentication, 'modes', 'bearer');

  // An AverageValue is divided by the replicas before it is compared, and a Value is not.
  local prometheus(query, threshold, metricType='AverageValue') = {
    type: 'prometheus',
    metricType: metricType,
    metadata: {
      serverAddress: network.setting(ctx, 'prometheus-operator', 'url', 'autoscale'),
      query: query,
      threshold: threshold,
      [if modes != 'none' then 'authModes']: modes,
    },
    // The Secret of this kind stays in KEDA's namespace, where no tenant can read it.
    [if authentication != null then 'authenticationRef']: { kind: 'ClusterTriggerAuthentication', name: authentication.name },
  };
  // The labels are those that the trait metrics gives each sample.
  local series(signal, suffix='') =
    local given = params[signal];
    local source = lib.get(given, 'of', ctx.component);
    assert 'metric' in given || (signal in server.metrics && source == ctx.component) : 'autoscale: %s needs the name of its metric' % signal;
    assert source != ctx.component || 'podMonitor' in objects : 'autoscale: nothing collects the metric for %s: add the trait metrics' % signal;
    '%s%s{namespace="%s",cost_component="%s"%s}' % [
      if 'metric' in given then given.metric else server.metrics[signal],
      suffix,
      ctx.namespace,
      source,
      if source == ctx.component then ',gpuplane_dev_track="stable"' else '',
    ];
  local signals = {
    gpuUse:
      assert ctx.placement.resource == 'nvidia.com/gpu' :
             'autoscale: gpuUse is measured only on whole NVIDIA GPUs, which %s does not offer' % ctx.placement.hardware;
      // The exporter's own namespace and pod push those of the workload aside, unless it is scraped with honorLabels.
      local prefix = lib.get(lib.get(ctx.addons, 'prometheus-operator', {}), 'gpuLabelPrefix', 'exported_');
      local pods = '%snamespace="%s",%spod=~"%s"' % [prefix, ctx.namespace, prefix, server.podNames(ctx.name)];
      local gpus = ctx.placement.gpus * ctx.placement.pods;
      prometheus('sum(avg_over_time(DCGM_FI_DEV_GPU_UTIL{%s}[2m])) / %d' % [pods, gpus], '%d' % params.gpuUse),
    queueDepth: prometheus('sum(%s)' % series('queueDepth'), '%d' % params.queueDepth.target),
    latency:
      local target = params.latency.milliseconds;
      // Without requests the quantile is NaN, which the comparison drops.
      local query = 'histogram_quantile(0.%d, sum by (le) (rate(%s[2m]))) >= 0' % [params.latency.percentile, series('latency', '_bucket')];
      prometheus(query, '%d.%03d' % [std.floor(target / 1000), target % 1000], 'Value'),
    awake:
      local hours = params.awake;
      assert hours.from != hours.until : 'autoscale: awake begins and ends at the same time';
      assert hours.replicas <= range.max : 'autoscale: awake asks for %d replicas, and max is %d' % [hours.replicas, range.max];
      { type: 'cron', metadata: { start: hours.from, end: hours.until, timezone: hours.timeZone, desiredReplicas: '%d' % hours.replicas } },
  };
  local triggers = [signals[name] for name in std.objectFields(signals) if name in params];
  local canWake = 'awake' in params || lib.get(lib.get(params, 'queueDepth', {}), 'of', ctx.component) != ctx.component;

  assert triggers != [] : 'autoscale: say what to scale on: gpuUse, queueDepth, latency or awake';
  assert range.max > range.min : 'autoscale: there is nothing to scale between min %(min)d and max %(max)d; give a larger max' % range;
  assert range.min > 0 || canWake :
         'autoscale: with no pod there is no load to measure, so nothing would start it again: keep min at 1, or give awake or queueDepth.of';
  assert cooldown <= 3600 : 'autoscale: cooldown must be at most 1h';
  objects {
    deployment+: server.scaled(ctx.name, range),
    scaler: {
      apiVersion: 'keda.sh/v1alpha1',
      kind: 'ScaledObject',
      spec: {
        scaleTargetRef: server.target(ctx.name),
        minReplicaCount: range.min,
        maxReplicaCount: range.max,
        // KEDA's own period covers only the step to zero.
        [if range.min == 0 then 'cooldownPeriod']: cooldown,
        advanced: {
          horizontalPodAutoscalerConfig: { behavior: { scaleDown: { stabilizationWindowSeconds: cooldown } } },
          // A plain autoscaler never starts a service that has no pod, so KEDA must not leave it at zero when this trait
          // is removed. See `finalizeScaledObject` in its controllers/keda/scaledobject_finalizer.go.
          [if range.min == 0 then 'restoreToOriginalReplicaCount']: true,
        },
        triggers: triggers,
      },
    },
  }
