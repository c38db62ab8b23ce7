# METADATA
# title: The network is closed by default
# description: >-
#   The NetworkPolicy default-deny closes every pod in both directions. Others open only the namespace itself,
#   DNS and the egress that the tenant has been granted. A component's own may also open listed ports of its pods
#   to the add-ons and tenants that its type or traits permit, and those tenants' egress to those ports.
#   A tenant's openNetwork lifts this for the directions that it lists.
# custom:
#   fix: >-
#     Ask for the target under `egress` in `tenant.yaml`, or let callers in with a trait.
package rules.objects.network_policies

import data.lib.subject
import data.lib.text
import data.lib.traits

findings contains {
	"msg": "NetworkPolicy default-deny does not deny all traffic of all pods",
	"help": "it needs an empty podSelector, the policyTypes Ingress and Egress, and no rules",
	"path": ["spec"],
} if {
	input.kind == "NetworkPolicy"
	input.metadata.name == "default-deny"
	not _denies_all
}

findings contains {
	"msg": sprintf("%s lets in traffic from outside its namespace", [subject.name]),
	"help": "each ingress rule needs `from`, with podSelectors or what a definition permits",
	"path": ["spec", "ingress", index],
} if {
	input.kind == "NetworkPolicy"
	input.metadata.name != "default-deny"
	not _left_open("ingress")
	some index, rule in input.spec.ingress
	not _local(rule, "from")
	not _permitted(rule)
}

findings contains {
	"msg": sprintf("%s opens egress that %s has not been granted", [subject.name, subject.tenant_name]),
	"help": sprintf("egress in %s grants: %s", [subject.tenant_file, text.listing(subject.tenant.egress)]),
	"field": "egress",
	"path": ["spec", "egress", index],
} if {
	input.kind == "NetworkPolicy"
	input.metadata.name != "default-deny"
	not _left_open("egress")
	some index, rule in input.spec.egress
	not _granted(rule)
	not _local(rule, "to")
	not _to_callee(rule)
}

_denies_all if {
	input.spec.podSelector == {}
	"Ingress" in input.spec.policyTypes
	"Egress" in input.spec.policyTypes
	not input.spec.ingress[0]
	not input.spec.egress[0]
}

# Only the platform's own policy, so that no component comes to depend on it.
_left_open(direction) if {
	input.metadata.name == "allow"
	direction in subject.tenant.openNetwork
}

# A rule without peers matches everyone.
_local(rule, direction) if {
	rule[direction][0]
	every peer in rule[direction] {
		object.keys(peer) == {"podSelector"}
		is_object(peer.podSelector)
	}
}

_permitted(rule) if {
	input.spec.podSelector.matchLabels["gpuplane.dev/name"] == subject.labels["gpuplane.dev/name"]
	_has_ports(rule)
	rule.from[0]
	every peer in rule.from {
		_permits(_namespace(peer))
	}
}

_ingress_permits contains permits.ingress if some permits in traits.permits

_ingress_permits contains subject.type.permits.ingress

_permits(namespace) if {
	some permit in _ingress_permits
	some addons in data.gpuplane.addons
	some name, settings in addons
	name in permit.addons
	settings.namespace == namespace
}

_permits(namespace) if {
	data.gpuplane.namespaces[namespace]
	some permit in _ingress_permits
	permit.tenantsIn
}

# The grant is checked on the callee's side, without which this one lets nothing through.
_to_callee(rule) if {
	[peer] = rule.to
	callee := _namespace(peer)
	data.gpuplane.namespaces[callee]
	component := peer.podSelector.matchLabels["gpuplane.dev/name"]
	[component, _, callee] = split(input.metadata.name, ".")
	_has_ports(rule)
}

_namespace(peer) := peer.namespaceSelector.matchLabels["kubernetes.io/metadata.name"]

_has_ports(rule) if {
	rule.ports[0]
	every entry in rule.ports {
		is_number(entry.port)
		not entry.endPort
	}
}

_granted(rule) if {
	rule in data.gpuplane.dns
} else if {
	some name in subject.tenant.egress
	data.gpuplane.egress[name] == rule
}
