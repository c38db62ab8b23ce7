# METADATA
# title: Objects stay in tenants' namespaces
# description: >-
#   Every object is in a tenant's namespace, but for Kueue's cluster-wide objects, the admission policies on
#   members, the guard, and the configuration of Argo CD, Kueue, the GPU Operator, Prometheus and Grafana.
# custom:
#   fix: >-
#     Leave `metadata.namespace` out, and use only kinds that live in a namespace.
package rules.objects.namespaces

import data.lib.subject

findings contains {
	"msg": _message,
	"help": "gpuplane puts each object into its tenant's namespace; nothing else may set one",
	"path": ["metadata", "namespace"],
} if {
	not subject.tenant_name
	not input.kind in _cluster_wide
	not subject.is_guard
	not _configures_argocd
	not _configures_operator
}

# The last three are judged by the rules on queues and RBAC.
_cluster_wide := {
	"ResourceFlavor", "Cohort", "WorkloadPriorityClass",
	"Topology", "AdmissionCheck", "ProvisioningRequestConfig",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration",
	"ClusterQueue", "ClusterRole", "ClusterRoleBinding",
}

_message := sprintf("%s uses the namespace %v, which belongs to no tenant", [subject.name, subject.namespace]) if {
	subject.namespace
} else := sprintf("%s has no namespace", [subject.name])

_configures_argocd if {
	input.metadata.namespace == data.gpuplane.argocd.namespace
	not subject.labels["cost/project"]
	not subject.labels["cost/component"]
	_argocd_object
}

_configures_operator if {
	not subject.labels["cost/project"]
	not subject.labels["cost/component"]
	[input.kind, input.metadata.name] in {
		["ConfigMap", "kueue-manager-config"],
		["ConfigMap", "gpuplane-device-plugin"],
		["ConfigMap", "gpuplane-mig"],
		["ConfigMap", "gpuplane-dashboard"],
		["ClusterPolicy", "cluster-policy"],
		["ClusterPolicy", "gpu-cluster-policy"],
		["Kueue", "cluster"],
		["PrometheusRule", "gpuplane"],
	}
}

_argocd_object if input.kind in {"Application", "AppProject"}

_argocd_object if {
	input.kind == "ConfigMap"
	input.metadata.name == "argocd-cm"
}
