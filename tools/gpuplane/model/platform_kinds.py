"""The kinds of object that gpuplane renders by itself. A component's kinds are in `components/kinds.yaml`."""

from dataclasses import dataclass

from gpuplane.model.catalogue import Catalogue
from gpuplane.model.objects import KUEUE_GROUP

ADMISSION_GROUP = "admissionregistration.k8s.io"
ADMISSION_POLICY = "ValidatingAdmissionPolicy"
MUTATING_POLICY = "MutatingAdmissionPolicy"
WEBHOOKS = "ValidatingWebhookConfiguration"
LEAST_KUBERNETES = "1.30"
"""The first version of Kubernetes that has admission policies."""
ARGOCD_GROUP = "argoproj.io"
RBAC_GROUP = "rbac.authorization.k8s.io"
CERT_MANAGER_GROUP = "cert-manager.io"


@dataclass(frozen=True)
class PlatformKind:
    group: str
    plural: str
    order: int | None = None
    """`apply` creates lower numbers first, and deletes them last. Kinds without one come after all of these."""
    tracked: bool = True
    """Whether `schemas pull` stores its schema, and `drift` looks for leftover objects of it."""


PLATFORM_KINDS = {
    "Namespace": PlatformKind("", "namespaces", 0),
    "Topology": PlatformKind(KUEUE_GROUP, "topologies", 0),
    "ProvisioningRequestConfig": PlatformKind(KUEUE_GROUP, "provisioningrequestconfigs", 0),
    "WorkloadPriorityClass": PlatformKind(KUEUE_GROUP, "workloadpriorityclasses", 0),
    ADMISSION_POLICY: PlatformKind(ADMISSION_GROUP, "validatingadmissionpolicies", 0),
    f"{ADMISSION_POLICY}Binding": PlatformKind(ADMISSION_GROUP, "validatingadmissionpolicybindings", 1),
    MUTATING_POLICY: PlatformKind(ADMISSION_GROUP, "mutatingadmissionpolicies", 0),
    f"{MUTATING_POLICY}Binding": PlatformKind(ADMISSION_GROUP, "mutatingadmissionpolicybindings", 1),
    "MutatingWebhookConfiguration": PlatformKind(ADMISSION_GROUP, "mutatingwebhookconfigurations", 1),
    WEBHOOKS: PlatformKind(ADMISSION_GROUP, "validatingwebhookconfigurations", 1),
    "ClusterRole": PlatformKind(RBAC_GROUP, "clusterroles", 2),
    "Issuer": PlatformKind(CERT_MANAGER_GROUP, "issuers", 1),
    "Certificate": PlatformKind(CERT_MANAGER_GROUP, "certificates", 2),
    "NetworkPolicy": PlatformKind("networking.k8s.io", "networkpolicies", 1),
    "ResourceQuota": PlatformKind("", "resourcequotas", 1),
    "ServiceAccount": PlatformKind("", "serviceaccounts", 1),
    "Role": PlatformKind(RBAC_GROUP, "roles", 1),
    "ResourceFlavor": PlatformKind(KUEUE_GROUP, "resourceflavors", 1),
    "AdmissionCheck": PlatformKind(KUEUE_GROUP, "admissionchecks", 1),
    "Cohort": PlatformKind(KUEUE_GROUP, "cohorts", 1),
    "RoleBinding": PlatformKind(RBAC_GROUP, "rolebindings", 2),
    "ClusterQueue": PlatformKind(KUEUE_GROUP, "clusterqueues", 2),
    "LocalQueue": PlatformKind(KUEUE_GROUP, "localqueues", 3),
    "Application": PlatformKind(ARGOCD_GROUP, "applications"),
    "AppProject": PlatformKind(ARGOCD_GROUP, "appprojects"),
    "HardwareProfile": PlatformKind("infrastructure.opendatahub.io", "hardwareprofiles"),
    "PrometheusRule": PlatformKind("monitoring.coreos.com", "prometheusrules"),
    # Components render these too, so `kinds.yaml` decides whether they are tracked.
    "ConfigMap": PlatformKind("", "configmaps", tracked=False),
    # Only a few of its fields are rendered, for an administrator to merge into the GPU operator's own object.
    "ClusterPolicy": PlatformKind("nvidia.com", "clusterpolicies", tracked=False),
    # An administrator applies it, in place of Kueue's ConfigMap.
    "Kueue": PlatformKind("kueue.openshift.io", "kueues", tracked=False),
}


def tracked_kinds(catalogue: Catalogue) -> dict[tuple[str, str], str]:
    """Returns the plural of each tracked platform kind and each kind of the catalogue, by kind and group."""
    own = [(name, kind.group, kind.plural) for name, kind in PLATFORM_KINDS.items() if kind.tracked]
    listed = [(kind.kind, kind.group, kind.resource) for kind in catalogue.kinds.values()]
    return {(kind, group): plural for kind, group, plural in sorted(own + listed)}
