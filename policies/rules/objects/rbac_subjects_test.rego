package rules.objects.rbac_subjects_test

import data.lib.fixtures

test_own_group if _found(_binding("Group", "nlp-team")) == set()

test_no_subjects if _found(fixtures.tenancy("RoleBinding", "member", {})) == set()

test_other_group if _found(_binding("Group", "vision-team")) == {_stranger("Group vision-team")}

test_user_named_like_the_group if _found(_binding("User", "nlp-team")) == {_stranger("User nlp-team")}

test_system_group_even_if_listed if {
	listed := fixtures.tenant_with({"groups": ["system:authenticated"]})
	fixtures.findings_given("rbac_subjects", _binding("Group", "system:authenticated"), listed) == {{
		"msg": "RoleBinding member gives access to the system group system:authenticated",
		"help": "name a group that holds only this tenant's people",
		"field": "groups",
	}}
}

_binding(kind, name) := fixtures.tenancy("RoleBinding", "member", {"subjects": [{"kind": kind, "name": name}]})

_stranger(who) := {
	"msg": sprintf("RoleBinding member gives access to %s, which is not one of nlp's groups", [who]),
	"help": "its groups: nlp-team",
	"field": "groups",
}

_found(item) := fixtures.findings("rbac_subjects", item)

test_submitters if {
	account := {"kind": "ServiceAccount", "namespace": "airflow", "name": "worker"}
	binding := fixtures.tenancy("RoleBinding", "member", {"subjects": [account]})
	fixtures.findings("rbac_subjects", binding) == set()
	every fields in [{"submit": false}, {"submitters": ["other/worker"]}] {
		count(fixtures.findings_given("rbac_subjects", binding, fixtures.tenant_with(fields))) == 1
	}
}
