package rules.pods.queue_label_test

import data.lib.fixtures

test_own_queue if _found(fixtures.job) == set()

test_queued_below_the_top if _found(fixtures.cron_job) == set()

test_other_queue if _found(fixtures.with_labels({"kueue.x-k8s.io/queue-name": "vision-queue"})) == {_finding}

test_other_queue_on_the_pod if {
	_found(fixtures.with_pod_labels({"kueue.x-k8s.io/queue-name": "vision-queue"})) == {_finding}
}

test_missing if _found(fixtures.without_label("kueue.x-k8s.io/queue-name")) == {_finding}

_finding := {
	"msg": "sft is not in its tenant's queue, nlp-queue",
	"help": "gpuplane sets the label kueue.x-k8s.io/queue-name; nothing else may set or remove it",
}

_found(item) := fixtures.findings("queue_label", item)
