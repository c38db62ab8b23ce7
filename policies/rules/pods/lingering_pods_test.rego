package rules.pods.lingering_pods_test

import data.lib.fixtures

test_a_job_that_waits_for_its_pod if _found(fixtures.job) == set()

test_a_failure_policy_implies_it if {
	job := fixtures.without(["spec", "podReplacementPolicy"])
	_found(object.union(job, {"spec": {"podFailurePolicy": {"rules": []}}})) == set()
}

test_a_job_that_does_not if {
	eager := object.union(fixtures.job, {"spec": {"podReplacementPolicy": "TerminatingOrFailed"}})
	every job in [eager, fixtures.without(["spec", "podReplacementPolicy"])] {
		_found(job) == {_finding("podReplacementPolicy", "it must be Failed")}
	}
}

test_kubeflows_workers if {
	_found(_run("kubeflow.org/v2beta1", "MPIJob", {"runPolicy": {"cleanPodPolicy": "All"}})) == set()
	every policy in [{}, {"cleanPodPolicy": "None"}] {
		_found(_run("kubeflow.org/v2beta1", "MPIJob", {"runPolicy": policy})) == {_finding(
			"cleanPodPolicy",
			"it must be Running or All",
		)}
	}
}

test_rays_cluster if {
	_found(_run("ray.io/v1", "RayJob", {"deletionStrategy": {}})) == {_finding("deletionStrategy", "remove it")}
}

_run(version, kind, spec) := {"apiVersion": version, "kind": kind, "metadata": fixtures.job.metadata, "spec": spec}

_finding(field, help) := {
	"msg": sprintf("sft would keep pods that Kueue no longer counts, through %s", [field]),
	"help": help,
}

_found(item) := fixtures.findings("lingering_pods", item)
