"""Decides which Hardware each flavor becomes, and which nodes belong to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from gpuplane.importing.names import name_candidates, source_name, unscoped
from gpuplane.importing.nodes import Node, distinguishing_label, is_accelerator
from gpuplane.importing.objects import Item
from gpuplane.importing.queues import Limits, QuotaOwner
from gpuplane.importing.results import Destination
from gpuplane.model import flavors as flavor_rules
from gpuplane.model import mig
from gpuplane.model.findings import Origin
from gpuplane.model.platform import Hardware

POOL_LABEL = "gpuplane.dev/pool"
MIG = "nvidia.com/mig-"


@dataclass(eq=False)
class Offer:
    """One kind of GPU of one flavor, or a flavor without GPUs."""

    flavor: str
    item: Item | None
    resource: str | None
    quotas: Sequence[Mapping[str, Limits]]
    labels: dict[str, str]
    name: str
    existing: Hardware | None = None

    @property
    def main(self) -> str:
        return self.resource or "cpu"

    @property
    def profile(self) -> str:
        return self.main.removeprefix(MIG).removesuffix(".shared") if self.main.startswith(MIG) else ""


@dataclass(eq=False)
class Pool:
    """The nodes that become one Hardware document. If it has several offers, they are its MIG slices."""

    name: str
    offers: list[Offer]
    labels: dict[str, str]
    nodes: list[Node] = field(default_factory=list)
    count: int = 0
    """The number of nodes of the commonest size that its Nodes add up to."""
    faults: dict[str, str] = field(default_factory=dict)
    """What is wrong with each of its Nodes that is out of service, by name."""
    is_autoscaled: bool = False

    @property
    def existing(self) -> Hardware | None:
        return self.offers[0].existing


def mig_models(offers: Sequence[Offer]) -> list[str]:
    """Lists the GPU models on which the offers' MIG profiles fit together."""
    layout = {offer.profile: 1 for offer in offers}
    if len(layout) < len(offers) or any(offer.main.endswith(".shared") for offer in offers):
        return []
    return [
        name for name, known in mig.MODELS.items() if layout.keys() <= known.keys() and mig.fits(name, layout)
    ]


def read_pools(
    owners: Sequence[QuotaOwner], flavors: Mapping[str, Item], nodes: Sequence[Node], to: Destination
) -> list[Pool]:
    """Groups the flavors that have quota into pools, each with its name, labels and nodes."""
    offers = list(_offers(owners, flavors, nodes, to))
    taken, groups = set(to.platform.hardware), dict[object, list[Offer]]()
    for offer in offers:
        offer.existing = _existing(offer, to, [other.existing for other in offers])
        offer.name = offer.existing.name if offer.existing else source_name(offer.name, taken)
        taken.add(offer.name)
        same_nodes = frozenset(offer.labels.items()) or offer.flavor
        key = offer.existing.pool if offer.existing else (same_nodes,) if offer.profile else offer
        groups.setdefault(key, []).append(offer)
    pools = []
    for first, *others in groups.values():
        if first.existing:
            pools.append(Pool(first.existing.pool, [first, *others], dict(first.existing.node_labels)))
        elif others and mig_models([first, *others]):
            name = source_name(f"{first.flavor[:24]}-nodes", taken)
            pools.append(Pool(name, [first, *others], first.labels))
            taken.add(name)
        else:
            pools += (Pool(member.name, [member], member.labels) for member in (first, *others))
    _assign_nodes(pools, nodes)
    _give_distinct_labels(pools, nodes, to)
    return pools


