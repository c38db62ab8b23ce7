package rules.objects.inference_services_test

import data.lib.fixtures

test_plain if _said(_service) == set()

test_serverless if {
	changed := object.union(_service, {"metadata": {"annotations": {"serving.kserve.io/deploymentMode": "Knative"}}})
	fixtures.findings("inference_services", changed) == {{
		"msg": "sft would not run as a plain Deployment",
		"help": "annotate it serving.kserve.io/deploymentMode: Standard",
		"value": "serving.kserve.io/deploymentMode",
	}}
}

test_bare if _said(object.union(fixtures.service({}), {"kind": "InferenceService"})) == {
	"serving.kserve.io/deploymentMode",
	"networking.kserve.io/visibility",
	"resources",
}

test_injection if {
	key := "internal.serving.kserve.io/agent"
	_said(object.union(_service, {"spec": {"predictor": {"annotations": {key: "true"}}}})) == {key}
	fetching := object.union(_container, {"env": [{"name": "STORAGE_URI", "value": "s3://models"}]})
	_said(object.union(_service, {"spec": {"predictor": {"containers": [fetching]}}})) == {"STORAGE_URI"}
}

_container := {"resources": {"limits": {"cpu": "4"}}}

_service := object.union(fixtures.service({"predictor": {"containers": [_container]}}), {
	"kind": "InferenceService",
	"metadata": {
		"labels": {"networking.kserve.io/visibility": "cluster-local"},
		"annotations": {"serving.kserve.io/deploymentMode": "Standard"},
	},
})

_said(item) := {finding.value | some finding in fixtures.findings("inference_services", item)}
