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
			"help": "each ingress rule needs `from`, with nothing but podSelectors",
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

_policy(name, spec) := fixtures.tenancy("NetworkPolicy", name, {"spec": object.union(_closed, spec)})

_closed := {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}

_found(item) := fixtures.findings("network_policies", item)