def _offers(
    owners: Sequence[QuotaOwner], flavors: Mapping[str, Item], nodes: Sequence[Node], to: Destination
) -> Iterator[Offer]:
    for flavor in sorted({name for owner in owners for name in owner.quotas}):
        item, quotas = (
            flavors.get(flavor),
            [owner.quotas[flavor] for owner in owners if flavor in owner.quotas],
        )
        # A label in a source needs a value, so an empty one stays unhandled, and is reported.
        written = item.spec["nodeLabels"].entries() if item else {}
        labels = {key: label.keep().text() for key, label in written.items() if label.text()}
        covered = sorted({name for own in quotas for name in own})
        used = {name for own in quotas for name, limits in own.items() if limits.nominal or limits.borrow}
        gpus = [name for name in covered if is_accelerator(name)]
        if used & {*gpus, "cpu", "memory"}:
            gpus = [name for name in gpus if name in used]
        else:
            # A queue covers the same resources for all its flavors, so zeros do not say what these nodes have.
            declared = to.platform.hardware.values()
            known = {hardware.resource for hardware in declared if hardware.node_labels == labels}
            own = [node for node in nodes if labels.items() <= node.labels.items()]
            seen = [name for name in gpus if name in known or any(node.offers(name) for node in own)]
            gpus = (seen if known or own else gpus)[:1]
        name = unscoped(item) if item else flavor
        resources: list[str | None] = [*gpus] or [None] * bool({"cpu", "memory"} & set(covered))
        for resource in resources:
            own_name = f"{name[:16]}-{str(resource).rpartition('/')[2]}" if len(gpus) > 1 else name
            yield Offer(flavor, item, resource, quotas, labels, own_name)


def _existing(offer: Offer, to: Destination, claimed: Sequence[Hardware | None]) -> Hardware | None:
    """Finds an offer's declared Hardware: one with the same labels, or one that an earlier import gave more labels."""
    env = to.platform.environments.get(to.env)
    elsewhere = {
        name
        for cluster in (env.clusters if env else ())
        if cluster.name != to.cluster
        for name in cluster.nodes
    }
    alike = [
        hardware
        for hardware in to.platform.hardware.values()
        if hardware.resource == offer.resource and not hardware.slices and hardware.name not in elsewhere
        if offer.labels.items() <= hardware.node_labels.items() and hardware not in claimed
    ]
    name, *numbered = islice(name_candidates(offer.name), 9)
    ranked = [
        *(hardware for hardware in alike if hardware.name == name),
        *(hardware for hardware in alike if hardware.node_labels == offer.labels),
        *(hardware for hardware in alike if hardware.name in numbered),
    ]
    return next(iter(ranked), None)


def _assign_nodes(pools: Sequence[Pool], nodes: Sequence[Node]) -> None:
    """Puts each node in one pool: the matching one with the most labels."""
    ordered = sorted(pools, key=lambda pool: -len(pool.offers[0].labels))
    for node in nodes:
        if not (node.allocatable.get("cpu") and node.allocatable.get("memory")):
            node.item.root.drop("it lists no allocatable cpu and memory")
            continue
        for pool in ordered:
            has_labels = pool.offers[0].labels.items() <= node.labels.items()
            if has_labels and all(node.offers(offer.resource) for offer in pool.offers):
                pool.nodes.append(node)
                node.item.root.keep()
                node.item.became.append(f"Hardware {pool.name}")
                break


def _give_distinct_labels(pools: Sequence[Pool], nodes: Sequence[Node], to: Destination) -> None:
    """Adds labels to the new pools until Kueue cannot take one flavor for another."""
    new = {pool.name: pool for pool in pools if not pool.existing}
    for pool in new.values():
        pool.labels = pool.labels or distinguishing_label(pool.nodes, nodes) or {POOL_LABEL: pool.name}
    cluster = to.platform.clusters.get(to.cluster)
    old = [to.platform.hardware[name] for name in (cluster.nodes if cluster else ())]
    old += [pool.existing for pool in pools if pool.existing]
    while True:
        present = [
            *old,
            *(Hardware(name, Origin(""), None, {}, new[name].labels, (), (), None) for name in new),
        ]
        ambiguous = (flavor_rules.exclusions(hardware, present) for hardware in present)
        names = {hardware.name for hardware in ambiguous if isinstance(hardware, Hardware)}
        if not (unmarked := [new[name] for name in names & new.keys() if POOL_LABEL not in new[name].labels]):
            return
        for pool in unmarked:
            pool.labels = pool.labels | {POOL_LABEL: pool.name}
