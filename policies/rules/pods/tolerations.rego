# METADATA
# title: Tolerations are the platform's
# description: >-
#   A pod tolerates only the taints of the hardware that it was placed on, and what its traits permit.
# custom:
#   fix: >-
#     Choose the `hardware` that has the taint, or list a trait that permits the toleration.
package rules.pods.tolerations

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.traits

findings contains {
	"msg": sprintf("%s tolerates %v, which neither its hardware nor its traits permit", [subject.name, _taint(key)]),
	"help": "tolerations come from the hardware's taints, or from a trait that declares them under permits",
	"field": "traits",
	"path": paths.to(toleration, ["key"]),
} if {
	some pod in pods.specs
	some toleration in pod.tolerations
	is_object(toleration)
	not _permitted(toleration)
	key := object.get(toleration, "key", "")
}

_taint("") := "every taint"

_taint(key) := key if key != ""

_permissions contains permission if some permission in subject.hardware.tolerations

_permissions contains permission if {
	some permits in traits.permits
	some permission in permits.tolerations
}

_permitted(toleration) if {
	toleration in subject.hardware.tolerations
} else if {
	some permission in _permissions
	object.get(permission, "key", "") == object.get(toleration, "key", "")
	object.get(permission, "effect", "") in {"", object.get(toleration, "effect", "")}
	_covers_value(permission, toleration)
}

_covers_value(permission, _) if permission.operator == "Exists"

_covers_value(permission, toleration) if {
	object.get(toleration, "operator", "Equal") == "Equal"
	object.get(toleration, "value", "") == object.get(permission, "value", "")
}
