"""Describes what differs between the distributions of Kubernetes, and cannot be left to the Cluster's author."""

from gpuplane.model.platform import Cluster
from gpuplane.model.values import dig

OPENSHIFT = "openshift"
_RED_HAT_KUEUE = "openshift-kueue-operator"


def kueue_namespace(cluster: Cluster) -> str:
    """Returns the namespace of Kueue's controller, and of its ConfigMap."""
    default = _RED_HAT_KUEUE if cluster.distribution == OPENSHIFT else "kueue-system"
    return str(dig(cluster.kueue, ("namespace",), default))


def has_red_hat_kueue(cluster: Cluster) -> bool:
    """Says whether Kueue is installed by Red Hat's operator, which then owns Kueue's ConfigMap."""
    return kueue_namespace(cluster) == _RED_HAT_KUEUE


def namespace_labels(cluster: Cluster) -> dict[str, str]:
    """Returns the labels that the distribution needs on a tenant's namespace.

    Red Hat's Kueue ignores namespaces without this one. See openshift/kueue-operator's pkg/configmap/configmap.go.
    """
    return {"kueue.openshift.io/managed": "true"} if has_red_hat_kueue(cluster) else {}


def gpu_operator_namespace(cluster: Cluster) -> str:
    """Returns the GPU Operator's namespace. The defaults are those of NVIDIA's instructions for installing it."""
    default = "nvidia-gpu-operator" if cluster.distribution == OPENSHIFT else "gpu-operator"
    return str(dig(cluster.addons, ("gpu-operator", "namespace"), default))
