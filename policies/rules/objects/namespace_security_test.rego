package rules.objects.namespace_security_test

import data.lib.fixtures

test_enforced if _found(_namespace({"pod-security.kubernetes.io/enforce": "restricted"})) == set()

test_weaker_or_missing if {
	every labels in [{}, {"pod-security.kubernetes.io/enforce": "baseline"}] {
		_found(_namespace(labels)) == {{
			"msg": "Namespace nlp-prod does not enforce the Pod Security level restricted",
			"help": "pod-security.kubernetes.io/enforce must equal podSecurity in tenants/nlp/tenant.yaml",
			"field": "podSecurity",
		}}
	}
}

_namespace(labels) := fixtures.cluster_wide("Namespace", "nlp-prod", {"metadata": {"labels": labels}})

_found(item) := fixtures.findings("namespace_security", item)
