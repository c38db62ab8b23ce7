package rules.objects.cost_labels_test

import data.lib.fixtures

test_attributed if _found(fixtures.job) == set()

test_shared_object_needs_none if _found(fixtures.cluster_wide("Cohort", "prod", {})) == set()

test_forged_on_the_object if _found(fixtures.with_labels({"cost/project": "vision"})) == {_forged}

test_forged_on_the_pod if _found(fixtures.with_pod_labels({"cost/project": "vision"})) == {_forged}

test_forged_on_both_is_one_finding if {
	labels := {"cost/project": "vision"}
	_found(object.union(fixtures.with_pod_labels(labels), {"metadata": {"labels": labels}})) == {_forged}
}

test_other_component_on_the_pod if {
	found := _found(fixtures.with_pod_labels({"cost/component": "chat"}))
	found == {_finding("sft is labelled cost/component: chat, which is not its own")}
}

test_missing if {
	_found(fixtures.without_label("cost/center")) == {_finding("sft lacks the label cost/center")}
}

test_namespace_without_labels if _found(fixtures.cluster_wide("Namespace", "nlp-prod", {})) == {
_finding(sprintf("Namespace nlp-prod lacks the label %s", [key])) | some key, _ in fixtures.tenant_labels}

_forged := _finding("sft is labelled cost/project: vision, which is not its own")

_finding(msg) := {
	"msg": msg,
	"help": "gpuplane sets the cost labels; nothing else may set or remove them",
}

_found(item) := fixtures.findings("cost_labels", item)
