package rules.objects.no_reruns_test

import data.lib.fixtures

test_plain_run if _found(fixtures.job) == set()

test_ttl_of_zero if _found(object.union(fixtures.job, {"spec": {"ttlSecondsAfterFinished": 0}})) == {{
	"msg": "sft sets ttlSecondsAfterFinished, so it would be deleted and then run again",
	"help": "remove it; `stopped: true` retires a finished run",
}}

test_hook if _found(_annotated("hook", "Sync")) == {{
	"msg": "sft is a hook, so every sync would run it again",
	"help": "remove the annotation argocd.argoproj.io/hook",
}}

test_harmless_sync_options if _found(_annotated("sync-options", "Prune=false,Replace=false")) == set()

test_force_and_replace if {
	every options in ["Force=true", "Prune=false, Replace=true", "Force=true,Replace=true"] {
		_found(_annotated("sync-options", options)) == {{
			"msg": "sft is synced with Force or Replace, which deletes it and creates it again",
			"help": "remove them from the annotation argocd.argoproj.io/sync-options",
		}}
	}
}

_annotated(key, value) := object.union(fixtures.job, {"metadata": {"annotations": annotations}}) if {
	annotations := {concat("/", ["argocd.argoproj.io", key]): value}
}

_found(item) := fixtures.findings("no_reruns", item)

test_submitted_work_expires if {
	job := object.union(fixtures.job, {"spec": {"ttlSecondsAfterFinished": 60}})
	fixtures.findings("no_reruns", fixtures.submitted(job)) == set()
}

test_a_submitted_kind_without_a_ttl_may_have_only_the_default if {
	kinds := {"kinds": {"batch/v1": {"Job": {"ttl": false}}}}
	every seconds, findings in {0: 0, 60: 1} {
		job := fixtures.submitted(object.union(fixtures.job, {"spec": {"ttlSecondsAfterFinished": seconds}}))
		count(fixtures.findings_given("no_reruns", job, kinds)) == findings
	}
}
