# METADATA
# title: Members cannot go around git
# description: >-
#   A Role has no wildcards, and writes nothing but Secrets, exec, port-forward, the cancelling of Workloads and the
#   deletion of pods and runs. Only a tenant with `submit` binds the guard's ClusterRole, which also writes what can
#   be submitted. Nothing is granted across the cluster.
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
	_has_rules
	some index, rule in input.rules
	_wildcard(rule)
}

findings contains {
	"msg": sprintf("%s allows %s", [subject.name, text.listing(_excess)]),
	"help": "workloads, quotas and policies change only through git",
	"path": ["rules"],
} if {
	_has_rules
	count(_excess) > 0
}

findings contains {
	"msg": sprintf("%s binds the ClusterRole %v, whose rules the gate cannot see", [subject.name, input.roleRef.name]),
	"help": "bind a Role of the same namespace",
	"path": ["roleRef", "name"],
} if {
	input.kind == "RoleBinding"
	input.roleRef.kind == "ClusterRole"
	not _grants_submit
}

findings contains {
	"msg": sprintf("%s reaches beyond one namespace", [subject.name]),
	"help": "use a Role and a RoleBinding",
	"path": ["kind"],
} if {
	input.kind in {"ClusterRole", "ClusterRoleBinding"}
	not _is_submitter_role
}

_has_rules if input.kind == "Role"

_has_rules if _is_submitter_role

_is_submitter_role if {
	input.kind == "ClusterRole"
	input.metadata.name == data.gpuplane.guard.role
	not input.aggregationRule
}

_grants_submit if {
	input.roleRef.name == data.gpuplane.guard.role
	subject.tenant.submit == true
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
	not _submits(verb, group, resource)
	not _wildcard(rule)
}

_writable := {
	"": {
		"secrets": {"create", "update", "patch", "delete", "deletecollection"},
		"pods": {"delete"},
		"pods/exec": {"create"},
		"pods/portforward": {"create"},
	},
	"kueue.x-k8s.io": {"workloads": {"patch"}},
}

_submits(verb, group, resource) if {
	_is_submitter_role
	verb in {"create", "patch", "delete"}
	[group, resource] in _submittable
}

# The guard knows by this verb whom to judge.
_submits("submit", "gpuplane.dev", "runs") if _is_submitter_role

_submittable contains pair if {
	some pair in [["", "pods"], ["", "pods/attach"], ["networking.k8s.io", "networkpolicies"]]
}

_submittable contains [regex.replace(version, `/?[^/]*$`, ""), kind.resource] if {
	some version, kinds in data.gpuplane.kinds
	some kind in kinds
	kind.submit
}

_deletes_run("delete", group, resource) if {
	some version, kinds in data.gpuplane.kinds
	split(version, "/")[0] == group
	some kind in kinds
	kind.resource == resource
	kind.suspend
}
