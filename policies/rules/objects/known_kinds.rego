# METADATA
# title: Kinds are known
# description: >-
#   An object is of a kind in components/kinds.yaml, or one that gpuplane itself renders. Pods inside any other
#   kind would go unchecked.
# custom:
#   fix: >-
#     Use a listed kind, or have the platform team describe this one in `components/kinds.yaml`.
package rules.objects.known_kinds

import data.lib.pods
import data.lib.subject
import data.lib.tables

findings contains {
	"msg": sprintf("%s is a %v of %v, a kind that the gate does not know", [subject.name, input.kind, version]),
	"help": "describe the kind in components/kinds.yaml",
	"path": ["kind"],
} if {
	not tables.platform_kinds[input.kind]
	not pods.kind

	# The rules on RBAC refuse these, with a better reason.
	not input.kind in {"ClusterRole", "ClusterRoleBinding"}
	version := object.get(input, "apiVersion", "no apiVersion")
}
