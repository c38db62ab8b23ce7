# METADATA
# title: KServe adds nothing unseen
# description: >-
#   An InferenceService runs as a plain Deployment, which Kueue queues, with no route of its own, and with nothing
#   that has KServe add containers or resources after the gate has checked its pods.
# custom:
#   fix: >-
#     Remove the annotation or field that the finding names.
package rules.objects.inference_services

import data.lib.subject

findings contains {"msg": sprintf("%s %s", [subject.name, problem]), "help": help, "value": value} if {
	input.kind == "InferenceService"
	some [problem, help, value] in _problems
}

_problems contains ["would not run as a plain Deployment", sprintf("annotate it %s: Standard", [_mode]), _mode] if {
	not object.get(input, ["metadata", "annotations", _mode], "") in {"Standard", "RawDeployment"}
}

_problems contains ["would get a public route from KServe", help, _visibility] if {
	not subject.labels[_visibility] == "cluster-local"
	help := sprintf("label it %s: cluster-local", [_visibility])
}

_problems contains [sprintf("has the annotation %s, which the gate cannot check", [key]), "remove it", key] if {
	some annotations in [input.metadata.annotations, object.get(input, ["spec", "predictor", "annotations"], {})]
	some key, _ in annotations
	contains(key, "kserve.io/")
	not key in {_mode, "serving.kserve.io/autoscalerClass"}
}

_problems contains ["has KServe add a container through STORAGE_URI", "use storageUri or init", "STORAGE_URI"] if {
	some container in input.spec.predictor.containers
	some variable in container.env
	variable.name == "STORAGE_URI"
}

_problems contains ["has no CPU limit, and KServe would set one core", "give it a limit", "resources"] if {
	not input.spec.predictor.containers[0].resources.limits.cpu
}

_mode := "serving.kserve.io/deploymentMode"

_visibility := "networking.kserve.io/visibility"
