# METADATA
# title: Kinds are known
# description: >-
#   An object is of a kind in components/kinds.yaml, or one that gpuplane itself renders. Pods inside any other
#   kind would go unchecked.
# custom:
#   fix: >-
#     Use a listed kind, or have the platform team describe this one in `components/kinds.yaml`.
package rules.objects.known_kinds

import data.lib.pods
import data.lib.subject

findings contains {
	"msg": sprintf("%s is a %v of %v, a kind that the gate does not know", [subject.name, input.kind, version]),
	"help": "describe the kind in components/kinds.yaml",
} if {
	not _platform_kinds[input.kind]
	not pods.kind
	version := object.get(input, "apiVersion", "no apiVersion")
}

# ClusterRoles and their bindings are here because the rules on RBAC refuse them with a better reason.
_platform_kinds := {
	"Namespace", "ServiceAccount", "ResourceQuota", "NetworkPolicy", "Role", "RoleBinding",
	"ClusterQueue", "LocalQueue", "ResourceFlavor", "Cohort", "WorkloadPriorityClass",
	"Topology", "AdmissionCheck", "ProvisioningRequestConfig", "HardwareProfile", "ClusterPolicy",
	"Application", "AppProject", "ConfigMap", "ClusterRole", "ClusterRoleBinding", "PrometheusRule",
}
