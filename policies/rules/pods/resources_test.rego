package rules.pods.resources_test

import data.lib.fixtures

test_without_a_cpu_limit if _found(fixtures.job) == set()

test_ephemeral_container if _found(fixtures.with_pod({"ephemeralContainers": [{"name": "debug"}]})) == set()

test_none if {
	found := _found(fixtures.with_pod({"initContainers": [{"name": "init"}]}))
	found == {_finding("init lacks limits.memory, requests.cpu, requests.memory")}
}

test_gpus_without_a_limit if {
	resources := {"requests": {"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "1"}, "limits": {"memory": "1Gi"}}
	found := _found(fixtures.with_pod({"containers": [{"name": "main", "resources": resources}]}))
	found == {_finding("main lacks limits.nvidia.com/gpu")}
}

_finding(lack) := {
	"msg": sprintf("sft's container %s", [lack]),
	"help": "give the container resources, in the type, trait or raw object that adds it, or Kueue cannot count it",
}

_found(item) := fixtures.findings("resources", item)
