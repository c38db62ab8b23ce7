"""Stamping the platform's own fields onto what a component renders.

A template or trait may loosen the security settings, which the policies then judge. It may not give
another value to a field that says whose an object is or where it runs.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from gpuplane.compile.devices import fit_to_hardware
from gpuplane.model import flavors, labels, rules
from gpuplane.model.catalogue import Catalogue, Kind
from gpuplane.model.components import Placed, Placement
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Platform
from gpuplane.model.pods import container_requests, containers, pod_templates
from gpuplane.model.quantities import canonical, parse
from gpuplane.model.values import Json, descend, dig, ensure

SERVICE_ACCOUNT = "workload"
USER_ID = 1000
_NO_GPUS = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}
GPU_VARIABLES = (
    "NVIDIA_VISIBLE_DEVICES",
    "NVIDIA_MIG_CONFIG_DEVICES",
    "NVIDIA_MIG_MONITOR_DEVICES",
    "NVIDIA_IMEX_CHANNELS",
    "AMD_VISIBLE_DEVICES",
    "HABANA_VISIBLE_DEVICES",
    "AWS_NEURON_VISIBLE_DEVICES",
)
"""The variables by which a container picks its own GPUs. `make docs` writes them out for the policies."""
_RESERVED = (
    labels.PROJECT,
    labels.COST_CENTER,
    labels.ENVIRONMENT,
    labels.COMPONENT,
    labels.NAME,
    labels.TYPE,
    labels.HARDWARE,
    labels.QUEUE,
    labels.PRIORITY,
)

Overruled = Iterator[str]
"""The keys to which the object had given another value."""


class Stamper:
    def __init__(self, catalogue: Catalogue, platform: Platform) -> None:
        self._catalogue, self._platform = catalogue, platform
        self._exclusions: dict[tuple[str, str], list[list[Json]]] = {}

    def stamp(self, placed: Placed, objects: list[Json]) -> list[Finding]:
        component = placed.contracted.component
        overruled = fit_to_hardware(placed, objects, self._catalogue)
        overruled += [(key, body) for body in objects for key in self._object(placed, body)]
        places = [(key, component.find(key, "type", body)) for key, body in overruled]
        return [
            component.finding(
                rules.PLATFORM_FIELD,
                f"the platform sets {key}, and {component.name} cannot",
                place,
                "remove it",
            )
            for key, place in dict.fromkeys(places)
        ]

    def _object(self, placed: Placed, body: Json) -> Overruled:
        item, placement, env = placed.contracted, placed.placement, placed.env
        kind = self._catalogue.kinds[body["apiVersion"], body["kind"]]
        own = component_labels(placed)
        metadata = ensure(body, "metadata")
        metadata.setdefault("name", item.name)
        yield from _set(metadata, {"namespace": placed.tenant.namespace(env.name)})
        if item.traits or labels.TRAITS in dig(metadata, ("annotations",), ()):
            yield from _set(ensure(metadata, "annotations"), traits_annotation(placed))
        if item.type.lifecycle == "data" or kind.kind == "PersistentVolumeClaim":
            ensure(metadata, "annotations").update(labels.KEEP)
        if kind.kind == "PersistentVolumeClaim":
            _canonical_resources(ensure(body, "spec"))
        if kind.kind == "HorizontalPodAutoscaler":
            _canonical_targets(body)
        if placement:
            own[labels.HARDWARE] = placement.hardware.name
        if not (placement and kind.is_queued):
            yield from _label(body, own)
            return
        queue = {labels.QUEUE: placed.tenant.local_queue, labels.PRIORITY: env.scoped(placement.priority)}
        yield from _label(body, own | queue)
        if kind.queued:
            yield from _label(ensure(body, *kind.queued), own | queue)
        yield from _suspend(body, kind)
        for template, _, _ in pod_templates(body, kind):
            yield from _label(template, own)
            yield from self._pod(placed, placement, template["spec"])

    def _pod(self, placed: Placed, placement: Placement, pod: Json) -> Overruled:
        hardware = placement.hardware
        yield from _set(pod, {"serviceAccountName": SERVICE_ACCOUNT, "automountServiceAccountToken": False})
        yield from _set(ensure(pod, "nodeSelector"), hardware.node_labels)
        tolerations = [*hardware.tolerations, *(pod.get("tolerations") or ())]
        if tolerations:
            pod["tolerations"] = [
                each for index, each in enumerate(tolerations) if each not in tolerations[:index]
            ]
        if exclusions := self._excluded(placed, placement):
            required = ensure(pod, *flavors.AFFINITY)
            required["nodeSelectorTerms"] = [
                term | {"matchExpressions": [*term.get("matchExpressions", ()), *expressions]}
                for term in required.get("nodeSelectorTerms") or [{}]
                for expressions in exclusions
            ]
        security: Json = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
        if placed.cluster.distribution != "openshift":
            # Without the policy, every start would walk a dataset's files to change their group.
            security |= dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), USER_ID)
            security["fsGroupChangePolicy"] = "OnRootMismatch"
        pod["securityContext"] = security | (pod.get("securityContext") or {})
        for container in containers(pod):
            ensure(container, "securityContext").setdefault("allowPrivilegeEscalation", False)
            ensure(container, "securityContext", "capabilities").setdefault("drop", ["ALL"])
            _canonical_resources(container)
            variables = container.get("env") or []
            yield from (variable["name"] for variable in variables if variable["name"] in GPU_VARIABLES)
            variables = [variable for variable in variables if variable["name"] not in GPU_VARIABLES]
            # CUDA images ask for all of a node's GPUs. The device plugin overrides that only if it gives some.
            if hardware.resource not in container_requests(container):
                variables.append(dict(_NO_GPUS))
            if variables or "env" in container:
                container["env"] = variables
        for volume in pod.get("volumes") or ():
            if limit := dig(volume, ("emptyDir", "sizeLimit")):
                volume["emptyDir"]["sizeLimit"] = canonical("storage", parse(limit))

    def _excluded(self, placed: Placed, placement: Placement) -> list[list[Json]]:
        key = (placed.cluster.name, placement.hardware.name)
        if key not in self._exclusions:
            found = flavors.exclusions(
                placement.hardware, (self._platform.hardware[n] for n in placed.cluster.nodes)
            )
            self._exclusions[key] = found if isinstance(found, list) else []
        return self._exclusions[key]


def component_labels(placed: Placed) -> dict[str, str]:
    item = placed.contracted
    return labels.for_tenant(placed.tenant, placed.env.name) | {
        labels.COMPONENT: item.component.name,
        labels.NAME: item.name,
        labels.TYPE: item.type.name,
    }


def traits_annotation(placed: Placed) -> dict[str, str]:
    return {labels.TRAITS: ",".join(trait.name for trait, _ in placed.contracted.traits)}


def _set(target: Json, fields: Mapping[str, Any]) -> list[str]:
    overruled = [key for key, value in fields.items() if target.get(key, value) != value]
    target.update(fields)
    return overruled


def _label(body: Json, own: Mapping[str, str]) -> list[str]:
    existing = ensure(body, "metadata", "labels")
    foreign = (
        [key for key in _RESERVED if key not in own and existing.pop(key, None) is not None]
        if existing
        else []
    )
    return foreign + _set(existing, own)


def _suspend(body: Json, kind: Kind) -> list[str]:
    return _set(ensure(body, *kind.suspend[:-1]), {kind.suspend[-1]: True}) if kind.suspend else []


def _canonical_targets(scaler: Json) -> None:
    for path, target in list(descend(dig(scaler, ("spec", "metrics")))):
        for field in ("value", "averageValue") if path[-1] == "target" else ():
            if field in target:
                target[field] = canonical("", parse(target[field]))


def _canonical_resources(holder: Json) -> None:
    for side in ("requests", "limits"):
        stated = dig(holder, ("resources", side), {})
        stated.update({name: canonical(name, parse(quantity)) for name, quantity in stated.items()})
