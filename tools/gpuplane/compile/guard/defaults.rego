# METADATA
# description: >-
#   Completes a new object. One from another tool gets what gpuplane gives a Component's pods, wherever it has no value
#   of its own. The values come from gpuplane's compiler, and the policies then judge the result.
package gpuplane_guard_defaults

import data.gpuplane_guard_settings as settings
import data.gpuplane_guard_sizes as sizes
import data.lib.pods
import data.lib.subject

filled := _pod(_template(_object)) if {
	input.kind == "Pod"
} else := json.patch(_object, [{"op": "add", "path": path, "value": _template(object.get(input, path, {}))} |
	some path in pods.template_paths
])

# The object without what the API server has added to it, and with a name where it is to make one.
as_written(body) := object.union(named, {"spec": {"tolerations": own}}) if {
	body.kind == "Pod"
	named := _named(body)
	own := [toleration | some toleration in body.spec.tolerations; not _is_added(toleration, body.spec)]
} else := _named(body)

_named(body) := body if {
	body.metadata.name
} else := object.union(body, {"metadata": {"name": concat("", [object.get(body.metadata, "generateName", ""), "x"])}})

# See defaulttolerationseconds and extendedresourcetoleration in Kubernetes' plugin/pkg/admission.
_is_added(toleration, _) if {
	toleration.key in {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}
	toleration.effect == "NoExecute"
	toleration.tolerationSeconds <= 300
}

_is_added(toleration, pod) if {
	toleration.effect == "NoSchedule"
	some container in pod.containers
	sizes.requested(container, toleration.key) > 0
}

_is_plain if startswith(object.get(subject.labels, "gpuplane.dev/type", settings.plainPrefix), settings.plainPrefix)

_object := object.union_n([_defaults, _unmanaged(input), _forced])

default _defaults := {}

_defaults := object.union_n([
	{"metadata": {"labels": object.union_n([_labels, _queue_labels])}},
	_expiry,
	_kubeflow,
]) if {
	_is_plain
} else := _expiry

default _expiry := {}

_expiry := _nested(pods.kind.ttl, settings.keptSeconds)

default _kubeflow := {}

_kubeflow := {"spec": {"runPolicy": {"cleanPodPolicy": "Running"}}} if startswith(input.apiVersion, "kubeflow.org/")

# The API server has already filled in other values for these.
_forced := object.union_n(array.concat(
	[_nested(pods.kind.suspend, true) | _is_plain],
	[{"spec": {"podReplacementPolicy": "Failed"}} | _is_plain; input.kind == "Job"],
))

_nested([first, second], value) := {first: {second: value}}

_nested([first, second, third], value) := {first: {second: {third: value}}}

_nested([first, second, third, fourth], value) := {first: {second: {third: {fourth: value}}}}

# A copy of a schedule's template has this label, for which `apply` would delete it.
_unmanaged(body) := json.remove(body, [["metadata", "labels", "app.kubernetes.io/managed-by"]]) if {
	body.metadata.labels["app.kubernetes.io/managed-by"] == "gpuplane"
} else := body

_labels := object.union(
	{
		"cost/project": subject.tenant_name,
		"cost/center": subject.tenant.costCenter,
		"cost/environment": data.gpuplane.environment.name,
		"cost/component": _component,
		"gpuplane.dev/type": concat("", [settings.plainPrefix, lower(input.kind)]),
	},
	{"gpuplane.dev/hardware": _hardware_name | pods.is_workload},
)

default _queue_labels := {}

_queue_labels := {
	"kueue.x-k8s.io/queue-name": subject.tenant.queue,
	"kueue.x-k8s.io/priority-class": concat(".", [data.gpuplane.defaultPriority, data.gpuplane.environment.name]),
} if {
	pods.is_workload
}

default _component := "unnamed"

# What `cost` adds its hours up by. Airflow sets dag_id.
_component := trim(substring(names[0], 0, 63), "-._") if {
	names := array.concat(
		[subject.labels[key] | some key in ["cost/component", "dag_id", "app.kubernetes.io/name", "app"]],
		[input.metadata[key] | some key in ["generateName", "name"]],
	)
	names[0]
}

_tenant := settings.tenants[subject.tenant_name]

# What it names or selects, or else the tenant's default for the GPUs that it asks for, or for none.
_hardware_name := name if {
	name := subject.labels["gpuplane.dev/hardware"]
} else := min(_selected) if {
	count(_selected) > 0
} else := _tenant.defaults[min(_gpu_resources)] if {
	count(_gpu_resources) > 0
} else := _tenant.defaults.none if {
	count(_gpu_resources) == 0
}

_gpu_resources contains resource if {
	some hardware in data.gpuplane.hardware
	resource := hardware.resource
	some container in pods.containers
	sizes.requested(container, resource) > 0
}

_selected contains name if {
	some name, _ in _tenant.guarantee
	hardware := data.gpuplane.hardware[name]
	count(_gpu_resources - {hardware.resource}) == 0
	some pod in pods.specs
	object.subset(pod.nodeSelector, hardware.nodeLabels)
}

