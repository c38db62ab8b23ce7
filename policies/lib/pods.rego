# METADATA
# description: Every pod template and container of the object, wherever its kind keeps them.
package lib.pods

kind := {"pods": [{"template": []}], "queued": []} if {
	input.kind == "Pod"
} else := data.gpuplane.kinds[input.apiVersion][input.kind]

# A kind may be queued and suspended itself, and keep its pods in another object.
is_workload if kind.pods[0]

is_workload if kind.suspend

templates := [_template(place, found) |
	some place in kind.pods
	some holder in _holders(place)
	is_object(holder)
	found := object.get(holder, place.template, null)
	is_object(found)
]

# The keys that lead to each of them.
template_paths contains array.concat(prefix, place.template) if {
	some place in kind.pods
	some prefix in _prefixes(place)
	is_object(object.get(input, array.concat(prefix, place.template), null))
}

specs := [template.spec | some template in templates; is_object(template.spec)]

# Each container as {"container", "pod", "list"}: with its pod's spec, and the name of the list that holds it.
members := [{"container": container, "pod": pod, "list": list} |
	some pod in specs
	some list in ["containers", "initContainers", "ephemeralContainers"]
	some container in pod[list]
	is_object(container)
]

containers := [member.container | some member in members]

template_labels := [_labels(template) | some template in templates]

# The labels by which Kueue queues the object.
queued_labels := object.get(input, array.concat(kind.queued, ["metadata", "labels"]), {})

# A security setting as it takes effect: the container's, else the pod's, else null.
setting(member, key) := value if {
	value := member.container.securityContext[key]
	value != null
} else := value if {
	value := member.pod.securityContext[key]
} else := null

may_be_root if {
	some member in members
	_may_be_root(setting(member, "runAsUser"), member)
}

added_capabilities contains capability if {
	some container in containers
	some capability in container.securityContext.capabilities.add
}

_labels(holder) := holder.metadata.labels if {
	is_object(holder.metadata.labels)
} else := {}

_may_be_root(0, _)

_may_be_root(null, member) if setting(member, "runAsNonRoot") != true

_template(place, found) := {"metadata": found, "spec": found} if {
	place.inline
} else := found

_holders(place) := object.get(input, place.each, []) if {
	place.each
} else := [input]

_prefixes(place) := [array.concat(place.each, [key]) | some key, _ in _holders(place)] if {
	place.each
} else := [[]]
