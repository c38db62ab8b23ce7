# METADATA
# title: Priorities are granted
# description: >-
#   A priority above the platform's default needs a grant, unless it is the default of the component's own type.
# custom:
#   fix: >-
#     Use a lower priority, or ask the platform team to add this one to `priorities` in `tenant.yaml`.
package rules.pods.priority_grants

import data.lib.pods
import data.lib.subject
import data.lib.text

findings contains {
	"msg": sprintf("%s uses the priority %s, which %s has not been granted", [subject.name, name, subject.tenant_name]),
	"help": sprintf("use one of %s, or ask the platform team to add it to priorities in %s", [
		text.listing({other | some other, _ in data.gpuplane.priorities; _allowed(other)}),
		subject.tenant_file,
	]),
	"field": "priority",
	"path": _path,
} if {
	some class in _classes
	name := _priority(class)
	not _allowed(name)
}

findings contains {
	"msg": sprintf("%s uses the priority class %v, which is not one of its environment's", [subject.name, class]),
	"help": sprintf("priorities: %s", [text.listing(object.keys(data.gpuplane.priorities))]),
	"field": "priority",
	"path": _path,
} if {
	some class in _classes
	not _priority(class)
}

_path := array.concat(pods.kind.queued, ["metadata", "labels", "kueue.x-k8s.io/priority-class"])

_classes contains labels["kueue.x-k8s.io/priority-class"] if {
	some labels in array.concat([pods.queued_labels], pods.template_labels)
}

_priority(class) := name if {
	is_string(class)
	name := trim_suffix(class, concat("", [".", data.gpuplane.environment.name]))
	name != class
	data.gpuplane.priorities[name]
}

_allowed(name) if data.gpuplane.priorities[name] <= data.gpuplane.priorities[data.gpuplane.defaultPriority]

_allowed(name) if name == subject.type.priority

_allowed(name) if name in subject.tenant.priorities
