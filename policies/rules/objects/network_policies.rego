# METADATA
# title: The network is closed by default
# description: >-
#   The NetworkPolicy default-deny closes every pod in both directions. Others open only the namespace itself,
#   DNS and the egress that the tenant has been granted.
package rules.objects.network_policies

import data.lib.subject
import data.lib.text

findings contains {
	"msg": "NetworkPolicy default-deny does not deny all traffic of all pods",
	"help": "it needs an empty podSelector, the policyTypes Ingress and Egress, and no rules",
} if {
	input.kind == "NetworkPolicy"
	input.metadata.name == "default-deny"
	not _denies_all
}

findings contains {
	"msg": sprintf("%s lets in traffic from outside its namespace", [subject.name]),
	"help": "each ingress rule needs `from`, with nothing but podSelectors",
} if {
	input.kind == "NetworkPolicy"
	input.metadata.name != "default-deny"
	some rule in input.spec.ingress
	not _local(rule, "from")
}

findings contains {
	"msg": sprintf("%s opens egress that %s has not been granted", [subject.name, subject.tenant_name]),
	"help": sprintf("egress in %s grants: %s", [subject.tenant_file, text.listing(subject.tenant.egress)]),
	"field": "egress",
} if {
	input.kind == "NetworkPolicy"
	input.metadata.name != "default-deny"
	some rule in input.spec.egress
	not _granted(rule)
	not _local(rule, "to")
}

_denies_all if {
	input.spec.podSelector == {}
	"Ingress" in input.spec.policyTypes
	"Egress" in input.spec.policyTypes
	not input.spec.ingress[0]
	not input.spec.egress[0]
}

# A rule without peers matches everyone.
_local(rule, direction) if {
	rule[direction][0]
	every peer in rule[direction] {
		object.keys(peer) == {"podSelector"}
		is_object(peer.podSelector)
	}
}

_granted(rule) if {
	rule in data.gpuplane.dns
} else if {
	some name in subject.tenant.egress
	data.gpuplane.egress[name] == rule
}
