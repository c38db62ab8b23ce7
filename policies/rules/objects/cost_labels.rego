# METADATA
# title: Costs are attributed
# description: >-
#   Every object of a tenant, and every pod template, carries the tenant, cost center and environment of its
#   namespace. Pods also carry their component.
# custom:
#   fix: >-
#     Leave the `cost/` labels out of raw objects, templates and patches. gpuplane sets them.
package rules.objects.cost_labels

import data.lib.paths
import data.lib.pods
import data.lib.subject

findings contains {
	"msg": _message(key, object.get(labels, key, null)),
	"help": "gpuplane sets the cost labels; nothing else may set or remove them",
	"path": _path(key, labels),
} if {
	some [key, labels] in _wrong
}

_expected := {
	"cost/project": subject.tenant_name,
	"cost/center": subject.tenant.costCenter,
	"cost/environment": data.gpuplane.environment.name,
}

_wrong contains [key, subject.labels] if {
	some key, value in _expected
	not subject.labels[key] == value
}

_wrong contains [key, labels] if {
	pods.kind.pods[0]
	some labels in pods.template_labels
	some key, value in _expected
	not labels[key] == value
}

_wrong contains ["cost/component", labels] if {
	pods.kind.pods[0]
	subject.tenant_name
	some labels in pods.template_labels
	not labels["cost/component"] == object.get(subject.labels, "cost/component", false)
}

_path(key, labels) := ["metadata", "labels", key] if {
	object.get(labels, key, null) == object.get(subject.labels, key, null)
} else := paths.to(labels, [key])

_message(key, null) := sprintf("%s lacks the label %s", [subject.name, key])

_message(key, value) := sprintf("%s is labelled %s: %v, which is not its own", [subject.name, key, value]) if {
	value != null
}
