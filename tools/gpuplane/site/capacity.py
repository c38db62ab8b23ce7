"""Each cluster's hardware, divided into what is guaranteed, spare and unassigned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuplane.model.platform import Cluster, Hardware, Platform
from gpuplane.model.quantities import UNIT, Resources
from gpuplane.site.facts import Facts


def units(hardware: Hardware, resources: Resources) -> float:
    """GPUs or slices; CPUs on hardware that has neither."""
    return resources.get(hardware.main_resource, 0) / UNIT


def cost(hardware: Hardware, amount: float) -> float | None:
    """For an hour of so many units. None where there is no price."""
    price = hardware.price_per_hour if hardware.resource else None
    return None if price is None else price * amount


@dataclass(frozen=True)
class Allotment:
    env: str
    guaranteed: float
    spare: float
    """The environment's own and its departments'."""


@dataclass(frozen=True)
class Pool:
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
        """Negative if more is promised than the nodes have."""
        return round(self.size - sum(each.guaranteed + each.spare for each in self.allotments), 3)


def pools(facts: Facts) -> Iterator[Pool]:
    """A cluster that environments share is counted once, with a part for each."""
    platform, order = facts.platform, [env.name for env in facts.environments]
    for (cluster, name), by_env in facts.promises.items():
        hardware, allotments = platform.hardware[name], []
        for env in sorted(by_env, key=order.index):
            held = {holder: units(hardware, amounts) for holder, amounts in by_env[env].items()}
            guaranteed = sum(amount for holder, amount in held.items() if holder in platform.tenants)
            spare = sum(amount for holder, amount in held.items() if holder not in platform.tenants)
            allotments.append(Allotment(env, guaranteed, spare))
        yield Pool(platform.clusters[cluster], hardware, allotments)


def whole_gpus(platform: Platform) -> int:
    """A GPU that is cut into slices counts once, however many kinds of slice it has."""
    counts = {}
    for cluster in platform.clusters.values():
        for name, nodes in cluster.nodes.items():
            hardware = platform.hardware[name]
            pieces = hardware.cut.per_gpu * hardware.cut.replicas if hardware.cut else 1
            counts[cluster.name, hardware.pool] = nodes * hardware.gpus // pieces
    return sum(counts.values())
