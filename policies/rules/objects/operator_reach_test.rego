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
	every change in [
		{"type": "redis"},
		{"metadata": {"serverAddress": "http://other"}},
		{"metadata": {"serverAddress": "http://other"}, "authenticationRef": _reader},
		{"authenticationRef": {}},
		{"authenticationRef": {"name": "reader"}},
		{"authenticationRef": object.union(_reader, {"name": "other"})},
	] {
		_found("ScaledObject", {"triggers": [object.union(_prometheus, change)]}) == {{
			"msg": "the ScaledObject of sft has a trigger that KEDA would follow beyond the platform",
			"help": "triggers are cpu, memory, cron, or prometheus with the url of the add-on prometheus-operator",
		}}
	}
}

test_own_queries if {
	every query in [
		`sum(waiting{namespace="nlp-prod",cost_component="sft"})`,
		`sum(avg_over_time(DCGM_FI_DEV_GPU_UTIL{exported_namespace="nlp-prod",exported_pod=~"a-[a-z]{5}"}[2m])) / 2`,
		`histogram_quantile(0.95, sum by (le) (rate(vllm:time_bucket{namespace="nlp-prod"}[2m]))) >= 0`,
	] {
		_found_with_token({"query": query, "authModes": "bearer"}) == set()
	}
}

test_other_queries if {
	own := `up{namespace="nlp-prod"}`
	every metadata in [
		{},
		{"query": "sum(up)"},
		{"query": "sum"},
		{"query": `up{namespace="ads-prod"}`},
		{"query": `up{namespace=~"nlp-prod|.*"}`},
		{"query": `up{other_namespace="nlp-prod"}`},
		{"query": concat(" ", [own, "or up"])},
		{"query": concat(" ", [own, "/ rate"])},
		{"query": concat("\n", [own, "/ up"])},
		{"query": own, "queryParameters": "query=up"},
		{"query": own, "unsafeSsl": "true"},
	] {
		_found_with_token(metadata) == {{
			"msg": "the ScaledObject of sft would use the platform's credentials for a query of its own",
			"help": "use the trait autoscale, whose queries read only the tenant's namespace",
		}}
	}
}

_found_with_token(metadata) := _found("ScaledObject", {"triggers": [trigger]}) if {
	trigger := object.union(_prometheus, {"authenticationRef": _reader, "metadata": metadata})
}

_reader := {"kind": "ClusterTriggerAuthentication", "name": "reader"}

_prometheus := {"type": "prometheus", "metadata": {"serverAddress": "http://prometheus"}}

_found(kind, spec) := fixtures.findings_given(
	"operator_reach",
	object.union(fixtures.service(spec), {"kind": kind}),
	{"addons": [{"prometheus-operator": {"url": "http://prometheus"}, "keda": {"authentication": {"name": "reader"}}}]},
)
