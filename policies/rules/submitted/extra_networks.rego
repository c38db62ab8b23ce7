# METADATA
# title: Other networks are granted
# description: >-
#   A submitted pod joins only the networks that the platform declares for its pods. The networks and devices of its
#   hardware's settings need a trait that permits them, as NetworkPolicies do not apply there.
# custom:
#   fix: >-
#     Use the trait `rdma`, or remove the annotation or the device.
package rules.submitted.extra_networks

import data.lib.paths
import data.lib.pods
import data.lib.subject
import data.lib.traits

findings contains {
	"msg": sprintf("%s joins a network that it is not granted, through %s", [subject.name, key]),
	"help": _help,
	"path": paths.to(template, ["metadata", "annotations", key]),
} if {
	some template in pods.templates
	some key, value in template.metadata.annotations
	regex.match(`^(k8s\.v1\.cni\.cncf\.io|v1\.multus-cni\.io|networking\.gke\.io)/`, key)
	declared := {word | some layer in subject.hardware.podAnnotations; some word in _words(layer[key])}
	count(((_words(value) - declared) - _granted) - {"name", "namespace", "interface"}) > 0
}

findings contains {
	"msg": sprintf("%s asks for the network device %s, which it is not granted", [subject.name, device]),
	"help": _help,
	"path": paths.to(container, ["resources"]),
} if {
	not _is_permitted
	some device in subject.hardware.networkDevices
	some container in pods.containers
	some amounts in container.resources
	amounts[device]
}

_help := "remove it, or use a trait that permits networks"

_is_permitted if {
	some permits in traits.permits
	permits.networks == true
}

# The same networks can be written as a list or as JSON, so only their names are compared.
_words(value) := {word | some word in regex.find_n(`[\w.-]+`, sprintf("%v", [value]), -1)}

_granted contains word if {
	_is_permitted
	some word in _words(subject.hardware.settings)
}
