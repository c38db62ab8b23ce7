"""Adapts rendered pods to their hardware, so that no type needs to know about DRA claims or topology."""

from collections.abc import Iterator

from gpuplane.compile.objects import new_object
from gpuplane.model import topology
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Placed
from gpuplane.model.devices import CLAIM_TEMPLATE, COUNTED_AS
from gpuplane.model.hardware import Hardware
from gpuplane.model.pods import container_requests, containers, pod_requests, pod_templates
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import Json, dig, ensure, short_hash

_CLAIM = "gpus"
_FLAVOR = "gpuplane.dev/flavor"


def fit_to_hardware(placed: Placed, objects: list[Json], catalogue: Catalogue) -> list[tuple[str, Json]]:
    """Adds topology annotations and GPU claims to the pods, and appends the claims' templates to `objects`.

    Returns each field that an object set although only the platform may, with that object.
    """
    conflicts = [(CLAIM_TEMPLATE, body) for body in objects if body["kind"] == CLAIM_TEMPLATE]
    if placed.placement is None:
        return conflicts
    hardware = placed.placement.hardware
    claims: dict[str, Json] = {}
    for body in objects:
        pod_sets = list(pod_templates(body, catalogue.kinds[body["apiVersion"], body["kind"]]))
        for template, _, _ in pod_sets:
            conflicts += [("resourceClaims", body)] if template["spec"].get("resourceClaims") else []
            claims |= dict(_claim_gpus(placed.contracted.name, hardware, template["spec"]))
            if hardware.topology and not topology.level_of(template):
                # Kueue needs this if the queue also has a flavor without topology, and any queue may get one later.
                _annotate(template, topology.UNCONSTRAINED, "true")
            if flavor := placed.env.flavor_names.get(hardware.name):
                # A new value restarts a service's pods, which would otherwise stay charged to the old flavor.
                _annotate(template, _FLAVOR, flavor)
        together = [(template, count) for template, _, count in pod_sets if topology.level_of(template)]
        # Kueue keeps two pod sets in one place only as a group, and only if one of them is a single leader.
        # See `ValidatePodSetGroupingTopology` in Kueue's pkg/controller/jobframework/tas_validation.go.
        if len(together) == 2 and any(count == 1 for _, count in together):
            for template, _ in together:
                _annotate(template, topology.GROUP, "gang")
    objects += claims.values()
    return conflicts


def _annotate(template: Json, key: str, value: str) -> None:
    ensure(template, "metadata", "annotations")[key] = value


def _claim_gpus(owner: str, hardware: Hardware, pod: Json) -> Iterator[tuple[str, Json]]:
    """Replaces a pod's GPU requests with one claim, and yields the claim's template with its name.

    All containers that asked for GPUs use that claim.
    """
    resource, device_class = hardware.resource, hardware.device_class
    if not (resource and device_class and (count := pod_requests(pod).get(resource, 0) // UNIT)):
        return
    # A claim template is immutable, so different contents must get a different name.
    name = f"{owner}.{count}-{short_hash(device_class)}"
    pod["resourceClaims"] = [{"name": _CLAIM, "resourceClaimTemplateName": name}]
    for container in containers(pod):
        if resource in container_requests(container):
            container["resources"]["claims"] = [{"name": _CLAIM}]
        for side in ("requests", "limits"):
            dig(container, ("resources", side), {}).pop(resource, None)
    exactly = {"deviceClassName": device_class, "allocationMode": "ExactCount", "count": count}
    spec = {"spec": {"devices": {"requests": [{"name": _CLAIM, "exactly": exactly}]}}}
    yield (
        name,
        new_object("resource.k8s.io/v1", CLAIM_TEMPLATE, name, annotations={COUNTED_AS: resource}, spec=spec),
    )
