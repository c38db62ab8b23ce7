"""Describes what differs between the distributions of Kubernetes, and cannot be left to the Cluster's author."""

from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json, dig

OPENSHIFT = "openshift"
_RED_HAT_KUEUE = "openshift-kueue-operator"
LONGEST_WAIT = 24 * 3600
"""The most seconds for which Red Hat's Kueue can be told to wait for pods."""
_DNS: dict[str, Json] = {
    # Policies see the DNS pods' own port, which is not the Service's.
    OPENSHIFT: {"namespace": "openshift-dns", "ports": [53, 5353]},
    # With Cloud DNS, pods ask the node's cache or else its metadata server. See GKE's how-to/nodelocal-dns-cache.
    "gke": {"cidrs": ["169.254.20.10/32", "169.254.169.254/32"]},
    # LocalDNS has two addresses. See articles/aks/localdns-custom.md in MicrosoftDocs/azure-aks-docs.
    "aks": {"cidrs": ["169.254.10.10/31"]},
}


def dns_target(cluster: Cluster) -> Json:
    """Returns the egress target for a cluster's DNS. Its own `dns.cidrs` add to those of its distribution."""
    known = _DNS.get(cluster.distribution, {})
    cidrs = list(dict.fromkeys([*known.get("cidrs", ()), *cluster.dns.get("cidrs", ())]))
    return (
        {"namespace": "kube-system", "ports": [53]}
        | known
        | cluster.dns
        | ({"cidrs": cidrs} if cidrs else {})
    )


def kueue_namespace(cluster: Cluster) -> str:
    """Returns the namespace of Kueue's controller, and of its ConfigMap."""
    default = _RED_HAT_KUEUE if cluster.distribution == OPENSHIFT else "kueue-system"
    return str(dig(cluster.kueue, ("namespace",), default))


def has_red_hat_kueue(cluster: Cluster) -> bool:
    """Says whether Kueue is installed by Red Hat's operator, which then owns Kueue's ConfigMap."""
    return kueue_namespace(cluster) == _RED_HAT_KUEUE


def namespace_labels(cluster: Cluster) -> dict[str, str]:
    """Returns the labels that a cluster and its distribution need on a tenant's namespace.

    Red Hat's Kueue ignores namespaces without its label. See openshift/kueue-operator's pkg/configmap/configmap.go.
    """
    needed = {"kueue.openshift.io/managed": "true"} if has_red_hat_kueue(cluster) else {}
    return {**needed, **cluster.namespace_labels}


def gpu_operator_namespace(cluster: Cluster) -> str:
    """Returns the GPU Operator's namespace. The defaults are those of NVIDIA's instructions for installing it."""
    default = "nvidia-gpu-operator" if cluster.distribution == OPENSHIFT else "gpu-operator"
    return str(dig(cluster.addons, ("gpu-operator", "namespace"), default))
