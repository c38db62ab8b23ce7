# METADATA
# title: Kueue and the gate see every pod
# description: >-
#   A raw or submitted object is run by its kind's own controller, and a Job chooses no selector. A submitted one
#   also has no field that components/kinds.yaml forbids, and no owner that Kueue would queue in its place.
# custom:
#   fix: >-
#     Remove the field that the finding names, or add the one that is missing.
package rules.pods.hidden_pods

import data.lib.pods
import data.lib.subject

findings contains {"msg": sprintf("%s %s", [subject.name, problem]), "help": help, "path": path} if {
	subject.is_raw
	some [problem, help, path] in _problems
}

_problems contains ["names another controller, and would never start", "remove managedBy", path] if {
	some spec in ({array.concat(pods.kind.queued, ["spec"])} | _job_specs)
	some keys in [["managedBy"], ["runPolicy", "managedBy"]]
	path := array.concat(spec, keys)
	object.get(input, path, "") != ""
	not object.get(input, path, "") in _own_controllers
}

_problems contains ["has a selector, which could take over other pods", "remove it: Kubernetes makes one", path] if {
	some spec in _job_specs
	path := array.concat(spec, ["selector"])
	object.get(input, path, null) != null
}

# For a Component, gpuplane refuses these before it can count any pods.
_problems contains [sprintf("has %s, through which it could run unchecked pods", [text]), "remove it", []] if {
	subject.is_submitted
	some path in pods.kind.forbidden
	text := concat(".", path)
	some value in _values_at(path)
	not value in {null, false, 0}
	[text, value] != _default_mode
}

_problems contains [sprintf("lacks %s", [concat(".", path)]), "add it", path] if {
	subject.is_submitted
	some path in pods.kind.required
	object.get(input, path, false) in {null, false}
}

_problems contains [sprintf("does not take its pods from a %s of its own name", [source.kind]), help, path] if {
	subject.is_submitted
	source := pods.kind.podsFrom
	path := source.reference
	not _is_own(object.get(input, path, {}), source.kind)
	help := "submit one of that name with it"
}

# Kueue leaves an object alone if it takes its owner for queued work. See `FindAncestorJobManagedByKueue` in its
# pkg/controller/jobframework/reconciler.go.
_problems contains [sprintf("is controlled by a %v", [owner.kind]), "remove ownerReferences", path] if {
	subject.is_submitted
	some index, owner in input.metadata.ownerReferences
	owner.controller == true
	not [owner.apiVersion, owner.kind] in {["batch/v1", "CronJob"], ["argoproj.io/v1alpha1", "Workflow"]}
	path := ["metadata", "ownerReferences", index]
}

_job_specs contains array.concat(pods.kind.queued, ["spec"]) if input.apiVersion == "batch/v1"

# The Jobs of a JobSet, or of a TrainingRuntime.
_job_specs contains array.slice(path, 0, count(path) - 1) if {
	some path in pods.template_paths
	array.slice(path, count(path) - 3, count(path)) == ["template", "spec", "template"]
}

# The API server fills these in from the kinds' definitions.
_own_controllers := {"trainer.kubeflow.org/trainjob-controller"}

_default_mode := ["spec.submissionMode", "K8sJobMode"]

_is_own(reference, kind) if {
	reference.kind == kind
	reference.name == input.metadata.name
}

_values_at(path) := [object.get(item, array.slice(path, star + 1, count(path)), null) |
	some item in object.get(input, array.slice(path, 0, star), [])
] if {
	some star, step in path
	step == "*"
} else := [object.get(input, path, null)]
