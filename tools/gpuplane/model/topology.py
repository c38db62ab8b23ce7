"""Reads what pods ask of Kueue's topology-aware scheduling, and finds the flavors that can take them."""

from collections.abc import Iterable

from gpuplane.model.hardware import Hardware
from gpuplane.model.values import Json, dig

HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "kueue.x-k8s.io/podset-required-topology"
PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"
UNCONSTRAINED = "kueue.x-k8s.io/podset-unconstrained-topology"
GROUP = "kueue.x-k8s.io/podset-group-name"


def annotation(template: Json, key: str) -> str | None:
    value: str | None = dig(template, ("metadata", "annotations", key))
    return value


def level_of(template: Json) -> str | None:
    """Returns the node label by which a template's pods ask to be kept together, if any."""
    return annotation(template, REQUIRED) or annotation(template, PREFERRED)


def is_requested(template: Json) -> bool:
    """Returns whether Kueue, and not the scheduler, picks the nodes of a template's pods."""
    return any(annotation(template, key) is not None for key in (REQUIRED, PREFERRED, UNCONSTRAINED))


def can_place(template: Json, hardware: Hardware, queue: Iterable[Hardware]) -> bool:
    """Returns whether a flavor's topology, or its lack of one, suits a pod template.

    A pod that asks for no topology can use a flavor with one only if all flavors of its queue have one. This
    imitates `checkPodSetAndFlavorMatchForTAS` in Kueue's pkg/scheduler/flavorassigner/tas_flavorassigner.go.
    """
    if level := level_of(template):
        return any(own.label == level for own in hardware.topology.values())
    if annotation(template, UNCONSTRAINED) is not None:
        return bool(hardware.topology)
    return not hardware.topology or all(flavor.topology for flavor in queue)
