# METADATA
# title: Containers are unprivileged
# description: >-
#   No container is privileged or can escalate. Root and added capabilities need a trait that permits them.
# custom:
#   fix: >-
#     Run as another user and without added capabilities, or list a trait that permits them.
package rules.pods.privileges

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.text
import data.lib.traits

findings contains {
	"msg": sprintf("%s has a container that %s", [subject.name, fault]),
	"help": "privileged must not be true, and allowPrivilegeEscalation must be false",
	"path": paths.to(container, ["securityContext"]),
} if {
	some container in pods.containers
	fault := _fault(container)
}

findings contains {
	"msg": sprintf("%s may run as root, which none of its traits permits", [subject.name]),
	"help": "run as another user, or list a trait that permits root",
	"field": "traits",
	"path": _root_path,
} if {
	pods.may_be_root
	not _root_permitted
}

findings contains {
	"msg": sprintf("%s adds capabilities that none of its traits permits: %s", [subject.name, text.listing(excess)]),
	"help": "a trait must declare them under permits",
	"field": "traits",
	"path": _capability_path(excess),
} if {
	count(pods.added_capabilities) > 0
	excess := pods.added_capabilities - {name | some permits in traits.permits; some name in permits.capabilities}
	count(excess) > 0
}

_fault(container) := "is privileged" if {
	container.securityContext.privileged == true
} else := "can escalate its privileges" if {
	not container.securityContext.allowPrivilegeEscalation == false
}

default _root_path := []

_root_path := [paths.to(holder, ["securityContext", key]) |
	some [key, value] in [["runAsUser", 0], ["runAsNonRoot", false]]
	some holder in array.concat(pods.containers, pods.specs)
	holder.securityContext[key] == value
][0]

_capability_path(names) := [paths.to(container, ["securityContext", "capabilities", "add", index]) |
	some container in pods.containers
	some index, name in container.securityContext.capabilities.add
	name in names
][0]

_root_permitted if {
	some permits in traits.permits
	permits.root == true
}
