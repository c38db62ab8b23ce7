"""Says for which autoscaled pools Kueue asks for nodes in a ProvisioningRequest, before it starts the pods."""

from gpuplane.model.platform import Cluster, Hardware

ADDON = "cluster-autoscaler"
_DEFAULT_CLASS = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"


def provisioning_class(hardware: Hardware, cluster: Cluster) -> str | None:
    """Returns the class of a pool's ProvisioningRequests, or None if its pods just wait for the autoscaler."""
    if hardware.autoscale is None:
        return None
    default = _DEFAULT_CLASS if ADDON in cluster.addons or hardware.autoscale else "none"
    name: str = hardware.autoscale.get("provisioningClass", default)
    return None if name == "none" else name
