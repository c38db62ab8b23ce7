package rules.objects.trait_grants_test

import data.lib.fixtures

test_no_traits if _found(fixtures.job) == set()

test_trait_that_needs_no_grant if _found(fixtures.with_traits(fixtures.job, "rdma")) == set()

test_granted if {
	granted := fixtures.tenant_with({"traits": ["spot-tolerant"]})
	fixtures.findings_given("trait_grants", fixtures.with_traits(fixtures.job, "spot-tolerant"), granted) == set()
}

test_ungranted if _found(fixtures.with_traits(fixtures.job, "rdma,spot-tolerant")) == {{
	"msg": "sft uses the trait spot-tolerant, which nlp has not been granted",
	"help": "remove it, or ask the platform team to add it to traits in tenants/nlp/tenant.yaml",
	"field": "traits",
	"value": "spot-tolerant",
}}

test_unknown if _found(fixtures.with_traits(fixtures.job, "turbo")) == {{
	"msg": "sft lists the trait turbo, which does not exist",
	"help": "each trait is a folder under traits/",
	"field": "traits",
	"value": "turbo",
}}

_found(item) := fixtures.findings("trait_grants", item)
