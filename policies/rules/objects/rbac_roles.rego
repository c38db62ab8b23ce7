# METADATA
# title: Members cannot go around git
# description: >-
#   A Role has no wildcards, and writes nothing but Secrets, exec, port-forward and the deletion of pods and
#   runs. Nothing is granted across the cluster.
# custom:
#   fix: >-
#     Name each API group, resource and verb, and make other changes through git.
package rules.objects.rbac_roles

import data.lib.subject
import data.lib.text

findings contains {
	"msg": sprintf("%s has a wildcard", [subject.name]),
	"help": "name each API group, resource and verb",
	"path": ["rules", index],
} if {
	input.kind == "Role"
	some index, rule in input.rules
	_wildcard(rule)
}

findings contains {
	"msg": sprintf("%s allows %s", [subject.name, text.listing(_excess)]),
	"help": "workloads, quotas and policies change only through git",
	"path": ["rules"],
} if {
	input.kind == "Role"
	count(_excess) > 0
}

findings contains {
	"msg": sprintf("%s binds the ClusterRole %v, whose rules the gate cannot see", [subject.name, input.roleRef.name]),
	"help": "bind a Role of the same namespace",
	"path": ["roleRef", "name"],
} if {
	input.kind == "RoleBinding"
	input.roleRef.kind == "ClusterRole"
}

findings contains {
	"msg": sprintf("%s reaches beyond one namespace", [subject.name]),
	"help": "use a Role and a RoleBinding",
	"path": ["kind"],
} if {
	input.kind in {"ClusterRole", "ClusterRoleBinding"}
}

_wildcard(rule) if "*" in rule.verbs

_wildcard(rule) if "*" in rule.apiGroups

_wildcard(rule) if contains(concat(",", rule.resources), "*")

_excess contains sprintf("%v on %v", [verb, resource]) if {
	some rule in input.rules
	rule.verbs != ["get", "list", "watch"]
	some verb in rule.verbs
	not verb in {"get", "list", "watch"}
	some group in rule.apiGroups
	some resource in rule.resources
	not _writable[group][resource][verb]
	not _deletes_run(verb, group, resource)
	not _wildcard(rule)
}

_writable := {"": {
	"secrets": {"create", "update", "patch", "delete", "deletecollection"},
	"pods": {"delete"},
	"pods/exec": {"create"},
	"pods/portforward": {"create"},
}}

_deletes_run("delete", group, resource) if {
	some version, kinds in data.gpuplane.kinds
	split(version, "/")[0] == group
	some kind in kinds
	kind.resource == resource
	kind.suspend
}
