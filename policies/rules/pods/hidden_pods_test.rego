package rules.pods.hidden_pods_test

import data.lib.fixtures

test_a_plain_job if _found({}, {}) == set()

test_another_controller if {
	_found({"spec": {"managedBy": "example.com/other"}}, {}) == {"sft names another controller, and would never start"}
}

test_a_selector if {
	job := {"spec": {"manualSelector": true, "selector": {"matchLabels": {"cost/project": "nlp"}}}}
	_found(job, {}) == {"sft has a selector, which could take over other pods"}
}

test_the_jobs_of_a_set if {
	kind := {"pods": [{"each": ["spec", "jobs"], "template": ["template", "spec", "template"]}]}
	_found(_set_of({}), kind) == set()
	_found(_set_of({"managedBy": "example.com/other"}), kind) == {"sft names another controller, and would never start"}
	_found(_set_of({"selector": {}}), kind) == {"sft has a selector, which could take over other pods"}
}

test_forbidden_fields if {
	kind := {"forbidden": [["spec", "parallelism"], ["spec", "template", "spec", "containers", "*", "tty"]]}
	_found({"spec": {"parallelism": 0}}, kind) == set()
	_found({"spec": {"parallelism": 2}}, kind) == {"sft has spec.parallelism, through which it could run unchecked pods"}
	count(_found(fixtures.with_container({"tty": true}), kind)) == 1
}

test_required_fields if {
	_found({}, {"required": [["spec", "activeDeadlineSeconds"]]}) == {"sft lacks spec.activeDeadlineSeconds"}
}

test_pods_from_another_object if {
	kind := {"podsFrom": {"kind": "Runtime", "reference": ["spec", "runtimeRef"]}}
	_found({"spec": {"runtimeRef": {"kind": "Runtime", "name": "sft-ab12cd"}}}, kind) == set()
	every reference in [{}, {"kind": "ClusterRuntime", "name": "sft-ab12cd"}, {"kind": "Runtime", "name": "other"}] {
		_found({"spec": {"runtimeRef": reference}}, kind) == {"sft does not take its pods from a Runtime of its own name"}
	}
}

test_owners if {
	_found(_owned("batch/v1", "CronJob"), {}) == set()
	_found(_owned("jobset.x-k8s.io/v1alpha2", "JobSet"), {}) == {"sft is controlled by a JobSet"}
}

_set_of(fields) := {"spec": {"jobs": [{"template": {"spec": object.union(fixtures.job.spec, fields)}}]}}

_owned(version, kind) := {"metadata": {"ownerReferences": [{
	"apiVersion": version, "kind": kind,
	"name": "other", "uid": "1", "controller": true,
}]}}

_found(fields, kind) := fixtures.messages(
	"hidden_pods",
	fixtures.submitted(object.union(fixtures.job, fields)),
	{"kinds": {"batch/v1": {"Job": kind}}},
)
