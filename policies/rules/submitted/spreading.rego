# METADATA
# title: Pods leave room for others
# description: >-
#   A submitted pod keeps no other tenant's pods off a node. On packed hardware it also neither picks its nodes nor
#   spreads over them, as a few small pods would then leave no node for a whole-node run.
# custom:
#   fix: >-
#     Remove the affinity, selector or constraint that the finding names.
package rules.submitted.spreading

import data.lib.paths
import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s could keep other tenants' pods off its nodes, through podAntiAffinity", [subject.name]),
	"help": "remove namespaces and namespaceSelector",
	"path": paths.to(term, []),
} if {
	some pod in pods.specs
	some term in pod.affinity.podAntiAffinity[_required]
	count(object.keys(term) & {"namespaces", "namespaceSelector"}) > 0
}

findings contains {
	"msg": sprintf("%s chooses among its hardware's nodes, through %s", [subject.name, keys[count(keys) - 1]]),
	"help": "remove it: the platform packs pods, so that whole nodes stay free",
	"path": paths.to(pod, keys),
} if {
	subject.hardware.packed
	some pod in pods.specs
	some keys in [
		["nodeSelector"],
		["affinity", "nodeAffinity"],
		["affinity", "podAffinity"],
		["affinity", "podAntiAffinity"],
		["topologySpreadConstraints"],
	]
	value := object.get(pod, keys, null)
	value != null
	_chooses(keys[count(keys) - 1], value)
}

_required := "requiredDuringSchedulingIgnoredDuringExecution"

_preferred := "preferredDuringSchedulingIgnoredDuringExecution"

_known_labels := union({
	object.keys(subject.hardware.nodeLabels),
	{key | some key in subject.hardware.storageLabels},
	{"kubernetes.io/os", "kubernetes.io/arch"},
})

_own_expressions contains expression if {
	some term in subject.hardware.nodeAffinity
	some expression in term
}

_chooses("nodeSelector", value) if count(object.keys(value) - _known_labels) > 0

_chooses("nodeAffinity", value) if value[_preferred][0]

_chooses("nodeAffinity", value) if {
	some term in value[_required].nodeSelectorTerms
	term.matchFields[0]
}

_chooses("nodeAffinity", value) if {
	some term in value[_required].nodeSelectorTerms
	some expression in term.matchExpressions
	not expression in _own_expressions
	not expression.key in _known_labels
}

_chooses("podAffinity", value) if value[_required][0]

_chooses("podAntiAffinity", value) if value[_preferred][0]

# All nodes have the same value for this key, so such a term only waits for the tenant's own pods.
_chooses("podAntiAffinity", value) if {
	some term in value[_required]
	term.topologyKey != "kubernetes.io/os"
}

# The guard takes the force out of a constraint that is only a preference.
_chooses("topologySpreadConstraints", value) if {
	some constraint in value
	constraint.whenUnsatisfiable != "ScheduleAnyway"
}
