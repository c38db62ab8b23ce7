package rules.pods.gpu_visibility_test

import data.lib.fixtures
import data.lib.tables

test_with_gpus if _found(fixtures.job) == set()

test_void_without_gpus if _found(_sidecar([_visible("void")])) == set()

test_import_with_a_prefix if {
	_found(fixtures.with_container({"envFrom": [{"prefix": "APP_", "secretRef": {"name": "s"}}]})) == set()
}

test_exposed if {
	every job in [
		fixtures.with_container({"env": [_visible("all")]}),
		fixtures.with_container({"envFrom": [{"secretRef": {"name": "s"}}]}),
		fixtures.with_container({"resources": {"limits": {"nvidia.com/gpu": "0"}}}),
		fixtures.with_labels({"gpuplane.dev/hardware": "cpu"}),
		_sidecar([]),
		_sidecar([_visible("void"), _visible("all")]),
		_sidecar([{"name": "NVIDIA_VISIBLE_DEVICES", "valueFrom": {}}]),
	] {
		_found(job) == {{
			"msg": "sft could see GPUs that it was not given, through NVIDIA_VISIBLE_DEVICES",
			"help": "gpuplane sets that variable: leave it out of envVars, and give any envFrom a prefix",
			"field": "envVars",
		}}
	}
}

test_every_variable_that_picks_gpus if {
	count(tables.gpu_variables) == 7
	every name in tables.gpu_variables {
		_found(fixtures.with_container({"env": [{"name": name, "value": "all"}]})) == {{
			"msg": sprintf("sft could see GPUs that it was not given, through %s", [name]),
			"help": "gpuplane sets that variable: leave it out of envVars, and give any envFrom a prefix",
			"field": "envVars",
		}}
	}
}

test_device_list if {
	every path in ["/var/run/nvidia-container-devices/all", "/run/nvidia-container-devices"] {
		_found(fixtures.with_container({"volumeMounts": [{"mountPath": path}]})) == {{
			"msg": sprintf("sft mounts %s, where the NVIDIA runtime reads which GPUs to expose", [path]),
			"help": "mount it somewhere else",
		}}
	}
}

_visible(value) := {"name": "NVIDIA_VISIBLE_DEVICES", "value": value}

_sidecar(env) := fixtures.with_pod({"initContainers": [{"name": "side", "env": env}]})

_found(item) := fixtures.findings("gpu_visibility", item)

test_any_variable_that_a_secret_could_bring if {
	job := fixtures.with_container({"envFrom": [{"prefix": "AMD_", "secretRef": {"name": "mine"}}]})
	count(fixtures.findings("gpu_visibility", job)) == 1
}

test_void_does_not_stop_another_vendors_runtime if {
	void := [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]
	job := fixtures.with_container({"env": void, "envFrom": [{"secretRef": {"name": "mine"}}]})
	count(fixtures.findings_given("gpu_visibility", job, fixtures.hardware_with({"resource": "amd.com/gpu"}))) == 1
	fixtures.findings_given("gpu_visibility", job, fixtures.hardware_with({"resource": "nvidia.com/mig-1g"})) == set()
}
