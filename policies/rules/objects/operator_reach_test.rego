package rules.objects.operator_reach_test

import data.lib.fixtures

test_own_pods if _found("PodMonitor", {"podMetricsEndpoints": [{"port": "http", "honorLabels": false}]}) == set()

test_other_targets if {
	every field, spec in {
		"namespaceSelector": {"namespaceSelector": {"any": true}},
		"relabelings": {"podMetricsEndpoints": [{"relabelings": [{"targetLabel": "namespace"}]}]},
	} {
		_found("PodMonitor", spec) == {{
			"msg": sprintf("the PodMonitor of sft has %s, with which it could reach or pass for others", [field]),
			"help": "remove it",
		}}
	}
}

test_own_triggers if _found("ScaledObject", {"triggers": [{"type": "cron"}, _prometheus]}) == set()

test_other_triggers if {
	every change in [{"type": "redis"}, {"metadata": {"serverAddress": "http://other"}}, {"authenticationRef": {}}] {
		_found("ScaledObject", {"triggers": [object.union(_prometheus, change)]}) == {{
			"msg": "the ScaledObject of sft has a trigger that KEDA would follow beyond the platform",
			"help": "triggers are cpu, memory, cron, or prometheus with the url of the add-on prometheus-operator",
		}}
	}
}

_prometheus := {"type": "prometheus", "metadata": {"serverAddress": "http://prometheus"}}

_found(kind, spec) := fixtures.findings_given(
	"operator_reach",
	object.union(fixtures.service(spec), {"kind": kind}),
	{"addons": [{"prometheus-operator": {"url": "http://prometheus"}}]},
)
