# METADATA
# title: Submitting is granted
# description: >-
#   Work without a pull request needs `submit` in its environment. It is a run or a part of one, and not of a
#   service's type. It lists the traits that its hardware requires. Its Service is headless, and its NetworkPolicy
#   only lets others in to its own pods.
# custom:
#   fix: >-
#     Ask the platform team to add the environment to `submit` in `tenant.yaml`, or use a pull request.
package rules.submitted.submit_grants

import data.lib.pods
import data.lib.subject
import data.lib.traits

findings contains {"msg": sprintf("%s %s", [subject.name, problem]), "help": help, "path": path} if {
	some [problem, help, path] in _problems
}

_in_git := "add it to git, with a pull request"

_problems contains [sprintf("cannot be submitted to %s", [data.gpuplane.environment.name]), help, []] if {
	subject.tenant.submit != true
	help := sprintf("ask the platform team to add it to submit in %s", [subject.tenant_file])
}

_problems contains [sprintf("has a %v, which cannot be submitted", [input.kind]), _in_git, ["kind"]] if {
	not input.kind in {"Pod", "NetworkPolicy"}
	not pods.kind.submit
}

# A service's type would bring its priority along.
_problems contains ["is of a service's type", _in_git, ["metadata", "labels", "gpuplane.dev/type"]] if {
	subject.type.lifecycle != "run"
	not subject.type.batch
}

_problems contains [sprintf("is on hardware that needs the trait %s", [name]), help, ["metadata"]] if {
	pods.is_workload
	some name in subject.hardware.requiresTraits
	not name in traits.listed
	help := "list it in the annotation gpuplane.dev/traits"
}

# Cluster addresses are few, and all tenants share them.
_problems contains ["has a Service that is not headless", "set clusterIP: None", ["spec"]] if {
	input.kind == "Service"
	not input.spec.clusterIP == "None"
}

_problems contains ["has a NetworkPolicy that does more than let others in to its own pods", _in_git, ["spec"]] if {
	input.kind == "NetworkPolicy"
	not _only_lets_in
}

_only_lets_in if {
	input.spec.podSelector.matchLabels["gpuplane.dev/name"] == subject.labels["gpuplane.dev/name"]
	input.spec.policyTypes == ["Ingress"]
	input.metadata.name != "allow"
}
