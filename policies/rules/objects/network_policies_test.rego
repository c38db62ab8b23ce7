package rules.objects.network_policies_test

import data.lib.fixtures

test_default_deny if _found(_policy("default-deny", {})) == set()

test_weakened_default_deny if {
	every change in [{"policyTypes": ["Ingress"]}, {"podSelector": {"matchLabels": {"a": "b"}}}, {"egress": [{}]}] {
		_found(_policy("default-deny", change)) == {{
			"msg": "NetworkPolicy default-deny does not deny all traffic of all pods",
			"help": "it needs an empty podSelector, the policyTypes Ingress and Egress, and no rules",
		}}
	}
}

test_granted if _found(_policy("allow", {
	"ingress": [{"from": [{"podSelector": {}}]}],
	"egress": [{"to": [{"podSelector": {}}]}, fixtures.dns, fixtures.context.egress.mlflow],
})) == set()

test_open_ingress if {
	every rule in [{}, {"from": []}, {"from": [{"podSelector": {}, "namespaceSelector": {}}]}] {
		_found(_policy("allow", {"ingress": [rule]})) == {{
			"msg": "NetworkPolicy allow lets in traffic from outside its namespace",
			"help": "each ingress rule needs `from`, with podSelectors or what a definition permits",
		}}
	}
}

test_ungranted_egress if {
	every rule in [{}, fixtures.context.egress.store, object.remove(fixtures.context.egress.mlflow, ["ports"])] {
		_found(_policy("allow", {"egress": [rule]})) == {{
			"msg": "NetworkPolicy allow opens egress that nlp has not been granted",
			"help": "egress in tenants/nlp/tenant.yaml grants: mlflow",
			"field": "egress",
		}}
	}
}

test_open_network if {
	eased := fixtures.tenant_with({"openNetwork": ["egress"]})
	fixtures.findings_given("network_policies", _policy("allow", {"egress": [{}]}), eased) == set()
	count(fixtures.findings_given("network_policies", _policy("allow", {"ingress": [{}]}), eased)) == 1
	count(fixtures.findings_given("network_policies", _policy("sft.out", {"egress": [{}]}), eased)) == 1
}

test_permitted_ingress if {
	_refusals("expose", _from("gateways"), {}) == 0
	_refusals("allow-from", _from("ads-prod"), {}) == 0
}

test_type_permits_ingress if {
	types := {"types": {"training-job": {"permits": {"ingress": {"addons": ["gateway-api"]}}}}}
	_refusals("", _from("gateways"), types) == 0
	_refusals("", _from("gateways"), {}) == 1
}

test_ingress_beyond_the_permit if {
	_refusals("expose", _from("ads-prod"), {}) == 1
	_refusals("allow-from", _from("gateways"), {}) == 1
	every change in [{"ports": []}, {"ports": [{"protocol": "TCP"}]}, {"from": [{"namespaceSelector": {}}]}] {
		_refusals("expose", object.union(_from("gateways"), change), {}) == 1
	}
}

test_permit_covers_only_the_components_pods if {
	wide := json.remove(_opening("expose", _from("gateways")), ["spec/podSelector/matchLabels"])
	count(fixtures.findings_given("network_policies", wide, _permits)) == 1
}

test_way_out_to_a_callee if {
	peer := object.union(_from("ads-prod").from[0], {"podSelector": {"matchLabels": {"gpuplane.dev/name": "rank"}}})
	rule := {"to": [peer], "ports": [{"port": 80}]}
	_egress_findings("rank.callers.ads-prod", rule) == 0
	_egress_findings("allow", rule) == 1
	_egress_findings("rank.callers.ads-prod", {"to": [peer]}) == 1
	_egress_findings("rank.callers.ads-prod", object.union(rule, {"to": _from("ads-prod").from})) == 1
}

_permits := {
	"addons": [{"gateway-api": {"namespace": "gateways"}}],
	"namespaces": {"ads-prod": "ads"},
	"traits": {
		"expose": {"permits": {"ingress": {"addons": ["gateway-api"]}}},
		"allow-from": {"permits": {"ingress": {"tenantsIn": "tenants"}}},
	},
}

_from(namespace) := {
	"from": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}],
	"ports": [{"port": 80}],
}

_opening(trait, rule) := fixtures.with_traits(
	object.union(_policy("sft-ab12cd.in", {"ingress": [rule]}), {
		"metadata": {"labels": fixtures.component_labels},
		"spec": {"podSelector": {"matchLabels": {"gpuplane.dev/name": "sft-ab12cd"}}},
	}),
	trait,
)

_refusals(trait, rule, changes) := count(found) if {
	found := fixtures.findings_given("network_policies", _opening(trait, rule), object.union(_permits, changes))
}

_egress_findings(name, rule) := count(fixtures.findings_given(
	"network_policies",
	_policy(name, {"egress": [rule]}),
	_permits,
))

_policy(name, spec) := fixtures.tenancy("NetworkPolicy", name, {"spec": object.union(_closed, spec)})

_closed := {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}

_found(item) := fixtures.findings("network_policies", item)
