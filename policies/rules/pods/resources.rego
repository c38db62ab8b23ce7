# METADATA
# title: Resources are explicit
# description: >-
#   Every container requests CPU and memory and limits its memory, and one that requests GPUs limits them too. A
#   CPU limit is not needed.
# custom:
#   fix: >-
#     Give the container `resources`, in the type, trait or raw object that adds it.
package rules.pods.resources

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.text

findings contains {
	"msg": sprintf("%s's container %v lacks %s", [subject.name, object.get(container, "name", ""), text.listing(missing)]),
	"help": "give the container resources, in the type, trait or raw object that adds it, or Kueue cannot count it",
	"path": paths.to(container, ["resources"]),
} if {
	some member in pods.members

	# Kubernetes allows ephemeral containers no resources.
	member.list != "ephemeralContainers"
	container := member.container
	not _complete(container)
	missing := _missing(container)
}

_complete(container) if {
	container.resources.requests.cpu
	container.resources.requests.memory
	container.resources.limits.memory
	not _unlimited_gpus(container)
}

_unlimited_gpus(container) if {
	resource := subject.hardware.resource
	container.resources.requests[resource]
	not container.resources.limits[resource]
}

_missing(container) := basic | gpus if {
	basic := {concat(".", [side, resource]) |
		some [side, resource] in [["requests", "cpu"], ["requests", "memory"], ["limits", "memory"]]
		not container.resources[side][resource]
	}
	gpus := {concat(".", ["limits", subject.hardware.resource]) | _unlimited_gpus(container)}
}
