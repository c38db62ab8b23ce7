// Pieces that several types and traits share.
local has = std.objectHas;
local get(object, field, default) = if has(object, field) then object[field] else default;
local units = { d: 86400, h: 3600, m: 60, s: 1 };
local bytes = { '': 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, Ki: 1 << 10, Mi: 1 << 20, Gi: 1 << 30, Ti: 1 << 40, Pi: 1 << 50 };
local podFields = { name: 'metadata.name', namespace: 'metadata.namespace', ip: 'status.podIP', node: 'spec.nodeName' };
local largestId = 2147483647;
local nameCharacters = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz0123456789-.';
local number(text) = std.parseJson(local bare = std.lstripChars(text, '0'); if bare == '' || bare[0] == '.' then '0' + bare else bare);

{
  get:: get,

  // '1h30m' as 5400.
  seconds(duration)::
    std.foldl(
      function(sum, char)
        if has(units, char) then { total: sum.total + sum.number * units[char], number: 0 }
        else { total: sum.total, number: sum.number * 10 + std.parseInt(char) },
      std.stringChars(duration),
      { total: 0, number: 0 },
    ).total,

  // '0.5' and '500m' as 500.
  milliCpu(cores):: if std.endsWith(cores, 'm') then number(std.rstripChars(cores, 'm')) else std.floor(number(cores) * 1000 + 0.5),

  // '1Gi' as 1024, rounded up.
  mebibytes(size)::
    local unit = std.lstripChars(size, '0123456789.');
    std.ceil(number(std.rstripChars(size, unit)) * bytes[unit] / bytes.Mi),

  // The same ctx for a pod with another `{milliCpu, mebibytes}`, and with or without the GPUs.
  resized(ctx, budget, gpus=true)::
    local memory = { memory: '%dMi' % budget.mebibytes };
    local resources = { requests+: memory { cpu: '%dm' % budget.milliCpu }, limits+: memory };
    ctx { placement+: { budget: budget } + if gpus then { resources+: resources } else { gpus: 0, resources: resources } },

  // A #Probe as Kubernetes takes it. `port` is for one that names none, and `field` is where its author wrote it.
  probe(given, port=null, field='probes')::
    local target = get(given, 'port', port);
    assert !(has(given, 'command') && (has(given, 'path') || has(given, 'port'))) : field + ': a probe has a command, or a port and path, not both';
    assert has(given, 'command') || target != null : field + ': this probe needs a port or a command';
    { periodSeconds: $.seconds(given.period), timeoutSeconds: $.seconds(given.timeout), failureThreshold: given.failures } + (
      if has(given, 'command') then { exec: { command: given.command } }
      else if has(given, 'path') then { httpGet: { path: given.path, port: target } }
      else { tcpSocket: { port: target } }
    ),

  // Kubernetes expands $(NAME) and turns $$ into $ in a variable's value. This keeps the value as it was written.
  literal(text)::
    if std.findSubstr('$(', text) == [] && std.findSubstr('$$', text) == [] then text else std.strReplace(text, '$', '$$'),

  variable(name, value)::
    if std.isString(value) then { name: name, value: $.literal(value) }
    else if has(value, 'secret') then { name: name, valueFrom: { secretKeyRef: { name: value.secret, key: value.key } } }
    else { name: name, valueFrom: value },

  // An author's variable as Kubernetes takes it: $(NAME) is a reference, $$( gives $(, and every other $
  // is text. Kubernetes turns any $$ into $, and skips from any $( to the next ). See `Expand` in its
  // third_party/forked/golang/expansion/expand.go.
  expanding(text)::
    local isReference(part) =
      local name = std.splitLimit(part, ')', 1);
      std.length(name) == 2 && name[0] != '' && std.stripChars(name[0], nameCharacters) == '';
    local doubled(part) = std.strReplace(part, '$', '$$');
    local escaped(piece) =
      local parts = std.split(piece, '$(');
      doubled(parts[0]) + std.join('', [(if isReference(part) then '$(' else '$$(') + doubled(part) for part in parts[1:]]);
    local opened = std.split(text, '$(')[1:];
    local isNested = [at for at in std.range(0, std.length(opened) - 2) if std.length(std.splitLimit(opened[at], ')', 1)) == 1] != [];
    if std.length(std.split(text, '$$')) == 1 && !isNested then text
    else std.join('$$(', std.map(escaped, std.split(text, '$$('))),

  // A container's `env`. The author's variables, `own`, win over the `fixed` ones, and may refer to others.
  // gpuplane puts them in the order in which they expand, after the traits have added theirs.
  variables(fixed, own)::
    local entry(name, value) =
      if std.isString(value) then { name: name, value: $.expanding(value) }
      else if has(value, 'pod') && std.length(value) > 1 then error 'envVars.%s: %s comes from the pod or from a Secret, not both' % [name, name]
      else if has(value, 'pod') then $.variable(name, { fieldRef: { apiVersion: 'v1', fieldPath: podFields[value.pod] } })
      else $.variable(name, value);
    [if has(own, name) then entry(name, own[name]) else $.variable(name, fixed[name]) for name in std.objectFields(fixed + own)],

  // For `variable`: the index of a pod of an Indexed Job.
  completionIndex:: { fieldRef: { fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']" } },

  // A volume component as a pod's volume.
  claim(ctx, name):: { name: name, persistentVolumeClaim: { claimName: get(ctx.volumes[name], 'existingClaim', name) } },

  // The author's volumes and Secrets, then the scratch space that they have not mounted over.
  mounts(params, ctx)::
    local volumes = get(params, 'volumes', {});
    local secrets = get(params, 'secrets', {});
    local secretNames = std.objectFields(secrets);
    local own = [
      local mount = if std.isString(volumes[name]) then { path: volumes[name] } else volumes[name];
      {
        volume: $.claim(ctx, name),
        mount: { name: name, mountPath: mount.path } + { [field]: mount[field] for field in ['readOnly', 'subPath'] if has(mount, field) },
      }
      for name in std.objectFields(volumes)
    ] + [
      {
        volume: { name: '0-secret-%d' % index, secret: { secretName: secretNames[index] } },
        mount: { name: '0-secret-%d' % index, mountPath: secrets[secretNames[index]], readOnly: true },
      }
      for index in std.range(0, std.length(secretNames) - 1)
    ];
    local taken = [std.rstripChars(each.mount.mountPath, '/') for each in own];
    // A component's name starts with a letter, so none of these names can be a volume's.
    own + [each for each in $.scratch if !std.member(taken, each.mount.mountPath)],

  scratch:: [
    // PyTorch's loaders and NCCL need far more than the 64 MB that a container gets. It counts as the pod's memory.
    { volume: { name: '0-shm', emptyDir: { medium: 'Memory' } }, mount: { name: '0-shm', mountPath: '/dev/shm' } },
    { volume: { name: '0-tmp', emptyDir: {} }, mount: { name: '0-tmp', mountPath: '/tmp' } },
    { volume: { name: '0-home', emptyDir: {} }, mount: { name: '0-home', mountPath: '/home/workload' } },
  ],

  // The parameter `user` as a pod's securityContext. The hidden field tells a trait that the author chose it.
  identity(user)::
    local ids = std.map(std.parseInt, std.split(user, ':'));
    assert ids[0] <= largestId && ids[std.length(ids) - 1] <= largestId : 'user: the largest id is %d' % largestId;
    { user:: user, runAsUser: ids[0], [if std.length(ids) > 1 then 'runAsGroup']: ids[1] },

  // A pod template whose one container is `main`, with the author's init containers, sidecars and files.
  // The author's variables win over `variables`.
  pod(params, ctx, container={}, spec={}, variables={})::
    local mounts = $.mounts(params, ctx);
    // An image built for root has no home or name for the user that it is run as.
    local fixed(image) = (if has(params, 'user') && image == params.image then {} else { HOME: '/home/workload', USER: 'workload' }) + variables;
    local plain = {
      spec: {
        containers: [
          {
            name: 'main',
            image: params.image,
            [if has(params, 'command') then 'command']: params.command,
            [if has(params, 'args') then 'args']: params.args,
            env: $.variables(fixed(params.image), get(params, 'envVars', {})),
            resources: ctx.placement.resources,
            volumeMounts: [each.mount for each in mounts],
          } + container,
        ],
        volumes: [each.volume for each in mounts],
        // A Service named vllm would otherwise set VLLM_PORT.
        enableServiceLinks: false,
        terminationGracePeriodSeconds: 30,
        [if has(params, 'user') then 'securityContext']: $.identity(params.user),
      } + spec,
    };
    if has(params, 'ports') || has(params, 'files') || has(params, 'init') || has(params, 'sidecars')
    then (import 'extras.libsonnet')(params, ctx, plain, fixed)
    else plain,

  // A time limit, or null, as fields of a run's spec and of its object. Its own deadline starts afresh after each
  // preemption, and Kueue's does not. Kueue's comes a minute later, so that a run that was never preempted ends as
  // Failed rather than suspended.
  deadline(timeLimit):: { [if timeLimit != null then 'activeDeadlineSeconds']: $.seconds(timeLimit) },
  limited(timeLimit):: {
    [if timeLimit != null then 'metadata']: {
      labels: { 'kueue.x-k8s.io/max-exec-time-seconds': std.toString($.seconds(timeLimit) + 60) },
    },
  },

  // The endings of a Job's pods that use no retry. Kubernetes sets the first condition on a pod that it drains,
  // preempts or loses with its node. Kueue sets the second on a pod that it has pinned to a node that is now cordoned
  // or tainted: see `markPodsFailed` in its pkg/controller/tas/node_controller.go.
  podFailurePolicy:: {
    rules: [{ action: 'Ignore', onPodConditions: [{ type: type, status: 'True' } for type in ['DisruptionTarget', 'TerminatedByKueue']] }],
  },

  // A Job whose pods may be preempted or drained without using up a retry.
  job(template, spec={}, timeLimit=null):: $.limited(timeLimit) {
    apiVersion: 'batch/v1',
    kind: 'Job',
    spec: $.deadline(timeLimit) {
      podFailurePolicy: $.podFailurePolicy,
      template: template { spec+: { restartPolicy: 'Never' } },
    } + spec,
  },

  spreadOverNodes(ctx):: [{
    maxSkew: 1,
    topologyKey: 'kubernetes.io/hostname',
    whenUnsatisfiable: 'ScheduleAnyway',
    labelSelector: { matchLabels: ctx.selector },
  }],

  // For traits: the objects with `change(template)` applied to every pod template, wherever kinds.yaml says they are.
  mapPods(ctx, objects, change)::
    local at(value, path, f) =
      if path == [] then f(value)
      else if std.isObject(value) && has(value, path[0]) then value { [path[0]]: at(value[path[0]], path[1:], f) }
      else value;
    local each(holders, f) =
      if std.isArray(holders) then std.map(f, holders) else std.mapWithKey(function(_, holder) f(holder), holders);
    local inObject(object, pods) =
      local inline(spec) =
        local changed = change({ metadata: { [f]: spec[f] for f in ['labels', 'annotations'] if has(spec, f) }, spec: spec });
        changed.spec + changed.metadata;
      local inHolder(holder) = at(holder, pods.template, if has(pods, 'inline') then inline else change);
      if has(pods, 'each') then at(object, pods.each, function(holders) each(holders, inHolder)) else inHolder(object);
    std.mapWithKey(
      function(_, object) std.foldl(inObject, get(get(ctx.kinds, object.apiVersion, {}), object.kind, { pods: [] }).pods, object),
      objects,
    ),

  // The same for every container, init containers included.
  mapContainers(ctx, objects, change)::
    $.mapPods(ctx, objects, function(pod) pod {
      spec+: { [field]: std.map(change, pod.spec[field]) for field in ['initContainers', 'containers'] if has(pod.spec, field) },
    }),
}
