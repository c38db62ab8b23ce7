"""Finds the volumes that components mount, and keeps their pods where those can attach."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gpuplane.model import rules
from gpuplane.model.claims import ClaimKey, claims_in
from gpuplane.model.components import Contracted, Placed
from gpuplane.model.findings import Finding, Origin, suggestion
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json


def with_volumes(
    placed: Sequence[Placed], data: Mapping[str, Placed], is_refused: Callable[[str], bool]
) -> tuple[list[Placed], list[Finding]]:
    """Gives each component the volumes that it mounts, from the `data` of its tenant in its environment.

    A component that mounts a refused volume is left out, with no finding of its own.
    """
    resolved, findings = [], []
    for item in placed:
        component, wanted = item.contracted.component, _wanted(item.contracted)
        volumes = {}
        for name, place in wanted.items():
            if name in data and "deletedClaim" in data[name].contracted.parameters:
                message = f"volume {name} has a deletedClaim, so there is nothing to mount"
                findings.append(component.finding(rules.UNKNOWN_VOLUME, message, place))
            elif name in data and data[name].cluster is item.cluster:
                volumes[name] = data[name].contracted.parameters
            elif name in data:
                message = (
                    f"volume {name} is in cluster {data[name].cluster.name}, "
                    f"and {component.name} runs in {item.cluster.name}"
                )
                help = "hardware decides the cluster"
                findings.append(component.finding(rules.WRONG_CLUSTER, message, place, help))
            elif not is_refused(name):
                message = f"{component.tenant} has no volume {name} in {component.env}"
                help = suggestion(name, data, "it has")
                findings.append(component.finding(rules.UNKNOWN_VOLUME, message, place, help))
        if len(volumes) == len(wanted):
            resolved.append(replace(item, volumes=volumes) if volumes else item)
    return resolved, findings


def _wanted(item: Contracted) -> dict[str, Origin]:
    """Returns the volumes named by the type's `volumes` and by each trait's `volume`, with their places."""
    at, at_trait = item.component.at, item.component.at_trait
    return {
        str(parameters["volume"]): at_trait(trait.name, "volume")
        for trait, parameters in item.traits
        if "volume" in parameters
    } | {name: at("volumes", name, on_key=True) for name in item.parameters.get("volumes", {})}


def with_existing_claims(
    manifests: Sequence[Manifest], data: Mapping[str, Placed], known: Mapping[ClaimKey, Json]
) -> list[Manifest]:
    """Returns the manifests, in which each volume with an `existingClaim` has what is known of that claim.

    `known` has the claims that gpuplane itself made, now or earlier. Of any other, only its author's word is known.
    """
    resolved = []
    for manifest in manifests:
        is_volume = manifest.lifecycle == "data" and manifest.component
        volume = data.get(manifest.component_name) if is_volume else None
        if volume and (name := volume.contracted.parameters.get("existingClaim")):
            claim = known.get((manifest.cluster, str(name))) or _as_stated(str(name), volume)
            resolved.append(replace(manifest, existing_claim=claim))
        else:
            resolved.append(manifest)
    return resolved


def _as_stated(name: str, volume: Placed) -> Json:
    parameters = volume.contracted.parameters
    spec: Json = {"resources": {"requests": {"storage": str(parameters.get("size", 0))}}}
    if declared := volume.cluster.storage_classes.get(parameters.get("storageClass", "")):
        spec |= {"accessModes": [declared["accessMode"]], "storageClassName": declared["className"]}
    return {"metadata": {"name": name}, "spec": spec}


def keep_near_volumes(manifests: Sequence[Manifest], clusters: Mapping[str, Cluster]) -> None:
    """Adds the `nodeLabels` of each claim's storage class to the node selector of the pods that mount it.

    The first pod then has the volume made among those nodes, and Kueue picks one of them for every later pod.
    A label that a pod already selects stays, and the gate refuses the pod if the two differ.
    """
    classes = (declared for cluster in clusters.values() for declared in cluster.storage_classes.values())
    if not any(declared.get("nodeLabels") for declared in classes):
        return
    claims = claims_in(manifests, clusters)
    for manifest in (manifest for manifest in manifests if manifest.published is None):
        for pods in (pods for workload in manifest.workloads for pods in workload.pod_sets):
            # A pod with a field of the wrong type is passed over. The schema check refuses it.
            with suppress(TypeError):
                for claim in filter(
                    None, (claims.get((manifest.cluster, name)) for name in pods.claims.values())
                ):
                    pod = pods.template["spec"]
                    pod["nodeSelector"] = {**(claim.node_labels or {}), **pod["nodeSelector"]}
