package rules.pods.pod_security_test

import data.lib.fixtures

test_restricted if _found(fixtures.job) == set()

test_root_under_restricted if _at("restricted", _root) == {object.union(
	_finding("restricted", "capability CHOWN, root", "baseline"),
	{"field": "traits", "value": "run-as-root"},
)}

test_root_under_baseline if _at("baseline", _root) == set()

test_ungranted_root_is_left_to_the_grant if _found(_root) == set()

test_ipc_lock_under_baseline if _at("baseline", _rdma) == {object.union(
	_finding("baseline", "capability IPC_LOCK", "privileged"),
	{"field": "traits", "value": "rdma"},
)}

test_ipc_lock_under_privileged if _at("privileged", _rdma) == set()

test_beyond_baseline if {
	every key, value in {
		"seccompProfile": {"type": "Unconfined"},
		"appArmorProfile": {"type": "Unconfined"},
		"procMount": "Unmasked",
		"seLinuxOptions": {"type": "spc_t"},
		"windowsOptions": {"hostProcess": true},
		"sysctls": [{"name": "kernel.msgmax"}],
	} {
		_found(fixtures.with_container({"securityContext": {key: value}})) == {_finding("restricted", key, "privileged")}
	}
}

test_safe_sysctl if {
	_found(fixtures.with_pod({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_syncookies"}]}})) == set()
}

test_probe_of_another_host if {
	found := _found(fixtures.with_container({"livenessProbe": {"httpGet": {"host": "example.com"}}}))
	found == {_finding("restricted", "a probe or hook with a host", "privileged")}
}

test_beyond_restricted if {
	every breach, job in {
		"no seccompProfile": fixtures.without("spec/template/spec/securityContext/seccompProfile"),
		"runAsNonRoot is not true": fixtures.without("spec/template/spec/securityContext/runAsNonRoot"),
		"capabilities do not drop ALL": fixtures.with_container({"securityContext": {"capabilities": {"drop": []}}}),
		"a volume of type nfs": fixtures.with_pod({"volumes": [{"name": "data", "nfs": {}}]}),
	} {
		_found(job) == {_finding("restricted", breach, "baseline")}
		_at("baseline", job) == set()
	}
}

_secured(context) := fixtures.with_container({"securityContext": context})

_root := fixtures.with_traits(
	_secured({"runAsUser": 0, "runAsNonRoot": false, "capabilities": {"add": ["CHOWN"]}}),
	"run-as-root",
)

_rdma := fixtures.with_traits(_secured({"capabilities": {"add": ["IPC_LOCK"]}}), "rdma")

_at(level, job) := fixtures.findings_given("pod_security", job, changes) if {
	changes := fixtures.tenant_with({"podSecurity": level, "traits": ["run-as-root"]})
}

_finding(level, breach, needed) := {
	"msg": sprintf("sft breaks the Pod Security level %s: %s", [level, breach]),
	"help": sprintf("do without, or ask the platform team for `podSecurity: %s` in tenants/nlp/tenant.yaml", [needed]),
}

_found(item) := fixtures.findings("pod_security", item)
