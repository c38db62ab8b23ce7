# METADATA
# description: Tables from gpuplane's compiler, generated for the rules.
package lib.tables

# The variables by which a container picks its own GPUs.
gpu_variables := {
	"AMD_VISIBLE_DEVICES",
	"AWS_NEURON_VISIBLE_DEVICES",
	"HABANA_VISIBLE_DEVICES",
	"NVIDIA_IMEX_CHANNELS",
	"NVIDIA_MIG_CONFIG_DEVICES",
	"NVIDIA_MIG_MONITOR_DEVICES",
	"NVIDIA_VISIBLE_DEVICES",
}

# The kinds that gpuplane renders by itself.
platform_kinds := {
	"AdmissionCheck",
	"AppProject",
	"Application",
	"Certificate",
	"ClusterPolicy",
	"ClusterQueue",
	"ClusterRole",
	"Cohort",
	"ConfigMap",
	"HardwareProfile",
	"Issuer",
	"Kueue",
	"LocalQueue",
	"MutatingAdmissionPolicy",
	"MutatingAdmissionPolicyBinding",
	"MutatingWebhookConfiguration",
	"Namespace",
	"NetworkPolicy",
	"PrometheusRule",
	"ProvisioningRequestConfig",
	"ResourceFlavor",
	"ResourceQuota",
	"Role",
	"RoleBinding",
	"ServiceAccount",
	"Topology",
	"ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding",
	"ValidatingWebhookConfiguration",
	"WorkloadPriorityClass",
}