_hardware := settings.hardware[_hardware_name]

_template(template) := object.union_n([_declared, _completed(_unmanaged(template)), _marks, _packed(template)])

default _declared := {}

_declared := {"metadata": _hardware.declared}

_marks := {"metadata": {"labels": object.filter(subject.labels, ["gpuplane.dev/submitted", "gpuplane.dev/name"])}}

# See `_allow_any_skew` in compile/packing.py.
_packed(template) := {"spec": {"topologySpreadConstraints": [object.union(constraint, {"maxSkew": settings.anySkew}) |
	some constraint in template.spec.topologySpreadConstraints
]}} if {
	data.gpuplane.hardware[_hardware_name].packed
	template.spec.topologySpreadConstraints
} else := {}

_completed(template) := template if {
	not _is_plain
} else := object.union_n([_hardware.template, {"metadata": {"labels": _labels}}, template, {"spec": lists}]) if {
	pod := template.spec
	lists := object.union(
		{list: [_container(pod, list, index) | some index, _ in pod[list]] | some list in _lists; pod[list]},
		{"tolerations": array.concat(object.get(pod, "tolerations", []), [toleration |
			some toleration in _hardware.template.spec.tolerations
			not toleration in object.get(pod, "tolerations", [])
		])},
	)
} else := object.union({"metadata": {"labels": _labels}}, template)

_lists := ["initContainers", "containers"]

_container(pod, list, index) := object.union_n([_hardware.container, own, {"env": env, "resources": resources}]) if {
	own := pod[list][index]
	given := object.get(own, "env", [])
	wanted := array.concat(_hardware.variables, [variable | _gpus(own) == 0; some variable in _hardware.container.env])
	names := {variable.name | some variable in given}
	env := array.concat([variable | some variable in wanted; not variable.name in names], given)
	resources := _resources(own, _amounts(pod, list, index))
}

_gpus(container) := sizes.requested(container, data.gpuplane.hardware[_hardware_name].resource) / 1000

# A request that is missing is the limit, or else the share. Memory and disk are limited to their request.
_resources(container, amounts) := object.union({"requests": requests, "limits": limits}, given) if {
	given := object.get(container, "resources", {})
	requests := object.union_n([
		{name: sizes.spelled(amount) | some name, amount in amounts},
		object.get(given, "limits", {}),
		object.get(given, "requests", {}),
	])
	limits := object.remove(requests, ["cpu"])
}

# The share of a container's GPUs. The main one leaves room for the others, so that the pod still fits its node.
_amounts(pod, list, index) := _helper if {
	_is_helper(pod, list, index)
} else := {name: max([amount - _taken(pod, name), object.get(_helper, name, 1000)]) |
	some name, amount in _share(pod[list][index])
} if {
	[list, index] == ["containers", _main(pod)]
} else := _share(pod[list][index])

_helper := {"cpu": 100, "memory": 268435456000}

_share(container) := {name: product([amount, _gpus(container)]) | some name, amount in _hardware.perGpu} if {
	_gpus(container) > 0
} else := _hardware.withoutGpus

_main(pod) := index if {
	index := [index | some index, container in pod.containers; _gpus(container) > 0][0]
} else := 0

_is_helper(pod, "containers", index) if {
	index != _main(pod)
	_gpus(pod.containers[index]) == 0
}

_is_helper(pod, "initContainers", index) if pod.initContainers[index].restartPolicy == "Always"

_taken(pod, name) := object.get(_hardware.overhead, name, 0) + sum([amount |
	some list in _lists
	some index, container in pod[list]
	_is_helper(pod, list, index)
	amount := sizes.requested({"resources": _resources(container, _helper)}, name)
])

# Kueue lifts the gate. Without Kueue the pod then waits, and does not run uncounted. The deadline puts it in the
# scope of the ResourceQuota for submitted pods.
_pod(pod) := object.union_n([
	{"spec": {"activeDeadlineSeconds": 31536000, "schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}},
	_without_token(pod),
	_ending(pod),
])

default _ending(_) := {}

# The API server has filled this in, or `kubectl run` has. The pod would hold its GPUs after its command has ended.
_ending(pod) := {"spec": {"restartPolicy": "Never"}} if pod.spec.restartPolicy == "Always"

# The API server has given the pod the namespace's default account and its token. See its
# plugin/pkg/admission/serviceaccount/admission.go.
_without_token(pod) := object.union(pod, {"spec": object.union_n([account, {"volumes": volumes}, mounts])}) if {
	_is_plain
	pod.spec.serviceAccountName == "default"
	name := _hardware.template.spec.serviceAccountName
	account := {"serviceAccountName": name, "serviceAccount": name}
	volumes := _without_api_access(pod.spec, "volumes")
	mounts := {list: [object.union(container, {"volumeMounts": _without_api_access(container, "volumeMounts")}) |
		some container in pod.spec[list]
	] |
		some list in _lists
	}
} else := pod

_without_api_access(holder, list) := [item | some item in holder[list]; not startswith(item.name, "kube-api-access-")]
