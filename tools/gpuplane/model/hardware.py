"""One kind of node, or one kind of slice of its GPUs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from gpuplane.model.findings import Origin
from gpuplane.model.quantities import UNIT, Resources, grain, readable
from gpuplane.model.values import Json

SLICE_TAINT = "gpuplane.dev/slice"
"""On flavors alone, never on nodes. It tells apart the slices of one node, whose labels are the same."""


_TEMPORARY_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeleted",
    "DeletionCandidate",
    "karpenter.sh/",
)


def is_temporary_taint(taint_key: str) -> bool:
    """Whether it says that a node is out of service or on its way, which is no property of its hardware."""
    return taint_key.startswith(_TEMPORARY_TAINTS)


@dataclass(frozen=True)
class Level:
    """A group of nodes with a fast network between them."""

    label: str
    nodes: int | None
    """Of the largest such group, where it is declared."""


@dataclass(frozen=True)
class Slice:
    of: str
    """The Hardware whose GPUs are cut."""
    profile: str | None
    per_gpu: int
    """MIG instances; 1 without a profile."""
    sharing: str | None
    """`timeSlicing` or `mps`, as the device plugin calls them."""
    replicas: int

    @property
    def device(self) -> str:
        """The resource that the device plugin would advertise without sharing."""
        return f"nvidia.com/mig-{self.profile}" if self.profile else "nvidia.com/gpu"


@dataclass(frozen=True)
class Hardware:
    name: str
    origin: Origin
    resource: str | None
    node: Resources
    """What pods can have of one node, GPUs first. For a slice, only its own part of the node."""
    node_labels: Mapping[str, str]
    taints: Sequence[Json]
    requires_traits: Sequence[str]
    price_per_hour: float | None
    settings: Json = field(default_factory=dict)
    gpu_memory: int | None = None
    topology: Mapping[str, Level] = field(default_factory=dict)
    """From the widest level down to `node`. Empty where Kueue does not look at nodes."""
    device_class: str | None = None
    provisioning: Json | None = None
    slices: Sequence["Hardware"] = ()
    """What its GPUs are cut into. Clusters have these in its place."""
    cut: Slice | None = None

    @property
    def pool(self) -> str:
        """The name under which a Cluster counts its nodes."""
        return self.cut.of if self.cut else self.name

    @property
    def main_resource(self) -> str:
        """The one by which it is shared out: its GPUs, or CPUs where it has none."""
        return self.resource or "cpu"

    @property
    def gpus(self) -> int:
        return self.node[self.resource] // UNIT if self.resource else 0

    @property
    def tolerations(self) -> list[Json]:
        return [{**taint, "operator": "Equal" if "value" in taint else "Exists"} for taint in self.taints]

    def share(self, amount: int) -> Resources:
        """What comes with so many thousandths of a GPU, or of a CPU on hardware without GPUs."""
        return dict(self._shares(amount))

    @cached_property
    def _shares(self) -> Callable[[int], Resources]:
        """A fleet's quotas repeat the same few numbers."""
        return cache(lambda amount: self.fraction(amount, self.node[self.main_resource]))

    def fraction(self, part: int, whole: int) -> Resources:
        """Of one node. Rounded down, so that parts fit their sum."""
        return {name: has * part // whole // grain(name) * grain(name) for name, has in self.node.items()}

    def amount(self, resource: str, amount: int) -> str:
        """For messages: "16 h100 GPUs", "64Gi of memory"."""
        number = readable(resource, amount)
        plural = "" if amount == UNIT else "s"
        if resource == self.resource:
            return f"{number} {self.name} {'slice' if self.cut else 'GPU'}{plural}"
        return f"{number} CPU{plural}" if resource == "cpu" else f"{number} of {resource}"
