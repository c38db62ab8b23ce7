# METADATA
# title: Services stay inside the cluster
# description: >-
#   A Service is of type ClusterIP and claims no external address.
# custom:
#   fix: >-
#     Use ClusterIP. Reach it by port-forward, or through the trait `expose` or `allow-from`.
package rules.objects.service_types

import data.lib.subject

findings contains {
	"msg": sprintf("%s has a Service of type %v, and only ClusterIP is allowed", [subject.name, input.spec.type]),
	"help": "use ClusterIP, and reach it by port-forward or from its own namespace",
	"path": ["spec", "type"],
} if {
	input.kind == "Service"
	not input.spec.type in {"ClusterIP", "", null}
}

findings contains {
	"msg": sprintf("%s has a Service with externalIPs, which can take over others' traffic", [subject.name]),
	"help": "remove externalIPs",
	"path": ["spec", "externalIPs"],
} if {
	input.kind == "Service"
	input.spec.externalIPs[0]
}
