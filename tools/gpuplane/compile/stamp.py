"""Sets the platform's own fields on the objects that a component renders.

A template or trait may loosen the security settings, which the policies then check. It may not give another value to
a field that says who owns an object or where it runs.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from gpuplane.compile.devices import fit_to_hardware
from gpuplane.compile.endings import end_pods_with_quota
from gpuplane.compile.packing import pack
from gpuplane.compile.retries import bound_disruptions
from gpuplane.compile.torchrun import pass_on_grace_period
from gpuplane.model import flavors, labels, rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Placed
from gpuplane.model.devices import GPU_VARIABLES
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Cluster, Hardware, Platform
from gpuplane.model.pods import container_requests, containers, pod_templates
from gpuplane.model.quantities import canonical, parse, spelled
from gpuplane.model.values import Json, descend, dig, ensure

SERVICE_ACCOUNT = "workload"
USER_ID = 1000
_NO_GPUS = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}
_RESERVED = (
    labels.PROJECT,
    labels.COST_CENTER,
    labels.ENVIRONMENT,
    labels.COMPONENT,
    labels.NAME,
    labels.TYPE,
    labels.HARDWARE,
    labels.SUBMITTED,
    labels.QUEUE,
    labels.PRIORITY,
)

Conflicts = Iterator[str]
"""The platform's keys for which an object had another value."""


class Stamper:
    """Stamps the objects of a batch. It computes each hardware's node affinity only once."""

    def __init__(self, catalogue: Catalogue, platform: Platform) -> None:
        self._catalogue, self._platform = catalogue, platform
        self._exclusions: dict[tuple[str, str], list[list[Json]]] = {}

    def stamp(self, placed: Placed, objects: list[Json]) -> list[Finding]:
        """Changes a component's objects in place. Returns a finding for each platform field that they had set."""
        component = placed.contracted.component
        # Packing reads the pods' GPU requests, which become claims on some hardware.
        conflicts = list(pack(placed, objects, self._catalogue))
        conflicts += fit_to_hardware(placed, objects, self._catalogue)
        conflicts += [(key, body) for body in objects for key in self._object(placed, body)]
        findings = []
        for key, body in conflicts:
            message = f"the platform sets {key}, and {component.name} cannot"
            place = component.find(key, "type", body)
            findings.append(component.finding(rules.PLATFORM_FIELD, message, place, "remove it"))
        return list(dict.fromkeys(findings))

    def _object(self, placed: Placed, body: Json) -> Conflicts:
        """Sets an object's name, namespace, labels and queue, and stamps its pods."""
        item, placement, env = placed.contracted, placed.placement, placed.env
        kind = self._catalogue.kinds[body["apiVersion"], body["kind"]]
        own = component_labels(placed)
        metadata = ensure(body, "metadata")
        if metadata.get("name") is None:
            metadata["name"] = item.name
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
            end_pods_with_quota(body, kind)
        if not (placement and kind.is_queued):
            yield from _label(body, own)
            return
        queue = {
            labels.QUEUE: placed.tenant.local_queue(env.name),
            labels.PRIORITY: env.scoped(placement.priority),
        }
        yield from _label(body, own | queue)
        bound_disruptions(body, kind, placed.cluster)
        if kind.queued:
            yield from _label(ensure(body, *kind.queued), own | queue)
        if kind.suspend:
            yield from _set(ensure(body, *kind.suspend[:-1]), {kind.suspend[-1]: True})
        for template, _, _ in pod_templates(body, kind):
            yield from _label(template, own)
            pass_on_grace_period(
                template["spec"], is_batch=bool(kind.suspend or item.type.lifecycle == "run")
            )
            exclusions = self._excluded(placed.cluster, placement.hardware)
            yield from stamp_pod(template["spec"], placement.hardware, placed.cluster, exclusions)

    def _excluded(self, cluster: Cluster, hardware: Hardware) -> list[list[Json]]:
        if (key := (cluster.name, hardware.name)) not in self._exclusions:
            self._exclusions[key] = flavors.terms_for(hardware, cluster, self._platform)
        return self._exclusions[key]


