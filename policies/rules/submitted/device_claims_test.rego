package rules.submitted.device_claims_test

import data.lib.fixtures

test_a_claim_of_its_class if _found(_claiming(_name), _dra) == set()

test_other_claims if {
	_found(_claiming("other.1-00000000"), _dra) == {"sft claims devices that are not its hardware's"}
	"sft claims devices that are not its hardware's" in _found(_claiming(_name), {})
}

test_a_request_where_gpus_are_claimed if {
	_found(fixtures.job, _dra) == {"sft requests nvidia.com/gpu, which its hardware gives out only through claims"}
}

test_templates if {
	_found(_template({}), _dra) == set()
	every fields in [{"adminAccess": true}, {"allocationMode": "All"}, {"deviceClassName": "other.example.com"}] {
		_found(_template(fields), _dra) == {"the claim template of sft is not as gpuplane renders it"}
	}
}

_dra := fixtures.hardware_with({"deviceClass": "gpu.example.com"})

_name := sprintf("sft.1-%s", [substring(crypto.sha256("gpu.example.com"), 0, 8)])

_claiming(name) := fixtures.with_pod({
	"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": name}],
	"containers": [object.remove(fixtures.container, ["resources"])],
})

_template(fields) := object.union(fixtures.service({"spec": {"devices": {"requests": [request]}}}), own) if {
	exactly := {"deviceClassName": "gpu.example.com", "allocationMode": "ExactCount", "count": 1}
	request := {"name": "gpus", "exactly": object.union(exactly, fields)}
	own := {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate", "metadata": {"name": _name}}
}

_found(item, changes) := fixtures.messages("device_claims", fixtures.submitted(item), changes)
