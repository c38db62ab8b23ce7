"""Gives pods the labels, annotations and variables that their Cluster, Hardware and storage classes declare."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from gpuplane.model import rules
from gpuplane.model.claims import claims_in, pod_settings_for
from gpuplane.model.findings import Finding
from gpuplane.model.hardware import PodSettings
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Platform
from gpuplane.model.pods import containers
from gpuplane.model.values import Json, descend, ensure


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
        for workload in manifest.workloads:
            for pods in workload.pod_sets:
                # A pod with a field of the wrong type is passed over. The schema check refuses it.
                with suppress(AttributeError, TypeError):
                    layers = pod_settings_for(manifest, workload, pods, claims, platform)
                    findings += _add_metadata(manifest, workload.body, pods.template, layers)
                    for container in containers(pods.template["spec"]):
                        _add_variables(container, layers)
    return list(dict.fromkeys(findings))


def _add_metadata(
    manifest: Manifest, body: Json, template: Json, layers: Sequence[PodSettings]
) -> Iterator[Finding]:
    for field in ("labels", "annotations"):
        winners = {key: layer for layer in layers for key in getattr(layer, field)}
        for key, layer in sorted(winners.items()):
            value = getattr(layer, field)[key]
            differs = ensure(template, "metadata", field).setdefault(key, value) != value
            if differs and _is_written(manifest, key):
                message = f"{layer.owner} sets {key}, and {manifest.component_name} cannot"
                help = f"remove it, or see {layer.origin.file}"
                yield manifest.finding(rules.PLATFORM_FIELD, message, manifest.find(key, "type", body), help)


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


def variable_entry(name: str, value: str | Json) -> Json:
    """Returns an item of a container's `env`. A text arrives as it is written."""
    if not isinstance(value, str):
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": value["secret"], "key": value["key"]}}}
    # Kubernetes expands $(NAME), and turns $$ into $. It also stores no empty value.
    text = value.replace("$", "$$") if "$(" in value or "$$" in value else value
    return {"name": name, "value": text} if text else {"name": name}
