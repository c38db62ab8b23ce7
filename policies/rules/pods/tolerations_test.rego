package rules.pods.tolerations_test

import data.lib.fixtures

test_taint_of_its_hardware if _found(fixtures.job) == set()

test_none if _found(fixtures.without("spec/template/spec/tolerations")) == set()

test_narrower if _found(_tolerating({"key": "nvidia.com/gpu", "value": "a", "effect": "NoSchedule"})) == set()

test_permitted_by_a_trait if _found(fixtures.with_traits(_tolerating(fixtures.spot_taint), "spot-tolerant")) == set()

test_self_granted if _found(_tolerating(fixtures.spot_taint)) == {_finding("node.gpu/spot")}

test_every_effect if _found(_tolerating(object.remove(fixtures.gpu_taint, ["effect"]))) == {_gpu}

test_every_taint if _found(_tolerating({"operator": "Exists"})) == {_finding("every taint")}

test_other_hardware if _found(fixtures.with_labels({"gpuplane.dev/hardware": "cpu"})) == {_gpu}

test_no_hardware if _found(fixtures.without_label("gpuplane.dev/hardware")) == {_gpu}

test_any_value_where_one_is_permitted if {
	taint := object.union(fixtures.gpu_taint, {"operator": "Equal", "value": "a"})
	fixtures.findings_given("tolerations", fixtures.job, {"hardware": {"h100": {"tolerations": [taint]}}}) == {_gpu}
}

_tolerating(toleration) := fixtures.with_pod({"tolerations": [toleration]})

_gpu := _finding("nvidia.com/gpu")

_finding(taint) := {
	"msg": sprintf("sft tolerates %s, which neither its hardware nor its traits permit", [taint]),
	"help": "tolerations come from the hardware's taints, or from a trait that declares them under permits",
	"field": "traits",
}

_found(item) := fixtures.findings("tolerations", item)
