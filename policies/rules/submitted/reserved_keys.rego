# METADATA
# title: Submitted work passes for nothing else
# description: >-
#   Submitted work has a name that no published object selects, and no finalizer. It has no label or annotation by
#   which Kueue would leave it out, Argo CD would take it for its own, or an operator would adopt it.
# custom:
#   fix: >-
#     Remove the label, annotation or finalizer that the finding names.
package rules.submitted.reserved_keys

import data.lib.paths
import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s has %s, which only the platform may set", [subject.name, key]),
	"help": "remove it",
	"path": paths.to(metadata, [field, key]),
} if {
	some metadata in _metadata
	some field in ["labels", "annotations"]
	some key, value in metadata[field]
	_is_reserved(key, value, metadata)
}

findings contains {
	"msg": sprintf("%s has a finalizer, which would keep it from being deleted", [subject.name]),
	"help": "remove it",
	"path": paths.to(metadata, ["finalizers"]),
} if {
	some metadata in _metadata
	metadata.finalizers[0]
}

findings contains {
	"msg": sprintf("%s could pass for published work", [subject.name]),
	"help": "it and its pods need gpuplane.dev/submitted, and one gpuplane.dev/name that starts with run.",
	"path": ["metadata", "labels", "gpuplane.dev/name"],
} if {
	some labels in array.concat([subject.labels], pods.template_labels)
	not _is_marked(labels)
}

# Also that of what lies between an object and its pods, such as a JobSet's Jobs.
_metadata contains input.metadata

_metadata contains value if {
	pods.is_workload
	walk(input.spec, [path, value])
	path[count(path) - 1] == "metadata"
	is_object(value)
}

_is_marked(labels) if {
	labels["gpuplane.dev/submitted"] == "true"
	labels["gpuplane.dev/name"] == subject.labels["gpuplane.dev/name"]
	startswith(labels["gpuplane.dev/name"], "run.")
}

_is_reserved(key, _, _) if {
	regex.match(`(^|\.)kueue\.x-k8s\.io/`, key)
	not regex.match(`^kueue\.x-k8s\.io/(queue-name|priority-class|max-exec-time-seconds|podset-[a-z-]+)$`, key)
}

# The queue of an inner object is not checked elsewhere.
_is_reserved("kueue.x-k8s.io/queue-name", value, metadata) if {
	value != subject.tenant.queue
	not metadata in {template.metadata | some template in array.concat(pods.templates, [input])}
}

_is_reserved(key, _, _) if key in {"argocd.argoproj.io/tracking-id", "gpuplane.dev/cancelled-by"}

_is_reserved(key, value, _) if {
	key in {"app.kubernetes.io/instance", "argocd.argoproj.io/instance"}
	regex.match(`\.(gpuplane|shared|tenancy|workloads)$`, value)
}

_is_reserved("app.kubernetes.io/managed-by", "gpuplane", _)

_is_reserved("gpuplane.dev/submitted-by", _, metadata) if metadata != input.metadata

# A controller adopts a pod that has its labels, and Kueue then no longer preempts that pod.
_is_reserved(key, _, _) if {
	input.kind == "Pod"
	regex.match(`^(controller-uid$|(batch\.kubernetes\.io|training\.kubeflow\.org|ray\.io|[a-z]+\.sigs\.k8s\.io)/)`, key)
}
