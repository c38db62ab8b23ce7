package rules.pods.grace_too_long_test

import data.lib.fixtures

test_the_limit_itself if _found(fixtures.with_pod({"terminationGracePeriodSeconds": 900})) == set()

test_a_second_more if _found(fixtures.with_pod({"terminationGracePeriodSeconds": 901})) == {_finding("15m1s")}

test_a_probes_own_period if {
	probe := {"tcpSocket": {"port": 80}, "terminationGracePeriodSeconds": 90000}
	_found(fixtures.with_container({"livenessProbe": probe})) == {_finding("1d1h")}
}

test_the_default_of_kubernetes if {
	found := fixtures.messages("grace_too_long", fixtures.job, {"maxGracePeriod": 29})
	found == {"sft may take 30s to shut down, and the platform allows 29s"}
}

_finding(text) := {
	"msg": sprintf("sft may take %s to shut down, and the platform allows 15m", [text]),
	"help": "set a shorter grace period, or ask the platform team for a higher maxGracePeriod",
	"field": "gracePeriod",
}

_found(item) := fixtures.findings("grace_too_long", item)
