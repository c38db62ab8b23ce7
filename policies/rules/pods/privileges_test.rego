package rules.pods.privileges_test

import data.lib.fixtures

test_unprivileged if _found(fixtures.job) == set()

test_user_left_to_the_cluster if _found(fixtures.without("spec/template/spec/securityContext/runAsUser")) == set()

test_privileged_is_one_finding if {
	_found(_secured({"privileged": true, "allowPrivilegeEscalation": true})) == {_container("is privileged")}
}

test_escalation_by_default if {
	_found(fixtures.with_pod({"initContainers": [{"name": "init"}]})) == {_container("can escalate its privileges")}
}

test_root if {
	every job in [_secured({"runAsUser": 0}), fixtures.without("spec/template/spec/securityContext")] {
		_found(job) == {{
			"msg": "sft may run as root, which none of its traits permits",
			"help": "run as another user, or list a trait that permits root",
			"field": "traits",
		}}
	}
}

test_permitted if {
	_found(fixtures.with_traits(_secured({"runAsUser": 0, "capabilities": {"add": ["CHOWN"]}}), "run-as-root")) == set()
}

test_more_than_permitted if {
	_found(fixtures.with_traits(_secured({"capabilities": {"add": ["CHOWN", "SYS_ADMIN"]}}), "run-as-root")) == {{
		"msg": "sft adds capabilities that none of its traits permits: SYS_ADMIN",
		"help": "a trait must declare them under permits",
		"field": "traits",
	}}
}

_secured(context) := fixtures.with_container({"securityContext": context})

_container(fault) := {
	"msg": sprintf("sft has a container that %s", [fault]),
	"help": "privileged must not be true, and allowPrivilegeEscalation must be false",
}

_found(item) := fixtures.findings("privileges", item)
