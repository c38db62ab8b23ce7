"""Divides each cluster's hardware into what is guaranteed, spare and unassigned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuplane.gate.capacity import guarantees
from gpuplane.model.platform import Cluster, Hardware, Platform
from gpuplane.model.quantities import UNIT, Resources
from gpuplane.site.facts import Facts


def units(hardware: Hardware, resources: Resources) -> float:
    """Returns the number of GPUs or slices in these resources, or of CPUs on hardware that has neither."""
    return resources.get(hardware.main_resource, 0) / UNIT


def cost(hardware: Hardware, amount: float) -> float | None:
    """Returns the price of that many units for one hour, or None if the hardware has no price."""
    price = hardware.price_per_hour if hardware.resource else None
    return None if price is None else price * amount


@dataclass(frozen=True)
class Allotment:
    """The part of a pool that one environment has."""

    env: str
    guaranteed: float
    spare: float
    """The spare capacity of the environment and of its departments."""


@dataclass(frozen=True)
class Pool:
    """The nodes of one Hardware in one cluster."""

    cluster: Cluster
    hardware: Hardware
    allotments: Sequence[Allotment]

    @property
    def nodes(self) -> int:
        return self.cluster.nodes[self.hardware.name]

    @property
    def size(self) -> float:
        return units(self.hardware, self.hardware.node) * self.nodes

    @property
    def unassigned(self) -> float:
        """The units that no environment has. It is negative if more is promised than the nodes have."""
        return round(self.size - sum(part.guaranteed + part.spare for part in self.allotments), 3)


def pools(facts: Facts) -> Iterator[Pool]:
    """Yields each cluster's pools. A cluster that several environments use counts once, with a part for each."""
    platform, order = facts.platform, [env.name for env in facts.environments]
    for cluster in platform.clusters.values():
        for name in cluster.nodes:
            hardware, by_env, allotments = platform.hardware[name], guarantees(name, cluster, platform), []
            for env in sorted(by_env, key=order.index):
                # What is reserved for anything but a tenant is spare capacity.
                reserved = {owner: units(hardware, amounts) for owner, amounts in by_env[env].items()}
                guaranteed = sum(amount for owner, amount in reserved.items() if owner in platform.tenants)
                spare = sum(amount for owner, amount in reserved.items() if owner not in platform.tenants)
                allotments.append(Allotment(env, guaranteed, spare))
            yield Pool(cluster, hardware, allotments)


def whole_gpus(platform: Platform) -> int:
    """Counts the physical GPUs. One that is cut into slices counts once, however many kinds of slice it has."""
    counts = {}
    for cluster in platform.clusters.values():
        for name, nodes in cluster.nodes.items():
            hardware = platform.hardware[name]
            pieces = hardware.cut.per_gpu * hardware.cut.replicas if hardware.cut else 1
            counts[cluster.name, hardware.pool] = nodes * hardware.gpus // pieces
    return sum(counts.values())
