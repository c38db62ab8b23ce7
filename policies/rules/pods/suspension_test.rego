package rules.pods.suspension_test

import data.lib.fixtures

test_suspended if _found(fixtures.job) == set()

test_suspended_below_the_top if _found(fixtures.cron_job) == set()

test_kind_without_suspension if {
	_found(object.union(fixtures.without("spec/suspend"), {"apiVersion": "apps/v1", "kind": "Deployment"})) == set()
}

test_running_or_unset if {
	every job in [object.union(fixtures.job, {"spec": {"suspend": false}}), fixtures.without("spec/suspend")] {
		_found(job) == {{
			"msg": "sft is not suspended, so it would start before Kueue admits it",
			"help": "spec.suspend must be true",
		}}
	}
}

_found(item) := fixtures.findings("suspension", item)
