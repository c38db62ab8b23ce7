package rules.objects.claim_sources_test

import data.lib.fixtures

test_new_storage if _found({"dataSourceRef": {"name": "own"}}) == set()

test_what_reaches_existing_data if {
	every text, spec in {
		"volumeName": {"volumeName": "theirs"},
		"selector": {"selector": {}},
		"dataSourceRef.namespace": {"dataSourceRef": {"namespace": "vision-prod"}},
	} {
		_found(spec) == {{
			"msg": sprintf("sft has a claim with %s, which could reach the data of others", [text]),
			"help": "remove it, or use a volume with existingClaim",
		}}
	}
}

_found(spec) := fixtures.findings("claim_sources", object.union(fixtures.service(spec), {
	"kind": "PersistentVolumeClaim",
	"metadata": {"labels": {"gpuplane.dev/type": "manifest"}},
}))
