"""What pods ask of Kueue's topology-aware scheduling, and which flavors can then take them."""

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
    """The node label by which its pods want to be kept together."""
    return annotation(template, REQUIRED) or annotation(template, PREFERRED)


def can_place(template: Json, hardware: Hardware, queue: Iterable[Hardware]) -> bool:
    """A pod that says nothing of topology can use a flavor with one only if all flavors of its queue have one."""
    if level := level_of(template):
        return any(each.label == level for each in hardware.topology.values())
    if annotation(template, UNCONSTRAINED) is not None:
        return bool(hardware.topology)
    return not hardware.topology or all(each.topology for each in queue)
