package rules.submitted.spreading_test

import data.lib.fixtures

test_what_gpuplane_renders if {
	every pod in [
		{"nodeSelector": {"pool": "h100", "zone": "a", "kubernetes.io/arch": "amd64"}},
		_anti({"topologyKey": "kubernetes.io/os"}),
		{"topologySpreadConstraints": [_constraint("ScheduleAnyway")]},
	] {
		_found(pod, true) == set()
	}
}

test_keeping_others_off if {
	every packed in [true, false] {
		pod := _anti({"topologyKey": "kubernetes.io/os", "namespaceSelector": {}})
		_found(pod, packed) == {"sft could keep other tenants' pods off its nodes, through podAntiAffinity"}
	}
}

test_choosing_nodes if {
	host := {"key": _host, "operator": "In", "values": ["a"]}
	field := {"key": "metadata.name", "operator": "In", "values": ["a"]}
	apart := {"weight": 1, "podAffinityTerm": {"topologyKey": _host}}
	every case in [
		["nodeSelector", {"nodeSelector": {_host: "a"}}],
		["nodeAffinity", _nodes({_required: {"nodeSelectorTerms": [{"matchExpressions": [host]}]}})],
		["nodeAffinity", _nodes({_required: {"nodeSelectorTerms": [{"matchFields": [field]}]}})],
		["nodeAffinity", _nodes({_preferred: [{"weight": 1, "preference": {"matchExpressions": [host]}}]})],
		["podAffinity", {"affinity": {"podAffinity": {_required: [{"topologyKey": _host}]}}}],
		["podAntiAffinity", _anti({"topologyKey": _host})],
		["podAntiAffinity", {"affinity": {"podAntiAffinity": {_preferred: [apart]}}}],
		["topologySpreadConstraints", {"topologySpreadConstraints": [_constraint("DoNotSchedule")]}],
	] {
		_found(case[1], true) == {sprintf("sft chooses among its hardware's nodes, through %s", [case[0]])}
		_found(case[1], false) == set()
	}
}

_host := "kubernetes.io/hostname"

_required := "requiredDuringSchedulingIgnoredDuringExecution"

_preferred := "preferredDuringSchedulingIgnoredDuringExecution"

_nodes(affinity) := {"affinity": {"nodeAffinity": affinity}}

_anti(term) := {"affinity": {"podAntiAffinity": {_required: [term]}}}

_constraint(mode) := {"maxSkew": 1, "topologyKey": _host, "whenUnsatisfiable": mode}

_found(pod, packed) := fixtures.messages(
	"spreading",
	fixtures.submitted(fixtures.with_pod(pod)),
	fixtures.hardware_with({"packed": packed, "nodeLabels": {"pool": "h100"}, "storageLabels": ["zone"]}),
)
