"""Describes a tenant's PersistentVolumeClaims: how large they are, and which nodes can attach them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from gpuplane.model.hardware import PodSettings
from gpuplane.model.manifests import Manifest, is_single_node
from gpuplane.model.platform import Cluster, Platform
from gpuplane.model.pods import PodSet, Workload
from gpuplane.model.values import Json, dig

ClaimKey = tuple[str | None, str]
"""A claim's cluster and name."""


@dataclass(frozen=True)
class EarlierReleases:
    """What one tenant's earlier releases have put in the cluster."""

    left_claims: Mapping[ClaimKey, Json]
    """The claims that are no longer rendered, but are still in its namespace."""
    version_of: Callable[[Manifest], Manifest | None]
    """Returns the published version of a file, if there is one."""


@dataclass(frozen=True)
class Claim:
    """One claim that pods can mount."""

    name: str
    modes: Sequence[str]
    """Its access modes. Empty if they are unknown."""
    class_name: str | None
    """Its StorageClass, or None if that is unknown."""
    node_labels: Mapping[str, str] | None
    """The labels of the nodes that can attach it, or None if its class does not say."""

    @property
    def is_single_node(self) -> bool:
        return is_single_node(self.modes)


def claims_in(manifests: Iterable[Manifest], clusters: Mapping[str, Cluster]) -> dict[ClaimKey, Claim]:
    """Returns the claims that one tenant's manifests render, or name as existing."""
    found = {}
    for manifest in manifests:
        for body in manifest.mountable_claims:
            name, class_name = str(body["metadata"]["name"]), dig(body, ("spec", "storageClassName"))
            classes = cluster.storage_classes if (cluster := clusters.get(manifest.cluster or "")) else {}
            labels = (
                declared["nodeLabels"]
                for declared in classes.values()
                if declared["className"] == class_name and "nodeLabels" in declared
            )
            modes = dig(body, ("spec", "accessModes"), ())
            found[manifest.cluster, name] = Claim(name, modes, class_name, next(labels, None))
    return found


def pod_settings_for(
    manifest: Manifest, workload: Workload, pods: PodSet, claims: Mapping[ClaimKey, Claim], platform: Platform
) -> list[PodSettings]:
    """Lists the `pods` of a pod's Cluster, Hardware and claims' storage classes. Later ones win."""
    cluster, hardware = platform.clusters[manifest.cluster or ""], platform.hardware.get(workload.hardware)
    mounted = {
        claim.class_name for name in pods.claims.values() if (claim := claims.get((cluster.name, name)))
    }
    of_classes = (
        settings
        for name, settings in cluster.storage_pods.items()
        if cluster.storage_classes[name]["className"] in mounted
    )
    return list(filter(None, (cluster.pods, hardware.pods if hardware else None, *of_classes)))


def how_to_add_class(cluster: Cluster, name: str) -> str:
    """Returns the help for a storage class that a cluster does not list yet."""
    return (
        f"the platform team adds the class to storageClasses of {cluster.name} in {cluster.origin.file}, "
        f"such as {name}: {{className: nfs, accessMode: ReadWriteMany}}"
    )
