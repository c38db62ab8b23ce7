package rules.objects.rbac_roles_test

import data.lib.fixtures

test_what_members_may_do if {
	every role in [
		_role("apps", "deployments", "watch"),
		_role("", "secrets", "update"),
		_role("", "pods/exec", "create"),
		_role("", "pods", "delete"),
		_role("batch", "jobs", "delete"),
		fixtures.tenancy("Role", "member", {}),
	] {
		_found(role) == set()
	}
}

test_writes if {
	every write in [
		["batch", "jobs", "patch"],
		["apps", "deployments", "delete"],
		["", "resourcequotas", "update"],
		["networking.k8s.io", "networkpolicies", "delete"],
		["", "serviceaccounts/token", "create"],
		["example.com", "jobs", "delete"],
	] {
		_found(_role(write[0], write[1], write[2])) == {{
			"msg": sprintf("Role member allows %s on %s", [write[2], write[1]]),
			"help": "workloads, quotas and policies change only through git",
		}}
	}
}

test_wildcards if {
	every role in [_role("*", "pods", "get"), _role("", "*/scale", "patch"), _role("", "pods", "*")] {
		_found(role) == {{"msg": "Role member has a wildcard", "help": "name each API group, resource and verb"}}
	}
}

test_binding_to_a_cluster_role if {
	_found(fixtures.tenancy("RoleBinding", "member", {"roleRef": {"kind": "ClusterRole", "name": "edit"}})) == {{
		"msg": "RoleBinding member binds the ClusterRole edit, whose rules the gate cannot see",
		"help": "bind a Role of the same namespace",
	}}
}

test_cluster_role_binding if _found(fixtures.cluster_wide("ClusterRoleBinding", "all", {})) == {{
	"msg": "ClusterRoleBinding all reaches beyond one namespace",
	"help": "use a Role and a RoleBinding",
}}

test_the_guards_role if {
	every grant in [["batch", "jobs", "create"], ["", "pods", "patch"], ["gpuplane.dev", "runs", "submit"]] {
		_found(_submitter(grant)) == set()
	}
	every grant in [["batch", "cronjobs", "create"], ["", "pods", "update"], ["", "pods/binding", "create"]] {
		fixtures.messages("rbac_roles", _submitter(grant), {}) == {sprintf(
			"ClusterRole gpuplane-submitter.prod allows %s on %s",
			[grant[2], grant[1]],
		)}
	}
}

test_only_submit_binds_the_guards_role if {
	role := {"kind": "ClusterRole", "name": "gpuplane-submitter.prod"}
	binding := fixtures.tenancy("RoleBinding", "submitter", {"roleRef": role})
	_found(binding) == set()
	count(fixtures.findings_given("rbac_roles", binding, fixtures.tenant_with({"submit": false}))) == 1
}

_submitter([group, resource, verb]) := fixtures.cluster_wide(
	"ClusterRole", "gpuplane-submitter.prod",
	{"rules": _role(group, resource, verb).rules},
)

_role(group, resource, verb) := fixtures.tenancy("Role", "member", {"rules": [{
	"apiGroups": [group],
	"resources": [resource],
	"verbs": [verb],
}]})

_found(item) := fixtures.findings("rbac_roles", item)
