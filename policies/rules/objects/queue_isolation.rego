# METADATA
# title: A queue serves one tenant
# description: >-
#   A ClusterQueue is a tenant's and admits from that tenant's namespace alone. A LocalQueue feeds its own
#   tenant's ClusterQueue.
# custom:
#   fix: >-
#     Leave queues to gpuplane, which renders them from `quota` in `tenant.yaml`.
package rules.objects.queue_isolation

import data.lib.subject

findings contains {
	"msg": sprintf("%s belongs to no tenant", [subject.name]),
	"help": "a ClusterQueue is called TENANT-ENVIRONMENT, or what `queues` in its tenant.yaml says",
	"path": ["metadata", "name"],
} if {
	input.kind == "ClusterQueue"
	not subject.tenant_name
}

findings contains {
	"msg": sprintf("%s is not open to the namespace %s alone", [subject.name, namespace]),
	"help": "its namespaceSelector must match kubernetes.io/metadata.name and nothing else",
	"path": ["spec", "namespaceSelector"],
} if {
	input.kind == "ClusterQueue"
	namespace := subject.tenant.namespace
	object.get(input, ["spec", "namespaceSelector"], null) != {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
}

findings contains {
	"msg": sprintf("%s does not feed %s's own ClusterQueue", [subject.name, subject.tenant_name]),
	"help": sprintf("set clusterQueue to %s", [own]),
	"path": ["spec", "clusterQueue"],
} if {
	input.kind == "LocalQueue"
	own := subject.tenant.clusterQueue
	object.get(input, ["spec", "clusterQueue"], null) != own
}
