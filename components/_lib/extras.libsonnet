// What few pods have: ports, files, init containers and sidecars. `lib.pod` reads this file only for those.
local lib = import 'lib.libsonnet';
local fileLimit = 64 * 1024;

local ports(named) = [{ name: name, containerPort: named[name], protocol: 'TCP' } for name in std.objectFields(named)];
local repeated(items) = [items[i] for i in std.range(0, std.length(items) - 1) if std.member(items[:i], items[i])];

// As annotations, files are part of the pod template: a change rolls a service, and a run needs no other object.
// The limit is for the author's files. A type keeps its own small enough, as a pod has 256 KiB of annotations.
local files(contents, ofType) =
  local paths = std.objectFields(contents);
  local key(index) = 'gpuplane.dev/file-%d' % index;
  local size = std.sum([std.length(std.encodeUTF8(contents[path])) for path in paths if !std.member(ofType, path)]);
  assert size <= fileLimit : 'files: these files hold %d bytes, and the limit is %d; put larger ones in the image or a volume' % [size, fileLimit];
  {
    annotations: { [key(index)]: contents[paths[index]] for index in std.range(0, std.length(paths) - 1) },
    mounts: std.mapWithIndex(function(index, path) { name: '0-files', mountPath: path, subPath: 'file-%d' % index, readOnly: true }, paths),
    volume: {
      name: '0-files',
      downwardAPI: {
        defaultMode: std.parseOctal('555'),
        items: std.makeArray(std.length(paths), function(index) {
          path: 'file-%d' % index,
          fieldRef: { apiVersion: 'v1', fieldPath: "metadata.annotations['%s']" % key(index) },
        }),
      },
    },
  };

function(params, ctx, pod, fixed)
  local init = lib.get(params, 'init', []);
  local sidecars = lib.get(params, 'sidecars', []);
  local inline = if lib.get(params, 'files', {}) != {} then files(params.files, lib.get(params, 'typeFiles', []));
  local own = pod.spec.containers[0];
  local budget = ctx.placement.budget;
  local left = {
    milliCpu: budget.milliCpu - std.sum([lib.milliCpu(each.cpu) for each in sidecars]),
    mebibytes: budget.mebibytes - std.sum([lib.mebibytes(each.memory) for each in sidecars]),
  };
  local main = own {
    [if lib.get(params, 'ports', {}) != {} then 'ports']+: ports(params.ports),
    [if inline != null then 'volumeMounts']+: inline.mounts,
    [if sidecars != [] then 'resources']+: lib.resized(ctx, left).placement.resources,
  };
  local helper(given, resources) =
    { [field]: given[field] for field in ['name', 'command', 'args'] if field in given } + {
      image: lib.get(given, 'image', params.image),
      env: lib.variables(fixed(self.image), lib.get(params, 'envVars', {}) + lib.get(given, 'envVars', {})),
      resources: resources,
      volumeMounts: main.volumeMounts,
    };
  // Init containers end before any sidecar starts, so each can have the whole budget.
  local helpers = [helper(each, lib.resized(ctx, budget, gpus=false).placement.resources) for each in init] + [
    helper(each, { requests: { cpu: each.cpu, memory: each.memory }, limits: { memory: each.memory } }) + {
      restartPolicy: 'Always',
      [if 'ports' in each then 'ports']: ports(each.ports),
      [if 'ready' in each then 'startupProbe']: lib.probe(each.ready, field='sidecars'),
    }
    for each in sidecars
  ];
  local names = repeated([each.name for each in [main] + helpers]);
  local opened = [port for each in [main] + helpers for port in lib.get(each, 'ports', [])];
  local clashes = repeated([port.name for port in opened if 'name' in port]) + repeated([port.containerPort for port in opened]);
  assert names == [] : '%s: two containers are called %s' % [if std.member([each.name for each in sidecars], names[0]) then 'sidecars' else 'init', names[0]];
  assert clashes == [] : '%s: the pod has port %s twice; names and numbers must differ, also from the one that its type declares' % [if 'ports' in params then 'ports' else 'sidecars', clashes[0]];
  assert left.milliCpu > 0 && left.mebibytes > 0 :
         "sidecars: sidecars come out of the pod's %dm of CPU and %dMi of memory, and these leave the main container nothing" % [budget.milliCpu, budget.mebibytes];
  pod {
    [if inline != null then 'metadata']+: { annotations+: inline.annotations },
    spec+: {
      containers: [main] + pod.spec.containers[1:],
      [if helpers != [] then 'initContainers']+: helpers,
      [if inline != null then 'volumes']+: [inline.volume],
    },
  }
