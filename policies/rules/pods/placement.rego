# METADATA
# title: Placement is the platform's
# description: >-
#   Pods are placed on hardware for which their tenant has a quota. They name no node and no PriorityClass, which
#   would go around Kueue.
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
