"""Describes one kind of node, or one kind of slice of its GPUs."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from gpuplane.model.findings import Origin
from gpuplane.model.quantities import DISK, UNIT, Resources, grain, parse, readable, shortfall
from gpuplane.model.values import Json, descend

SLICE_TAINT = "gpuplane.dev/slice"
"""A taint for flavors only, never for nodes. It separates the slices of one node, whose labels are the same."""

_NETWORK_DEVICE = re.compile(
    r"rdma|infiniband|(?<![a-z])roce|sriov|hostdev|mlnx|mellanox|network|^vpc\.amazonaws\.com/", re.IGNORECASE
)
"""The usual names of devices that give a pod another network, to which NetworkPolicies do not apply."""

_TEMPORARY_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeleted",
    "DeletionCandidate",
    "karpenter.sh/",
)


def page_size(resource: str) -> int | None:
    """Returns the size of a page, for a resource such as hugepages-2Mi."""
    return parse(resource.removeprefix("hugepages-")) if resource.startswith("hugepages-") else None


def is_temporary_taint(taint_key: str) -> bool:
    """Returns whether a taint marks a node as starting, ending or out of service, and so is not the hardware's."""
    return taint_key.startswith(_TEMPORARY_TAINTS)


@dataclass(frozen=True)
class Level:
    """One level of a topology: a group of nodes with a fast network between them."""

    label: str
    nodes: int | None
    """The number of nodes in the largest such group, if it is declared."""


@dataclass(frozen=True)
class Slice:
    """The way in which a Hardware's GPUs are cut for one slice."""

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
        """Returns the resource that the device plugin would advertise without sharing."""
        return f"nvidia.com/mig-{self.profile}" if self.profile else "nvidia.com/gpu"


@dataclass(frozen=True)
class PodSettings:
    """What a Cluster, a Hardware or a storage class declares under `pods`."""

    owner: str
    """What messages call it, such as "Hardware h100"."""
    origin: Origin
    runtime_class: str | None
    overhead: Resources
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    variables: Mapping[str, str | Json]


def variable_entry(name: str, value: str | Json) -> Json:
    """Returns an item of a container's `env`. A text arrives as it is written."""
    if not isinstance(value, str):
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": value["secret"], "key": value["key"]}}}
    # Kubernetes expands $(NAME), and turns $$ into $. It also stores no empty value.
    text = value.replace("$", "$$") if "$(" in value or "$$" in value else value
    return {"name": name, "value": text} if text else {"name": name}


@dataclass(frozen=True)
class Hardware:
    name: str
    origin: Origin
    resource: str | None
    node: Resources
    """The resources that pods can use on one node, GPUs first. For a slice, only its own part of the node."""
    node_labels: Mapping[str, str]
    taints: Sequence[Json]
    requires_traits: Sequence[str]
    price_per_hour: float | None
    settings: Json = field(default_factory=dict)
    gpu_memory: int | None = None
    topology: Mapping[str, Level] = field(default_factory=dict)
    """From the widest level down to `node`. Empty where Kueue does not look at nodes."""
    device_class: str | None = None
    autoscale: Json | None = None
    """Its settings, if an autoscaler adds its nodes. A Cluster's count of them is then a maximum."""
    slices: Sequence["Hardware"] = ()
    """The slices that its GPUs are cut into. A Cluster offers these instead of the whole GPUs."""
    cut: Slice | None = None
    packing: bool = True
    """False where pods may spread over the nodes."""
    pods: PodSettings | None = None

    @property
    def pool(self) -> str:
        """Returns the name under which a Cluster counts its nodes."""
        return self.cut.of if self.cut else self.name

    @property
    def main_resource(self) -> str:
        """Returns the resource by which a node is divided: its GPUs, or its CPUs if it has none."""
        return self.resource or "cpu"

    @property
    def gpus(self) -> int:
        return self.node[self.resource] // UNIT if self.resource else 0

    @property
    def tolerations(self) -> list[Json]:
        return [{**taint, "operator": "Equal" if "value" in taint else "Exists"} for taint in self.taints]

    def share(self, amount: int) -> Resources:
        """Returns the part of a node that comes with `amount` thousandths of the main resource."""
        return dict(self._shares(amount))

    @property
    def other_resources(self) -> list[str]:
        """Lists the names under `node.resources`."""
        return [name for name in self.node if name not in (self.resource, "cpu", "memory")]

    @cached_property
    def extras(self) -> list[str]:
        """Lists those of `other_resources` of which every pod gets its share.

        It leaves out network devices, and those that `settings` names. Types and traits hand out those.
        """
        named = {value for _, value in descend(self.settings) if isinstance(value, str)}
        return [
            name
            for name in self.other_resources
            if name == DISK or not (name in named or name in self.network_devices)
        ]

    @cached_property
    def network_devices(self) -> list[str]:
        return [name for name in self.other_resources if _NETWORK_DEVICE.search(name)]

    def share_of_extras(self, amount: int) -> Resources:
        """Returns those of `extras` that come with `amount` of the main resource. Huge pages come whole."""
        share = self.share(amount)
        pages = {name: page_size(name) or 1 for name in self.extras}
        return {name: share[name] // size * size for name, size in pages.items() if share[name] >= size}

    @cached_property
    def _shares(self) -> Callable[[int], Resources]:
        """Caches `share`, because a fleet's quotas repeat the same few numbers."""
        return cache(lambda amount: self.fraction(amount, self.node[self.main_resource]))

    def fraction(self, part: int, whole: int) -> Resources:
        """Returns a fraction of one node. It rounds down, so that the parts never add up to more than the whole."""
        return {name: has * part // whole // grain(name) * grain(name) for name, has in self.node.items()}

    @property
    def is_packed(self) -> bool:
        """Says whether small pods could keep a larger one off its nodes, and so are kept together.

        A container gets one slice, which fits wherever one is free. Packed time slices would only slow each other down.
        """
        return self.packing and self.gpus > 1 and self.cut is None

    def lacking(self, wanted: Resources, available: Resources) -> str | None:
        """Returns a resource of which more is wanted than is available, if any. GPUs come first."""
        return shortfall({self.main_resource: 0} | wanted, available)

    def amount(self, resource: str, amount: int) -> str:
        """Formats an amount for a message, as in "16 h100 GPUs" or "64Gi of memory"."""
        number = readable(resource, amount)
        plural = "" if amount == UNIT else "s"
        if resource == self.resource:
            return f"{number} {self.name} {'slice' if self.cut else 'GPU'}{plural}"
        return f"{number} CPU{plural}" if resource == "cpu" else f"{number} of {resource}"
