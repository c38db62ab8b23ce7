package rules.pods.node_selection_test

import data.lib.fixtures

test_own_hardware if _found(_pod, _hardware) == set()

test_no_hardware if fixtures.findings("node_selection", fixtures.without_label("gpuplane.dev/hardware")) == {{
	"msg": "sft names no hardware",
	"help": "give it the label gpuplane.dev/hardware, with one of: cpu, h100",
}}

test_a_missing_or_foreign_selector if {
	every pod in [object.remove(_pod, ["nodeSelector"]), object.union(_pod, {"nodeSelector": {"pool": "a100"}})] {
		_found(pod, _hardware) == {"sft is placed on h100, and its pods do not select pool=h100"}
	}
}

test_pods_labelled_as_other_hardware if {
	job := fixtures.with_pod_labels({"gpuplane.dev/hardware": "cpu"})
	fixtures.messages("node_selection", job, {}) == {"sft is placed on h100, and its pods are not labelled so"}
}

test_every_term_must_rule_out_the_others if {
	loose := {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}
	every pod in [object.remove(_pod, ["affinity"]), object.union(_pod, _affinity([_term, loose]))] {
		_found(pod, _hardware) == {"sft is placed on h100, and its node affinity does not rule out other hardware"}
	}
}

test_the_runtime_class if {
	pod := object.remove(_pod, ["runtimeClassName"])
	_found(pod, _hardware) == {"sft is placed on h100, and its pods lack the RuntimeClass kata"}
}

_term := {"matchExpressions": [{"key": "model", "operator": "NotIn", "values": ["a100"]}]}

_required := "requiredDuringSchedulingIgnoredDuringExecution"

_affinity(terms) := {"affinity": {"nodeAffinity": {_required: {"nodeSelectorTerms": terms}}}}

_hardware := {"nodeLabels": {"pool": "h100"}, "nodeAffinity": [_term.matchExpressions], "runtimeClass": "kata"}

_pod := object.union({"nodeSelector": {"pool": "h100"}, "runtimeClassName": "kata"}, _affinity([_term]))

_found(pod, hardware) := fixtures.messages("node_selection", fixtures.with_pod(pod), fixtures.hardware_with(hardware))
