"""Describes how pods get GPUs other than by a request: through claims, which it counts, and through variables."""

from collections.abc import Sequence

from gpuplane.model.quantities import UNIT, Resources, total
from gpuplane.model.values import Json, dig

CLAIM_TEMPLATE = "ResourceClaimTemplate"
COUNTED_AS = "gpuplane.dev/counted-as"
"""An annotation on a claim template. It names the resource under which the queues count its devices."""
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


def claimed(pod: Json, objects: Sequence[Json]) -> Resources:
    """Returns the devices that one pod claims through the claim templates among `objects`."""
    return total(
        {body["metadata"]["annotations"][COUNTED_AS]: request["exactly"]["count"] * UNIT}
        for claim in pod.get("resourceClaims") or ()
        for body in objects
        if body["kind"] == CLAIM_TEMPLATE
        and body["metadata"]["name"] == claim.get("resourceClaimTemplateName")
        and dig(body, ("metadata", "annotations", COUNTED_AS))
        for request in body["spec"]["spec"]["devices"]["requests"]
    )


def device_classes(objects: Sequence[Json]) -> set[str]:
    """Returns the DeviceClasses that the claim templates among `objects` ask for."""
    return {
        request["exactly"]["deviceClassName"]
        for body in objects
        if body["kind"] == CLAIM_TEMPLATE
        for request in body["spec"]["spec"]["devices"]["requests"]
    }
