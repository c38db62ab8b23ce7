# METADATA
# title: Work is queued
# description: >-
#   Whatever runs pods names its own tenant's queue, so that Kueue counts it against that tenant's quota.
# custom:
#   fix: >-
#     Leave `kueue.x-k8s.io/queue-name` out of raw objects, templates and patches. gpuplane sets it.
package rules.pods.queue_label

import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s is not in its tenant's queue, %s", [subject.name, queue]),
	"help": "gpuplane sets the label kueue.x-k8s.io/queue-name; nothing else may set or remove it",
	"value": "kueue.x-k8s.io/queue-name",
} if {
	queue := subject.tenant.queue
	_strays_from(queue)
}

_strays_from(queue) if not pods.queued_labels["kueue.x-k8s.io/queue-name"] == queue

_strays_from(queue) if {
	some labels in pods.template_labels
	labels["kueue.x-k8s.io/queue-name"] != queue
}
