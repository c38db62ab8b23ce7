package rules.submitted.external_secrets_test

import data.lib.fixtures

test_its_own_key if _found(_entry({})) == set()

test_keys_of_others if {
	every key in ["vision/prod/token", "nlp/prod/../../vision/prod/token", "nlp/production/token", "nlp/prod/a%2f"] {
		_found(_entry({"remoteRef": {"key": key}})) == _refused
	}
}

test_other_ways_to_read_or_write if {
	every fields in [
		{"dataFrom": [{"find": {"path": "vision"}}]},
		{"secretStoreRef": {"name": "other"}},
		{"target": {"template": {"type": "kubernetes.io/service-account-token"}}},
		{"target": {"name": "huggingface"}},
		_entry({"sourceRef": {"storeRef": {"name": "other"}}}),
	] {
		_found(fields) == _refused
	}
}

_entry(fields) := {"data": [object.union({"secretKey": "A", "remoteRef": {"key": "nlp/prod/wandb/token"}}, fields)]}

_refused := {{
	"msg": "the ExternalSecret of sft could read or write what is not its own",
	"help": "use the trait external-secret",
}}

_spec := {
	"secretStoreRef": {"kind": "ClusterSecretStore", "name": "vault"},
	"target": {"name": "sft-ab12cd.external", "creationPolicy": "Owner"},
}

_found(fields) := fixtures.findings_given(
	"external_secrets",
	object.union(
		fixtures.submitted(fixtures.service(object.union_n([_spec, _entry({}), fields]))),
		{"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret"},
	),
	{"addons": [{"external-secrets": {"store": "vault"}}]},
)
