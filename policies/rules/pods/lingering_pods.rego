# METADATA
# title: Pods end with their quota
# description: >-
#   A Job replaces a pod only once it has ended, Kubeflow's jobs remove their workers, and a RayJob keeps no
#   cluster. Kueue counts none of the pods that would remain.
# custom:
#   fix: >-
#     Leave the field out of a Component, where gpuplane sets it. Elsewhere, give it the value that the finding names.
package rules.pods.lingering_pods

import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s would keep pods that Kueue no longer counts, through %s", [subject.name, path[count(path) - 1]]),
	"help": help,
	"path": path,
} if {
	subject.tenant_name
	some [path, help] in _problems
}

_group := split(input.apiVersion, "/")[0]

# Kubernetes makes it Failed for a Job with a podFailurePolicy.
_problems contains [array.concat(place, ["podReplacementPolicy"]), "it must be Failed"] if {
	_group in {"batch", "jobset.x-k8s.io", "trainer.kubeflow.org"}
	some path in pods.template_paths
	place := array.slice(path, 0, count(path) - 1)
	job := object.get(input, place, {})
	not job.podFailurePolicy
	not job.podReplacementPolicy == "Failed"
}

_problems contains [path, "it must be Running or All"] if {
	_group == "kubeflow.org"
	path := ["spec", "runPolicy", "cleanPodPolicy"]
	object.get(input, path, "None") == "None"
}

# See `Finished` in Kueue's pkg/controller/jobs/rayjob/rayjob_controller.go.
_problems contains [["spec", field], "remove it"] if {
	input.kind == "RayJob"
	input.spec.deletionStrategy
	field := "deletionStrategy"
}
