"""Gives pods the labels, annotations and variables that their Cluster, Hardware and storage classes declare."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from gpuplane.model import rules
from gpuplane.model.claims import Claim, ClaimKey, claims_in, pod_settings_for
from gpuplane.model.findings import Finding, listing
from gpuplane.model.hardware import PodSettings, variable_entry
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Platform
from gpuplane.model.pods import containers
from gpuplane.model.values import Json, descend, ensure

_NETWORKS = "k8s.v1.cni.cncf.io/networks"


def add_pod_settings(
    manifests: Sequence[Manifest], others: Sequence[Manifest], platform: Platform
) -> list[Finding]:
    """Changes the pods of one tenant's new manifests in place. `others` may have claims that they mount.

    What a pod already has stays. Returns a finding where that is a label or annotation which its author wrote.
    """
    if not platform.has_pod_settings:
        return []
    claims, findings = claims_in([*others, *manifests], platform.clusters), list[Finding]()
    for manifest in (manifest for manifest in manifests if manifest.published is None):
        findings += _check_class_is_known(manifest, claims, platform)
        for workload in manifest.workloads:
            for pods in workload.pod_sets:
                # A pod with a field of the wrong type is passed over. The schema check refuses it.
                with suppress(AttributeError, TypeError):
                    layers = pod_settings_for(manifest, workload, pods, claims, platform)
                    findings += _add_metadata(manifest, workload.body, pods.template, layers)
                    for container in containers(pods.template["spec"]):
                        _add_variables(container, layers)
    return list(dict.fromkeys(findings))


def _check_class_is_known(
    manifest: Manifest, claims: Mapping[ClaimKey, Claim], platform: Platform
) -> Iterator[Finding]:
    """Warns of an existing claim of an unknown class, in a cluster where the pods of some classes need settings."""
    if not manifest.existing_claim:
        return
    cluster = platform.clusters[manifest.cluster or ""]
    claim = claims[cluster.name, str(manifest.existing_claim["metadata"]["name"])]
    if cluster.storage_pods and not claim.class_name:
        message = (
            f"the claim {claim.name} is of an unknown class, "
            f"so its pods do not get what volumes of {listing(cluster.storage_pods)} need"
        )
        classes = listing(sorted(cluster.storage_classes))
        help = f"add storageClass beside its existingClaim, to say which it has: {classes}"
        yield manifest.finding(rules.MAY_NOT_WORK, message, manifest.at("existingClaim"), help, "warning")


def _add_metadata(
    manifest: Manifest, body: Json, template: Json, layers: Sequence[PodSettings]
) -> Iterator[Finding]:
    for field in ("labels", "annotations"):
        winners = {key: layer for layer in layers for key in getattr(layer, field)}
        for key, layer in sorted(winners.items()):
            value = getattr(layer, field)[key]
            own = ensure(template, "metadata", field)
            if own.setdefault(key, value) == value:
                continue
            if key == _NETWORKS:
                own[key] = _all_networks(value, own[key])
            elif _is_written(manifest, key):
                message = f"{layer.owner} sets {key}, and {manifest.component_name} cannot"
                help = f"remove it, or see {layer.origin.file}"
                yield manifest.finding(rules.PLATFORM_FIELD, message, manifest.find(key, "type", body), help)


def _all_networks(*values: str) -> str:
    """Joins values of Multus's annotation. Each is JSON, or a list of NAMESPACE/NAME@INTERFACE with commas.

    See `parsePodNetworkAnnotation` in its pkg/k8sclient/k8sclient.go.
    """
    if not any(value.lstrip().startswith("[") for value in values):
        return ",".join(filter(None, values))
    entries = []
    for value in values:
        if value.lstrip().startswith("["):
            entries.append(value.strip()[1:-1].strip())
            continue
        for text in filter(None, map(str.strip, value.split(","))):
            network, _, interface = text.partition("@")
            namespace, _, name = network.rpartition("/")
            fields = {"name": name, "namespace": namespace, "interface": interface}
            entries.append(json.dumps({field: text for field, text in fields.items() if text}))
    return f"[{', '.join(filter(None, entries))}]"


def _is_written(manifest: Manifest, key: str) -> bool:
    parameters = manifest.component.parameters if manifest.component else {}
    return any(path[-1] == key for path, _ in descend(parameters))


def _add_variables(container: Json, layers: Sequence[PodSettings]) -> None:
    """Puts the variables before the container's own, which can then refer to them."""
    own = container.get("env") or []
    names = {variable["name"] for variable in own}
    declared = {name: value for layer in layers for name, value in layer.variables.items()}
    if added := [variable_entry(name, declared[name]) for name in sorted(declared.keys() - names)]:
        container["env"] = added + own
