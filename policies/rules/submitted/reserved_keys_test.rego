package rules.submitted.reserved_keys_test

import data.lib.fixtures

test_keys_that_are_free if {
	_found({"metadata": {
		"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "60", "app.kubernetes.io/instance": "mine"},
		"annotations": {"gpuplane.dev/submitted-by": "ada", "kueue.x-k8s.io/podset-required-topology": "rack"},
	}}) == set()
}

test_reserved_labels if {
	every key, value in {
		"kueue.x-k8s.io/prebuilt-workload-name": "other",
		"kueue.x-k8s.io/pod-group-name": "other",
		"app.kubernetes.io/instance": "prod.main.vision.workloads",
	} {
		_found({"metadata": {"labels": {key: value}}}) == _refused(key)
		_found({"spec": {"template": {"metadata": {"labels": {key: value}}}}}) == _refused(key)
	}
}

test_reserved_annotations if {
	every key in [
		"kueue.x-k8s.io/pod-suspending-parent", "kueue.x-k8s.io/priority-boost",
		"provreq.kueue.x-k8s.io/maxRunDurationSeconds", "argocd.argoproj.io/tracking-id",
	] {
		_found({"metadata": {"annotations": {key: "1"}}}) == _refused(key)
	}
}

test_a_sender_on_its_pods if {
	key := "gpuplane.dev/submitted-by"
	_found({"spec": {"template": {"metadata": {"annotations": {key: "bob"}}}}}) == _refused(key)
}

test_a_pod_that_a_job_would_adopt if {
	key := "batch.kubernetes.io/controller-uid"
	pod := {"apiVersion": "v1", "kind": "Pod", "metadata": fixtures.job.metadata, "spec": fixtures.template.spec}
	adopted := object.union(fixtures.submitted(pod), {"metadata": {"labels": {key: "1"}}})
	fixtures.messages("reserved_keys", adopted, {}) == _refused(key)
}

test_a_finalizer if {
	found := _found({"metadata": {"finalizers": ["example.com/a"]}})
	found == {"sft has a finalizer, which would keep it from being deleted"}
}

test_passing_for_published_work if {
	key := "app.kubernetes.io/managed-by"
	_found({"metadata": {"labels": {key: "gpuplane"}}}) == _refused(key)
	name := {"metadata": {"labels": {"gpuplane.dev/name": "chat"}}}
	every fields in [name, {"spec": {"template": name}}] {
		_found(fields) == {"sft could pass for published work"}
	}
}

_refused(key) := {sprintf("sft has %s, which only the platform may set", [key])}

_found(fields) := fixtures.messages("reserved_keys", object.union(fixtures.submitted(fixtures.job), fields), {})
