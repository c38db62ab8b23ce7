# METADATA
# description: >-
#   Refuses what is too large for etcd, for a node or for its tenant's guarantee. For a Component the gate does this
#   exactly, with all that its tenant has. Here the sums are lower bounds, so that nothing which it passes is refused.
package gpuplane_guard_sizes

import data.gpuplane_guard_settings as settings
import data.lib.pods
import data.lib.subject
import data.lib.traits

verdicts contains {
	"rule": "too-large",
	"msg": sprintf("%s has a %s of %d KiB, and the limit is %d", [subject.name, input.kind, kib, _most_kib]),
	"help": "keep data in the image or on a volume",
} if {
	kib := ceil((count(base64.encode(json.marshal(json.remove(input, [["metadata", "managedFields"]])))) * 0.75) / 1024)
	kib > _most_kib
}

verdicts contains {
	"rule": "too-large",
	"msg": sprintf("%s has more managedFields than it has fields", [subject.name]),
} if {
	count(json.marshal(input.metadata.managedFields)) > _most_kib * 1024
}

verdicts contains {
	"rule": "pod-too-large",
	"msg": sprintf("a pod of %s needs %s of %s, and one %s node has %s", [
		subject.name, spelled(needs), name,
		_hardware, spelled(has),
	]),
	"help": sprintf("ask for less, or choose other hardware with the label %s", [_label]),
} if {
	some pod in pods.specs
	some container in pod.containers
	some amounts in container.resources
	is_object(amounts)
	some name, _ in amounts
	needs := _of_pod(pod, name)
	has := object.get(settings.hardware[_hardware].node, name, 0)
	needs > has
}

verdicts contains {
	"rule": "wrong-hardware",
	"msg": sprintf("%s has no GPUs and needs %s of %s, and on %s such a pod may have one GPU's share, which is %s", [
		subject.name, spelled(needs), name,
		_hardware, spelled(most),
	]),
	"help": "ask for less, or for a quota of hardware without GPUs",
} if {
	resource := data.gpuplane.hardware[_hardware].resource
	is_string(resource)
	every pod in pods.specs {
		_of_pod(pod, resource) == 0
		not pod.resourceClaims
	}
	some name, most in settings.hardware[_hardware].perGpu
	some pod in pods.specs
	needs := _of_pod(pod, name)
	needs > most
}

verdicts contains {
	"rule": "quota-exceeded",
	"msg": sprintf("%s needs %s of %s on %s, and %s's guarantee is %s", [
		subject.name, spelled(needs), name, _hardware,
		subject.tenant_name, spelled(has),
	]),
	"help": sprintf("ask for less, or for more quota in %s", [subject.tenant_file]),
} if {
	not _borrows
	some name, has in settings.tenants[subject.tenant_name].guarantee[_hardware]
	needs := sum([amount |
		some place in pods.kind.pods
		some holder in _holders(place)
		amount := _count(place, holder) * _of_pod(object.get(holder, place.template, {}).spec, name)
	])
	needs > has
}

verdicts contains {
	"rule": "placement",
	"msg": sprintf("%s is placed on %s, which is not in this cluster", [subject.name, _hardware]),
} if {
	not settings.hardware[_hardware]
}

# In thousandths. Where a request is missing, the limit counts.
requested(container, name) := amount if {
	amount := ceil(units.parse(sprintf("%v", [container.resources.requests[name]])) * 1000)
} else := amount if {
	amount := ceil(units.parse(sprintf("%v", [container.resources.limits[name]])) * 1000)
} else := 0

spelled(amount) := sprintf("%dMi", [amount / 1048576000]) if {
	amount > 0
	amount % 1048576000 == 0
} else := sprintf("%d", [amount / 1000]) if {
	amount % 1000 == 0
} else := sprintf("%dm", [amount])

_label := "gpuplane.dev/hardware"

_hardware := subject.labels[_label] if pods.is_workload

_most_kib := settings.mostRunKib if {
	pods.is_workload
} else := settings.mostPartKib

_borrows if {
	some permits in traits.permits
	permits.borrow == true
}

_of_pod(pod, name) := sum([requested(container, name) | some container in pod.containers])

_holders(place) := object.get(input, place.each, []) if {
	place.each
} else := [input]

# `atMost` limits the last of the numbers.
_count(place, holder) := product(array.concat(array.slice(factors, 0, last), [min([factors[last], most])])) if {
	factors := [object.get(holder, path, 1) | some path in place.count]
	last := count(factors) - 1
	most := object.get(holder, object.get(place, "atMost", ["none"]), factors[last])
} else := 1
