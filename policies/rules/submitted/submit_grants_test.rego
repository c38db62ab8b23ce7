package rules.submitted.submit_grants_test

import data.lib.fixtures

test_a_run if _found(fixtures.job, {}) == set()

test_without_the_grant if {
	_found(fixtures.job, fixtures.tenant_with({"submit": false})) == {"sft cannot be submitted to prod"}
}

test_a_schedule if _found(fixtures.cron_job, {}) == {"sft has a CronJob, which cannot be submitted"}

test_a_services_type if {
	job := fixtures.with_labels({"gpuplane.dev/type": "inference-service"})
	_found(job, {}) == {"sft is of a service's type"}
	_found(job, {"types": {"inference-service": {"batch": true}}}) == set()
}

test_required_traits if {
	spot := fixtures.hardware_with({"requiresTraits": ["spot-tolerant"]})
	_found(fixtures.job, spot) == {"sft is on hardware that needs the trait spot-tolerant"}
	_found(fixtures.with_traits(fixtures.job, "spot-tolerant"), spot) == set()
}

test_services if {
	_found(fixtures.service({"clusterIP": "None"}), {}) == set()
	_found(fixtures.service({"ports": [{"port": 80}]}), {}) == {"sft has a Service that is not headless"}
}

test_network_policies if {
	_found(_policy({}), {}) == set()
	every fields in [
		{"spec": {"podSelector": {"matchLabels": {"gpuplane.dev/name": "chat"}}}},
		{"spec": {"policyTypes": ["Ingress", "Egress"]}},
		{"metadata": {"name": "allow"}},
	] {
		_found(_policy(fields), {}) == {"sft has a NetworkPolicy that does more than let others in to its own pods"}
	}
}

_policy(fields) := object.union_n([
	fixtures.service({"podSelector": {"matchLabels": fixtures.marks}, "policyTypes": ["Ingress"]}),
	{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"},
	fields,
])

_found(item, changes) := fixtures.messages("submit_grants", fixtures.submitted(item), changes)
