# METADATA
# description: Limits what members may change or delete with the rights that `submit` gives.
package gpuplane_guard_changes

import data.gpuplane_guard_sizes as sizes

verdicts contains {"rule": "submit-grants", "msg": sprintf("%s %s", [_title, problem]), "help": help} if {
	some [problem, help] in _problems
}

verdicts contains verdict if {
	input.request.operation == "UPDATE"
	count(json.marshal(_new)) > count(json.marshal(_old))
	found := sizes.verdicts with input as _new
	some verdict in found
	verdict.rule == "too-large"
}

_old := input.request.oldObject

_new := input.request.object

_title := sprintf("%s %s", [input.request.kind.kind, _old.metadata.name])

# The pods of a submitted Job do not have this annotation. They are their Job's to change.
_problems contains ["is not what a member has submitted", "change it in git, or cancel its run"] if {
	not _was_submitted
}

_problems contains [sprintf("cannot have its %s changed", [field]), _anew] if {
	_was_submitted
	input.request.operation == "UPDATE"
	some field in (_changed(_old, _new) - {"metadata", "spec"})
}

_problems contains [sprintf("cannot have spec.%s changed", [field]), object.get(_helps, field, _anew)] if {
	_was_submitted
	input.request.operation == "UPDATE"
	some field in _changed(object.get(_old, "spec", {}), object.get(_new, "spec", {}))
}

_problems contains [sprintf("cannot have its %s changed", [field]), _anew] if {
	_was_submitted
	input.request.operation == "UPDATE"
	some field in (_changed(_old.metadata, _new.metadata) - _free)
}

_problems contains [sprintf("cannot have %s changed", [key]), _anew] if {
	_was_submitted
	input.request.operation == "UPDATE"
	some field in ["labels", "annotations"]
	some key in _changed(object.get(_old.metadata, field, {}), object.get(_new.metadata, field, {}))
	regex.match(`^(cost|gpuplane\.dev|([^/]*\.)?(x-k8s\.io|cni\.cncf\.io|multus-cni\.io|gke\.io))/`, key)
}

_anew := "only its own labels and annotations can change: delete it, and submit another"

_helps := {"suspend": "leave suspend out of your file: the guard sets it, and only Kueue changes it"}

_was_submitted if {
	_old.metadata.labels["gpuplane.dev/submitted"] == "true"
	_old.metadata.annotations["gpuplane.dev/submitted-by"]
}

# A run's parts are given to it once it exists, so that they are deleted with it.
_free contains field if some field in ["labels", "annotations", "managedFields", "generation", "resourceVersion"]

_free contains "ownerReferences" if not _is_queued

_is_queued if _old.kind == "Pod"

_is_queued if data.gpuplane.kinds[_old.apiVersion][_old.kind].suspend

_changed(before, after) := {key |
	some key in (object.keys(before) | object.keys(after))
	object.get(before, key, null) != object.get(after, key, null)
}
