# METADATA
# title: Work is queued
# description: >-
#   Whatever runs pods names its own tenant's queue, so that Kueue counts it against that tenant's quota.
# custom:
#   fix: >-
#     Leave `kueue.x-k8s.io/queue-name` out of raw objects, templates and patches. gpuplane sets it.
package rules.pods.queue_label

import data.lib.paths
import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s is not in its tenant's queue, %s", [subject.name, queue]),
	"help": "gpuplane sets the label kueue.x-k8s.io/queue-name; nothing else may set or remove it",
	"path": array.concat(holder, ["metadata", "labels", "kueue.x-k8s.io/queue-name"]),
} if {
	queue := subject.tenant.queue
	holder := _stray(queue)
}

# The path of the first thing that has another queue, or must have one and has none.
_stray(queue) := pods.kind.queued if {
	not pods.queued_labels["kueue.x-k8s.io/queue-name"] == queue
} else := [paths.to(template, []) |
	some template in pods.templates
	template.metadata.labels["kueue.x-k8s.io/queue-name"] != queue
][0]
