package rules.objects.type_grants_test

import data.lib.fixtures

_raw := object.union(fixtures.job, {"metadata": {"labels": {"gpuplane.dev/type": "manifest"}}})

test_type_that_needs_no_grant if fixtures.findings("type_grants", fixtures.job) == set()

test_no_type if fixtures.findings("type_grants", {"kind": "Namespace", "metadata": {"name": "nlp-prod"}}) == set()

test_granted if fixtures.findings_given("type_grants", _raw, fixtures.tenant_with({"types": ["manifest"]})) == set()

test_ungranted if fixtures.findings("type_grants", _raw) == {{
	"msg": "sft is of the type manifest, which nlp has not been granted",
	"help": "ask the platform team to add it to types in tenants/nlp/tenant.yaml",
	"field": "type",
}}
