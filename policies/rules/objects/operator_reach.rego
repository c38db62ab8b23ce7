# METADATA
# title: Operators act only for the tenant
# description: >-
#   Prometheus and KEDA are outside a tenant's NetworkPolicies. A PodMonitor scrapes only pods of its own namespace,
#   under their own labels, and a ScaledObject asks only the platform's Prometheus, without credentials.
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
	not trigger.authenticationRef
	some addons in data.gpuplane.addons
	trigger.metadata.serverAddress == addons["prometheus-operator"].url
}
