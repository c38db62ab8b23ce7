# METADATA
# description: Whose the object is, and what to call it.
package lib.subject

default labels := {}

labels := input.metadata.labels if is_object(input.metadata.labels)

namespace := input.metadata.name if {
	input.kind == "Namespace"
} else := input.metadata.namespace

# Ownership follows from where an object is, never from its labels, which could be forged.
tenant_name := owner if {
	input.kind == "ClusterQueue"
	owner := data.gpuplane.clusterQueues[input.metadata.name]
} else := data.gpuplane.namespaces[namespace]

tenant := data.gpuplane.tenants[tenant_name]

tenant_file := sprintf("tenants/%s/tenant.yaml", [tenant_name])

# The component's name is the same for all its objects in all environments, so one fault reads the same everywhere.
name := component if {
	component := labels["cost/component"]
} else := sprintf("%v %v", [input.kind, object.get(input, ["metadata", "name"], "without a name")])

hardware := data.gpuplane.hardware[labels["gpuplane.dev/hardware"]]

type := data.gpuplane.types[labels["gpuplane.dev/type"]]

# Whether it comes without a pull request. The guard gives this label to all that members send.
is_submitted if labels["gpuplane.dev/submitted"] == "true"

# Whether its author could write any field, and not only a type's parameters.
is_raw if is_submitted

is_raw if type.grant == true

# Whether it is part of the guard, whose namespace no tenant can have.
is_guard if namespace == data.gpuplane.guard.namespace
