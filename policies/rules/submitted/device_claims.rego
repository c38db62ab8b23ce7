# METADATA
# title: Claimed GPUs are counted
# description: >-
#   Submitted pods claim devices only on hardware with a deviceClass, and there only through the claim templates
#   that gpuplane renders, which Kueue counts.
# custom:
#   fix: >-
#     Use `gpuplane run`, which adds the claim template.
package rules.submitted.device_claims

import data.lib.paths
import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s claims devices that are not its hardware's", [subject.name]),
	"help": _help,
	"path": paths.to(pod, ["resourceClaims"]),
} if {
	some pod in pods.specs
	some claim in pod.resourceClaims
	not _is_of_own_class(claim)
}

findings contains {
	"msg": sprintf("%s requests %s, which its hardware gives out only through claims", [subject.name, resource]),
	"help": _help,
	"path": paths.to(container, ["resources"]),
} if {
	is_string(subject.hardware.deviceClass)
	resource := subject.hardware.resource
	some container in pods.containers
	some amounts in container.resources
	amounts[resource]
}

findings contains {
	"msg": sprintf("the claim template of %s is not as gpuplane renders it", [subject.name]),
	"help": _help,
	"path": ["spec"],
} if {
	input.kind == "ResourceClaimTemplate"
	not _is_counted
}

_help := "use gpuplane run, which adds the claim template"

# A template's name ends in a hash of its class, so a pod's reference shows what it gets.
_ending := concat("", ["-", substring(crypto.sha256(subject.hardware.deviceClass), 0, 8)]) if {
	is_string(subject.hardware.deviceClass)
}

_is_of_own_class(claim) if {
	object.keys(claim) == {"name", "resourceClaimTemplateName"}
	endswith(claim.resourceClaimTemplateName, _ending)
}

_is_counted if {
	endswith(input.metadata.name, _ending)
	[request] = input.spec.spec.devices.requests
	object.keys(input.spec.spec.devices) == {"requests"}
	object.keys(request) == {"name", "exactly"}
	object.remove(request.exactly, ["count"]) == {
		"deviceClassName": subject.hardware.deviceClass,
		"allocationMode": "ExactCount",
	}
	object.remove(object.get(input.spec, "metadata", {}), ["creationTimestamp"]) == {}
}
