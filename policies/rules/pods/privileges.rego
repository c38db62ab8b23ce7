# METADATA
# title: Containers are unprivileged
# description: >-
#   No container is privileged or can escalate. Root and added capabilities need a trait that permits them.
# custom:
#   fix: >-
#     Run as another user and without added capabilities, or list a trait that permits them.
package rules.pods.privileges

import data.lib.pods
import data.lib.subject
import data.lib.text
import data.lib.traits

findings contains {
	"msg": sprintf("%s has a container that %s", [subject.name, fault]),
	"help": "privileged must not be true, and allowPrivilegeEscalation must be false",
	"value": "securityContext",
} if {
	some container in pods.containers
	fault := _fault(container)
}

findings contains {
	"msg": sprintf("%s may run as root, which none of its traits permits", [subject.name]),
	"help": "run as another user, or list a trait that permits root",
	"field": "traits",
} if {
	pods.may_be_root
	not _root_permitted
}

findings contains {
	"msg": sprintf("%s adds capabilities that none of its traits permits: %s", [subject.name, text.listing(excess)]),
	"help": "a trait must declare them under permits",
	"field": "traits",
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

_root_permitted if {
	some permits in traits.permits
	permits.root == true
}
