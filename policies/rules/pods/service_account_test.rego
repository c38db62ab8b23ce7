package rules.pods.service_account_test

import data.lib.fixtures

test_workload if _found(fixtures.job) == set()

test_other_account if _found(fixtures.with_pod({"serviceAccountName": "admin"})) == {_account("admin")}

test_no_account if _found(fixtures.without("spec/template/spec/serviceAccountName")) == {_account("default")}

test_token if {
	every job in [
		fixtures.with_pod({"automountServiceAccountToken": true}),
		fixtures.without("spec/template/spec/automountServiceAccountToken"),
		fixtures.with_pod({"volumes": [{"name": "t", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}]}),
	] {
		_found(job) == {{
			"msg": "sft mounts a service account token",
			"help": "automountServiceAccountToken must be false, and no volume may project a token",
		}}
	}
}

_account(name) := {
	"msg": sprintf("sft runs as the service account %s, and only workload is allowed", [name]),
	"help": "gpuplane sets serviceAccountName; for cloud identity, use serviceAccountAnnotations in tenant.yaml",
}

_found(item) := fixtures.findings("service_account", item)
