package rules.pods.placement_test

import data.lib.fixtures

test_own_hardware if _found(fixtures.job) == set()

test_empty_node_name if _found(fixtures.with_pod({"nodeName": ""})) == set()

test_hardware_without_quota if {
	fixtures.findings_given("placement", fixtures.job, fixtures.tenant_with({"hardware": ["cpu"]})) == {{
		"msg": "sft is placed on h100, for which nlp has no quota",
		"help": "use one of cpu, or ask for quota in tenants/nlp/tenant.yaml",
		"field": "hardware",
	}}
}

test_going_around_the_queue if {
	every key, field in {"nodeName": "hardware", "priorityClassName": "priority"} {
		_found(fixtures.with_pod({key: "mine"})) == {{
			"msg": sprintf("sft sets %s, which goes around its queue", [key]),
			"help": sprintf("remove it, and choose with the component's %s", [field]),
		}}
	}
}

_found(item) := fixtures.findings("placement", item)
