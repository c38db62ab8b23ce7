# METADATA
# title: KServe adds nothing unseen
# description: >-
#   An InferenceService runs as a plain Deployment, which Kueue queues, with no route of its own, and with nothing
#   that has KServe add containers or resources after the gate has checked its pods.
# custom:
#   fix: >-
#     Remove the annotation or field that the finding names.
package rules.objects.inference_services

import data.lib.paths
import data.lib.subject

findings contains {"msg": sprintf("%s %s", [subject.name, problem]), "help": help, "path": path} if {
	input.kind == "InferenceService"
	some [problem, help, path] in _problems
}

_problems contains ["would not run as a plain Deployment", sprintf("annotate it %s: Standard", [_mode]), path] if {
	path := ["metadata", "annotations", _mode]
	not object.get(input, path, "") in {"Standard", "RawDeployment"}
}

_problems contains ["would get a public route from KServe", help, ["metadata", "labels", _visibility]] if {
	not subject.labels[_visibility] == "cluster-local"
	help := sprintf("label it %s: cluster-local", [_visibility])
}

_problems contains [sprintf("has the annotation %s, which the gate cannot check", [key]), "remove it", path] if {
	some holder in [["metadata", "annotations"], ["spec", "predictor", "annotations"]]
	some key, _ in object.get(input, holder, {})
	contains(key, "kserve.io/")
	not key in {_mode, "serving.kserve.io/autoscalerClass"}
	path := array.concat(holder, [key])
}

_problems contains ["has KServe add a container through STORAGE_URI", "use storageUri or init", path] if {
	some container in input.spec.predictor.containers
	some variable in container.env
	variable.name == "STORAGE_URI"
	path := paths.to(variable, ["name"])
}

_problems contains ["has no CPU limit, and KServe would set one core", "give it a limit", path] if {
	not input.spec.predictor.containers[0].resources.limits.cpu
	path := ["spec", "predictor", "containers", 0, "resources"]
}

_mode := "serving.kserve.io/deploymentMode"

_visibility := "networking.kserve.io/visibility"