def stamp_pod(pod: Json, hardware: Hardware, cluster: Cluster, exclusions: list[list[Json]]) -> list[str]:
    """Sets a pod's service account, node selection, security settings and GPU variables.

    Returns the platform's keys for which it had another value.
    """
    conflicts = _set(pod, {"serviceAccountName": SERVICE_ACCOUNT, "automountServiceAccountToken": False})
    conflicts += _set(ensure(pod, "nodeSelector"), hardware.node_labels)
    if runtime := cluster.runtime_of(hardware):
        conflicts += _set(pod, {"runtimeClassName": runtime.runtime_class})
        conflicts += _set(pod, {"overhead": spelled(runtime.overhead)} if runtime.overhead else {})
    if wanted := [*hardware.tolerations, *(pod.get("tolerations") or ())]:
        pod["tolerations"] = [entry for index, entry in enumerate(wanted) if entry not in wanted[:index]]
    if exclusions:
        required = ensure(pod, *flavors.AFFINITY)
        required["nodeSelectorTerms"] = [
            term | {"matchExpressions": [*term.get("matchExpressions", ()), *expressions]}
            for term in required.get("nodeSelectorTerms") or [{}]
            for expressions in exclusions
        ]
    pod["securityContext"] = pod_security(cluster) | (pod.get("securityContext") or {})
    for container in containers(pod):
        ensure(container, "securityContext").setdefault("allowPrivilegeEscalation", False)
        ensure(container, "securityContext", "capabilities").setdefault("drop", ["ALL"])
        _canonical_resources(container)
        variables = container.get("env") or []
        conflicts += (variable["name"] for variable in variables if variable["name"] in GPU_VARIABLES)
        variables = [variable for variable in variables if variable["name"] not in GPU_VARIABLES]
        # CUDA images ask for all of a node's GPUs. The device plugin overrides that only if it gives some.
        if hardware.resource not in container_requests(container):
            variables.append(dict(_NO_GPUS))
        if variables or "env" in container:
            container["env"] = variables
    for volume in pod.get("volumes") or ():
        if limit := dig(volume, ("emptyDir", "sizeLimit")):
            volume["emptyDir"]["sizeLimit"] = canonical("storage", parse(limit))
    return conflicts


def pod_security(cluster: Cluster) -> Json:
    """Returns the securityContext under which a pod meets the level `restricted`."""
    security: Json = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    if cluster.distribution != "openshift":
        security |= dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), USER_ID)
    # Without the policy, every start would walk a dataset's files to change their group.
    security["fsGroupChangePolicy"] = "OnRootMismatch"
    return security


def component_labels(placed: Placed) -> dict[str, str]:
    """Returns the labels that say which tenant and component an object belongs to."""
    item = placed.contracted
    own = labels.for_tenant(placed.tenant, placed.env.name)
    if item.component.submission:
        # `drift` and `apply` look only at what has this label.
        del own[labels.MANAGED_BY]
        own[labels.SUBMITTED] = "true"
    return own | {labels.COMPONENT: item.component.name, labels.NAME: item.label, labels.TYPE: item.type.name}


def traits_annotation(placed: Placed) -> dict[str, str]:
    """Returns the annotation that lists a component's traits."""
    return {labels.TRAITS: ",".join(trait.name for trait, _ in placed.contracted.traits)}


def _set(target: Json, fields: Mapping[str, Any]) -> list[str]:
    """Sets fields, and returns the keys that had another value."""
    conflicts = [key for key, value in fields.items() if target.get(key, value) != value]
    target.update(fields)
    return conflicts


def _label(body: Json, own: Mapping[str, str]) -> list[str]:
    """Sets these labels and removes the other reserved ones. Returns the keys that it changed or removed."""
    existing = ensure(body, "metadata", "labels")
    reserved = _RESERVED if existing else ()
    removed = [key for key in reserved if key not in own and existing.pop(key, None) is not None]
    return removed + _set(existing, own)


def _canonical_targets(scaler: Json) -> None:
    """Rewrites an autoscaler's target quantities as the API server stores them."""
    for path, target in list(descend(dig(scaler, ("spec", "metrics")))):
        for field in ("value", "averageValue") if path[-1] == "target" else ():
            if field in target:
                target[field] = canonical("", parse(target[field]))


def _canonical_resources(spec: Json) -> None:
    """Rewrites the requests and limits of a container or claim as the API server stores them."""
    for side in ("requests", "limits"):
        given = dig(spec, ("resources", side), {})
        given.update({name: canonical(name, parse(quantity)) for name, quantity in given.items()})
