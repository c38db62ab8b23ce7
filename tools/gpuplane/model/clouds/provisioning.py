"""Describes how an autoscaled pool gets its nodes: from a ProvisioningRequest, or while its pods wait."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpuplane.model.clouds.distributions import has_red_hat_kueue
from gpuplane.model.platform import Cluster, Hardware
from gpuplane.model.pods import PodSet, container_requests, containers
from gpuplane.model.quantities import seconds
from gpuplane.model.values import Json

ADDON = "cluster-autoscaler"
_DEFAULT_CLASS = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
GKE_QUEUED = "queued-provisioning.gke.io"
"""GKE refuses a request of this class with two pod sets. See its page how-to/provisioningrequest."""
_QUEUED_TAINT = {"key": "cloud.google.com/gke-queued", "operator": "Exists", "effect": "NoSchedule"}
BOOT_TIME = 15 * 60
"""The seconds that a new node may take. It is the default of the cluster autoscaler's `--max-node-provision-time`."""
_SCHEDULING_FIELDS = ("resources", "nodeSelector", "tolerations", "affinity", "resourceClaims")


def provisioning_class(hardware: Hardware, cluster: Cluster) -> str | None:
    """Returns the class of a pool's ProvisioningRequests, or None if its pods just wait for the autoscaler."""
    if hardware.autoscale is None:
        return None
    default = _DEFAULT_CLASS if ADDON in cluster.addons or hardware.autoscale else "none"
    name: str = hardware.autoscale.get("provisioningClass", default)
    return None if name == "none" else name


def with_boot_times(cluster: Cluster, hardware: Mapping[str, Hardware]) -> Cluster:
    """Adds the time for a node to boot, where pods are admitted before their node exists.

    Kueue's clock runs meanwhile, so its default timeout is that much longer. Red Hat's Kueue keeps its own, which not
    all of its versions let anyone change.
    """
    pools = (hardware[name] for name in cluster.nodes)
    names = [
        pool.name for pool in pools if pool.autoscale is not None and not provisioning_class(pool, cluster)
    ]
    if names and not has_red_hat_kueue(cluster):
        timeout = f"{(seconds(cluster.pods_ready_timeout) + BOOT_TIME) // 60}m"
        cluster = replace(cluster, kueue={"podsReadyTimeout": timeout} | (cluster.kueue or {}))
    return replace(cluster, boot_times=dict.fromkeys(names, BOOT_TIME))


def request_settings(hardware: Hardware, class_name: str) -> Json:
    """Returns the spec of a pool's ProvisioningRequestConfig."""
    spec: Json = {"provisioningClassName": class_name}
    if parameters := (hardware.autoscale or {}).get("parameters"):
        spec["parameters"] = parameters
    if class_name == GKE_QUEUED:
        spec["podSetMergePolicy"] = "IdenticalWorkloadSchedulingRequirements"
        if resource := _managed_resource(hardware):
            spec["managedResources"] = [resource]
    return spec


def provisioned_tolerations(hardware: Hardware, cluster: Cluster) -> list[Json]:
    """Returns the tolerations that all pods need on nodes from a ProvisioningRequest.

    Kueue marks only the first pod set of a request as its consumer. The others must get onto its nodes too.
    """
    return [dict(_QUEUED_TAINT)] if provisioning_class(hardware, cluster) == GKE_QUEUED else []


def requested_pod_sets(pod_sets: Sequence[PodSet], hardware: Hardware) -> list[list[PodSet]]:
    """Returns the pod sets that Kueue asks GKE for, grouped as it merges them.

    This imitates `mergePodSets` in Kueue's pkg/controller/admissionchecks/provisioning/controller.go.
    """
    resource = _managed_resource(hardware)
    groups: list[list[PodSet]] = []
    for pods in pod_sets:
        asked = (name for part in containers(pods.template["spec"]) for name in container_requests(part))
        if pods.count and (resource is None or resource in asked):
            same = next((group for group in groups if _needs(group[0]) == _needs(pods)), None)
            if same is None:
                groups.append(same := [])
            same.append(pods)
    return groups


def _managed_resource(hardware: Hardware) -> str | None:
    """Returns what a pod must ask for to be in the request. A DRA claim is no such request, so then all pods are."""
    return None if hardware.device_class else hardware.resource


def _needs(pods: PodSet) -> list[object]:
    """Returns all that Kueue compares before it merges two pod sets."""
    pod = pods.template["spec"]
    requests = [list(map(container_requests, pod.get(key) or ())) for key in ("containers", "initContainers")]
    return [*requests, *(pod.get(field) or None for field in _SCHEDULING_FIELDS)]
