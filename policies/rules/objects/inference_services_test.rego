package rules.objects.inference_services_test

import data.lib.fixtures

test_plain if _said(_service) == set()

test_serverless if {
	changed := object.union(_service, {"metadata": {"annotations": {"serving.kserve.io/deploymentMode": "Knative"}}})
	fixtures.findings("inference_services", changed) == {{
		"msg": "sft would not run as a plain Deployment",
		"help": "annotate it serving.kserve.io/deploymentMode: Standard",
	}}
}

test_bare if _said(object.union(fixtures.service({}), {"kind": "InferenceService"})) == {
	["metadata", "annotations", "serving.kserve.io/deploymentMode"],
	["metadata", "labels", "networking.kserve.io/visibility"],
	["spec", "predictor", "containers", 0, "resources"],
}

test_injection if {
	key := "internal.serving.kserve.io/agent"
	_said(_predicting({"annotations": {key: "true"}})) == {["spec", "predictor", "annotations", key]}
	fetching := object.union(_container, {"env": [{"name": "STORAGE_URI", "value": "s3://models"}]})
	_said(_predicting({"containers": [fetching]})) == {["spec", "predictor", "containers", 0, "env", 0, "name"]}
}

_container := {"resources": {"limits": {"cpu": "4"}}}

_service := object.union(fixtures.service({"predictor": {"containers": [_container]}}), {
	"kind": "InferenceService",
	"metadata": {
		"labels": {"networking.kserve.io/visibility": "cluster-local"},
		"annotations": {"serving.kserve.io/deploymentMode": "Standard"},
	},
})

_predicting(fields) := object.union(_service, {"spec": {"predictor": fields}})

_said(item) := {finding.path | some finding in fixtures.whole_findings("inference_services", item, {})}
