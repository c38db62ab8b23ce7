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

test_what_only_the_platform_chooses if {
	every key, value in {
		"schedulerName": "mine", "schedulingGates": [{"name": "a.example.com/b"}], "priority": 7,
		"preemptionPolicy": "Never", "runtimeClassName": "other",
	} {
		_found(fixtures.with_pod({key: value})) == set()
		_found(fixtures.submitted(fixtures.with_pod({key: value}))) == {{
			"msg": sprintf("sft sets %s, which is the platform's to choose", [key]),
			"help": "remove it, and choose with the component's `priority` and `hardware`",
		}}
	}
}

test_what_the_api_server_fills_in if {
	pod := {"schedulerName": "default-scheduler", "priority": 0, "runtimeClassName": "nvidia"}
	job := fixtures.submitted(fixtures.with_pod(pod))
	fixtures.findings_given("placement", job, fixtures.hardware_with({"runtimeClass": "nvidia"})) == set()
}

_found(item) := fixtures.findings("placement", item)
