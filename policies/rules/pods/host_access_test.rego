package rules.pods.host_access_test

import data.lib.fixtures

test_none if _found(fixtures.job) == set()

test_switched_off if _found(fixtures.with_pod({"hostNetwork": false})) == set()

test_host_port_zero if _found(fixtures.with_container({"ports": [{"containerPort": 80, "hostPort": 0}]})) == set()

test_host_namespaces if {
	every key in ["hostNetwork", "hostPID", "hostIPC"] {
		_found(fixtures.with_pod({key: true})) == {_finding(key)}
	}
}

test_host_path if {
	_found(fixtures.with_pod({"volumes": [{"name": "h", "hostPath": {"path": "/"}}]})) == {_finding("hostPath")}
}

test_host_port if _found(fixtures.with_container({"ports": [{"hostPort": 80}]})) == {_finding("hostPort")}

_finding(key) := {
	"msg": sprintf("sft uses %s, which reaches into its node", [key]),
	"help": "remove it: nodes are shared with other tenants, so no grant or waiver allows this",
}

_found(item) := fixtures.findings("host_access", item)
