# METADATA
# title: Operators act only for the tenant
# description: >-
#   Prometheus and KEDA are outside a tenant's NetworkPolicies. A PodMonitor scrapes only pods of its own namespace,
#   under their own labels, and a ScaledObject asks only the platform's Prometheus. It may use the platform's
#   credentials, and no others, for queries about its own namespace.
# custom:
#   fix: >-
#     Remove the selector, relabelling, trigger or credentials that the finding names.
package rules.objects.operator_reach

import data.lib.subject

findings contains {
	"msg": sprintf("the PodMonitor of %s has %s, with which it could reach or pass for others", [subject.name, field]),
	"help": "remove it",
	"path": path,
} if {
	input.kind == "PodMonitor"
	some [field, path] in _monitor_fields
}

findings contains {
	"msg": sprintf("the ScaledObject of %s has a trigger that KEDA would follow beyond the platform", [subject.name]),
	"help": "triggers are cpu, memory, cron, or prometheus with the url of the add-on prometheus-operator",
	"path": ["spec", "triggers", index],
} if {
	input.kind == "ScaledObject"
	some index, trigger in input.spec.triggers
	not _stays_inside(trigger)
}

findings contains {
	"msg": sprintf("the ScaledObject of %s would use the platform's credentials for a query of its own", [subject.name]),
	"help": "use the trait autoscale, whose queries read only the tenant's namespace",
	"path": ["spec", "triggers", index],
} if {
	input.kind == "ScaledObject"
	some index, trigger in input.spec.triggers
	trigger.authenticationRef
	_stays_inside(trigger)
	trigger.type == "prometheus"
	not _asks_about_itself(trigger.metadata)
}

_monitor_fields contains [field, ["spec", field]] if {
	some field in ["namespaceSelector", "scrapeClass"]
	input.spec[field]
}

_monitor_fields contains [field, ["spec", "podMetricsEndpoints", index, field]] if {
	some index, endpoint in input.spec.podMetricsEndpoints
	some field in ["relabelings", "metricRelabelings", "honorLabels", "proxyUrl", "oauth2"]
	endpoint[field]
}

_stays_inside(trigger) if trigger.type in {"cpu", "memory", "cron"}

_stays_inside(trigger) if {
	trigger.type == "prometheus"
	some addons in data.gpuplane.addons
	trigger.metadata.serverAddress == addons["prometheus-operator"].url
	_has_no_other_credentials(trigger, addons)
}

_has_no_other_credentials(trigger, _) if not trigger.authenticationRef

_has_no_other_credentials(trigger, addons) if {
	trigger.authenticationRef == {"kind": "ClusterTriggerAuthentication", "name": addons.keda.authentication.name}
}

# Other settings could add a second query or a header, or skip the check of the server's certificate.
_asks_about_itself(metadata) if {
	object.keys(metadata) - {"serverAddress", "query", "threshold", "authModes"} == set()
	some addons in data.gpuplane.addons
	prefix := object.get(addons, ["prometheus-operator", "gpuLabelPrefix"], "exported_")

	# Outside a selector that starts with the namespace, a word can only be one of these functions.
	selector := sprintf(`[A-Za-z_][\w:]*\{(%s)?namespace="%s"(,\w+=~?"[^"\\]*")*\}`, [prefix, subject.namespace])
	functions := `(sum|sum by \(le\) |rate|avg_over_time|histogram_quantile)\(`
	regex.match(sprintf(`^(%s|%s|\[2m\]|[0-9., /)>=])+$`, [selector, functions]), metadata.query)
}
