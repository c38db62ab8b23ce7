package rules.pods.priority_grants_test

import data.lib.fixtures

test_the_default_is_free if _found(fixtures.job) == set()

test_lower_is_free if _found(_at("low.prod")) == set()

test_no_priority if _found(fixtures.without_label("kueue.x-k8s.io/priority-class")) == set()

test_just_above_the_default if _found(_at("high.prod")) == {_ungranted("high")}

test_on_the_pod if {
	_found(fixtures.with_pod_labels({"kueue.x-k8s.io/priority-class": "high.prod"})) == {_ungranted("high")}
}

test_granted if {
	fixtures.findings_given("priority_grants", _at("high.prod"), fixtures.tenant_with({"priorities": ["high"]})) == set()
}

test_default_of_its_type if {
	labels := {"gpuplane.dev/type": "inference-service", "kueue.x-k8s.io/priority-class": "serving.prod"}
	_found(fixtures.with_labels(labels)) == set()
}

test_default_of_another_type if _found(_at("serving.prod")) == {_ungranted("serving")}

test_class_of_another_environment if _found(_at("low.dev")) == {{
	"msg": "sft uses the priority class low.dev, which is not one of its environment's",
	"help": "priorities: high, low, serving, standard",
	"field": "priority",
}}

_at(class) := fixtures.with_labels({"kueue.x-k8s.io/priority-class": class})

_ungranted(name) := {
	"msg": sprintf("sft uses the priority %s, which nlp has not been granted", [name]),
	"help": "use one of low, standard, or ask the platform team to add it to priorities in tenants/nlp/tenant.yaml",
	"field": "priority",
}

_found(item) := fixtures.findings("priority_grants", item)
