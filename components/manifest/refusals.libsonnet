// What the platform would overwrite or could not count, so that no policy can see it. Each is "FIELD: message".
local lib = import '../_lib/lib.libsonnet';

// These act with their operator's rights, and it is their traits that keep them to the tenant.
local traitFor = { ExternalSecret: 'external-secret', HTTPRoute: 'expose', ScaledObject: 'autoscale', PodMonitor: 'metrics' };

local podFields = {
  nodeSelector: 'choose `hardware`',
  affinity: 'choose `hardware`',
  overhead: 'it follows from a RuntimeClass',
  runtimeClassName: 'remove it; the platform team declares it as pods.runtimeClass of a Hardware or Cluster',
  resourceClaims: 'choose `hardware`, and ask for its resource',
  serviceAccount: "pods run as the tenant's service account, workload",
  serviceAccountName: "pods run as the tenant's service account, workload; for cloud identity, see serviceAccountAnnotations in tenant.yaml",
};

// Keys by which an object would instruct the platform's controllers, or join another network.
local domains = ['cost', 'gpuplane.dev', 'kueue.x-k8s.io', 'argocd.argoproj.io', 'k8s.v1.cni.cncf.io', 'v1.multus-cni.io'];
local isReserved(key) = std.member(key, '/') && std.member(domains, std.split(key, '/')[0]);

// Every map within a value, as {path, key, value}.
local maps(value, path, key='') =
  if std.isObject(value) then [{ path: path, key: key, value: value }] + std.flatMap(function(field) maps(value[field], path + '.' + field, field), std.objectFields(value))
  else if std.isArray(value) then std.flattenArrays(std.mapWithIndex(function(index, item) maps(item, '%s.%d' % [path, index]), value))
  else [];

local at(value, path) = std.foldl(function(found, key) if std.isObject(found) then lib.get(found, key, null), path, value);

local ofClaim(ctx, path, claim) =
  local classes = std.set([each.className for each in std.objectValues(ctx.storageClasses)]);
  [
    if !std.member(classes, at(claim, ['spec', 'storageClassName'])) then
      '%s.spec.storageClassName: a claim needs a storageClassName that cluster %s offers: %s' % [path, ctx.cluster, if classes == [] then 'none' else std.join(', ', classes)],
  ];

local ofObject(params, ctx, index, object) =
  local path = 'objects.%d' % index;
  local target = [at(object, ['spec', 'scaleTargetRef', field]) for field in ['kind', 'name']];
  (if object.kind == 'PersistentVolumeClaim' && params.lifecycle != 'run' then ofClaim(ctx, path, object) else []) + [
    if object.kind == 'HorizontalPodAutoscaler' && !std.member([[each.kind, each.metadata.name] for each in params.objects], target) then
      path + '.spec.scaleTargetRef: an autoscaler must scale one of these objects, or its replicas could not be counted',
    if at(object, ['immutable']) == true && params.lifecycle != 'run' then
      path + '.immutable: no later change to it could be synced; remove it',
    if object.kind in traitFor then '%s.kind: a raw %s could reach beyond the tenant; use the trait %s' % [path, object.kind, traitFor[object.kind]],
    if object.kind == 'PersistentVolumeClaim' && params.lifecycle == 'run' then
      path + '.kind: each run would leave a claim of its own behind; use a component of type volume, and mount its claim by name',
  ];

local gpusOf(pod, resource) =
  local stated(container, side) = at(container, ['resources', side, resource]);
  local count(value) = if std.isNumber(value) then value else if std.isString(value) && value != '' && std.stripChars(value, '0123456789') == '' then std.parseInt(value) else 0;
  std.sum([std.max(count(stated(each, 'limits')), count(stated(each, 'requests'))) for each in pod.containers]);

function(params, ctx)
  local all = maps(params.objects, 'objects');
  local pods = [each for each in all if std.isArray(lib.get(each.value, 'containers', null))];
  local most = std.foldl(std.max, [gpusOf(pod.value, ctx.placement.resource) for pod in pods], 0);
  std.prune(
    [if params.objects == [] then 'objects: a manifest needs at least one object']
    + std.flattenArrays(std.mapWithIndex(function(index, object) ofObject(params, ctx, index, object), params.objects))
    + [
      '%s.%s: the platform sets %s, and %s cannot; remove it' % [each.path, key, key, ctx.component]
      for each in all
      if each.key == 'labels' || each.key == 'annotations'
      for key in std.objectFields(each.value)
      if isReserved(key)
    ] + [
      '%s.%s: the platform sets %s, and %s cannot: %s' % [pod.path, field, field, ctx.component, podFields[field]]
      for pod in pods
      for field in std.objectFields(podFields)
      if field in pod.value
      if field != 'runtimeClassName' || pod.value[field] != at(ctx.placement, ['runtimeClass'])
    ] + [
      if pods != [] && ctx.placement == null then
        pods[0].path + '.containers: pods need hardware; beside `objects`, add `gpus` with the most that any one pod asks for, or 0',
      if pods != [] && ctx.placement != null && ctx.placement.resource != null && most != params.gpus then
        'gpus: gpus is %d, and the most that any one pod asks of %s is %d' % [params.gpus, ctx.placement.resource, most],
    ]
  )
