package rules.objects.namespaces_test

import data.lib.fixtures

test_own_namespace if _found(fixtures.job) == set()

test_shared_object if _found(fixtures.cluster_wide("ResourceFlavor", "h100", {})) == set()

test_admission_policies if {
	every kind in ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"] {
		_found(fixtures.cluster_wide(kind, "member-deletes.prod", {})) == set()
	}
}

test_foreign_namespace if {
	found := _found(object.union(fixtures.job, {"metadata": {"namespace": "kube-system"}}))
	found == {_finding("sft uses the namespace kube-system, which belongs to no tenant")}
}

test_no_namespace if _found(fixtures.without("metadata/namespace")) == {_finding("sft has no namespace")}

test_argocd_objects if {
	every kind in ["Application", "AppProject", "ConfigMap"] {
		_found({"kind": kind, "metadata": {"name": "argocd-cm", "namespace": "argocd"}}) == set()
	}
}

test_other_argocd_settings if {
	found := _found({"kind": "ConfigMap", "metadata": {"name": "rbac", "namespace": "argocd"}})
	found == {_finding("ConfigMap rbac uses the namespace argocd, which belongs to no tenant")}
}

test_tenant_posing_as_argocd if {
	found := _found(fixtures.tenancy("Application", "a", {"metadata": {"namespace": "argocd"}}))
	found == {_finding("Application a uses the namespace argocd, which belongs to no tenant")}
}

test_operator_settings if {
	_found({"kind": "ConfigMap", "metadata": {"name": "kueue-manager-config", "namespace": "kueue-system"}}) == set()
	_found({"kind": "ClusterPolicy", "metadata": {"name": "cluster-policy"}}) == set()
}

test_monitoring if {
	_found({"kind": "PrometheusRule", "metadata": {"name": "gpuplane", "namespace": "monitoring"}}) == set()
	_found({"kind": "ConfigMap", "metadata": {"name": "gpuplane-dashboard", "namespace": "monitoring"}}) == set()
}

test_other_prometheus_rules if {
	found := _found({"kind": "PrometheusRule", "metadata": {"name": "mine", "namespace": "monitoring"}})
	found == {_finding("PrometheusRule mine uses the namespace monitoring, which belongs to no tenant")}
}

test_tenant_posing_as_an_operator if {
	found := _found(fixtures.tenancy("ConfigMap", "gpuplane-mig", {"metadata": {"namespace": "gpu-operator"}}))
	found == {_finding("ConfigMap gpuplane-mig uses the namespace gpu-operator, which belongs to no tenant")}
}

_finding(msg) := {
	"msg": msg,
	"help": "gpuplane puts each object into its tenant's namespace; nothing else may set one",
}

_found(item) := fixtures.findings("namespaces", item)
