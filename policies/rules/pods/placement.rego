# METADATA
# title: Placement is the platform's
# description: >-
#   Pods are placed on hardware for which their tenant has a quota. They name no node and no PriorityClass, which
#   would go around Kueue. Those of raw or submitted objects choose no scheduler, scheduling gate or RuntimeClass.
# custom:
#   fix: >-
#     Remove `nodeName` and `priorityClassName`, and choose with the component's `hardware` and `priority`.
package rules.pods.placement

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.text

findings contains {
	"msg": sprintf("%s is placed on %v, for which %s has no quota", [subject.name, name, subject.tenant_name]),
	"help": sprintf("use one of %s, or ask for quota in %s", [text.listing(own), subject.tenant_file]),
	"field": "hardware",
	"path": ["metadata", "labels", "gpuplane.dev/hardware"],
} if {
	name := subject.labels["gpuplane.dev/hardware"]
	own := subject.tenant.hardware
	not name in own
}

findings contains {
	"msg": sprintf("%s sets %s, which goes around its queue", [subject.name, key]),
	"help": sprintf("remove it, and choose with the component's %s", [field]),
	"path": paths.to(pod, [key]),
} if {
	some pod in pods.specs
	some key, field in {"nodeName": "hardware", "priorityClassName": "priority"}
	value := pod[key]
	not value in {"", null}
}

findings contains {
	"msg": sprintf("%s sets %s, which is the platform's to choose", [subject.name, key]),
	"help": "remove it, and choose with the component's `priority` and `hardware`",
	"path": paths.to(pod, [key]),
} if {
	subject.is_raw
	some pod in pods.specs
	some key, allowed in _platforms
	value := pod[key]
	not value in allowed
}

# Beside no value, what the platform or the API server gives a pod.
_platforms := {
	"schedulerName": {null, "", "default-scheduler"},
	"schedulingGates": {null, []} | {[{"name": "kueue.x-k8s.io/admission"}] | input.kind == "Pod"},
	"priority": {null, 0},
	"preemptionPolicy": {null, "PreemptLowerPriority"},
	"runtimeClassName": {null} | {name | name := subject.hardware.runtimeClass},
}
