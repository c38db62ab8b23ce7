"""Which Hardware each flavor's quota becomes quota of, and which nodes belong to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from gpuplane.importing.names import source_name, spellings, unscoped
from gpuplane.importing.nodes import Node, is_accelerator, telling_label
from gpuplane.importing.objects import Item
from gpuplane.importing.queues import Holder, Limits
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
    """One Hardware document. With several offers, they are its MIG slices."""

    name: str
    offers: list[Offer]
    labels: dict[str, str]
    nodes: list[Node] = field(default_factory=list)
    count: int = 0
    """What its Nodes add up to."""

    @property
    def existing(self) -> Hardware | None:
        return self.offers[0].existing


def mig_models(offers: Sequence[Offer]) -> list[str]:
    layout = {each.profile: 1 for each in offers}
    if len(layout) < len(offers) or any(each.main.endswith(".shared") for each in offers):
        return []
    return [
        name for name, known in mig.MODELS.items() if layout.keys() <= known.keys() and mig.fits(name, layout)
    ]


def read_pools(
    holders: Sequence[Holder], flavors: Mapping[str, Item], nodes: Sequence[Node], to: Destination
) -> list[Pool]:
    offers = list(_offers(holders, flavors, nodes, to))
    taken, groups = set(to.platform.hardware), dict[object, list[Offer]]()
    for offer in offers:
        offer.existing = _existing(offer, to, [each.existing for each in offers])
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
            pools.append(
                Pool(source_name(f"{first.flavor[:24]}-nodes", taken), [first, *others], first.labels)
            )
            taken.add(pools[-1].name)
        else:
            pools += (Pool(each.name, [each], each.labels) for each in (first, *others))
    _assign(pools, nodes)
    _tell_apart(pools, nodes, to)
    return pools


def _offers(
    holders: Sequence[Holder], flavors: Mapping[str, Item], nodes: Sequence[Node], to: Destination
) -> Iterator[Offer]:
    for flavor in sorted({name for holder in holders for name in holder.quotas}):
        item, quotas = flavors.get(flavor), [each.quotas[flavor] for each in holders if flavor in each.quotas]
        # A source's label has a value, so one without is left for the report.
        written = item.spec["nodeLabels"].entries() if item else {}
        labels = {key: each.keep().text() for key, each in written.items() if each.text()}
        covered = sorted({name for own in quotas for name in own})
        used = {name for own in quotas for name, each in own.items() if each.nominal or each.borrow}
        gpus = [name for name in covered if is_accelerator(name)]
        if used & {*gpus, "cpu", "memory"}:
            gpus = [name for name in gpus if name in used]
        else:
            # A queue covers the same resources for all its flavors, so zeros do not say what these nodes have.
            known = {each.resource for each in to.platform.hardware.values() if each.node_labels == labels}
            own = [node for node in nodes if labels.items() <= node.labels.items()]
            seen = [name for name in gpus if name in known or any(node.offers(name) for node in own)]
            gpus = (seen if known or own else gpus)[:1]
        name = unscoped(item) if item else flavor
        resources: list[str | None] = [*gpus] or [None] * bool({"cpu", "memory"} & set(covered))
        for resource in resources:
            own_name = f"{name[:16]}-{str(resource).rpartition('/')[2]}" if len(gpus) > 1 else name
            yield Offer(flavor, item, resource, quotas, labels, own_name)


def _existing(offer: Offer, to: Destination, claimed: Sequence[Hardware | None]) -> Hardware | None:
    """One with the same labels, or with its name and more labels, as an earlier import leaves it."""
    env = to.platform.environments.get(to.env)
    elsewhere = {
        name for each in (env.clusters if env else ()) if each.name != to.cluster for name in each.nodes
    }
    alike = [
        each
        for each in to.platform.hardware.values()
        if each.resource == offer.resource and not each.slices and each.name not in elsewhere
        if offer.labels.items() <= each.node_labels.items() and each not in claimed
    ]
    name, *numbered = islice(spellings(offer.name), 9)
    ranked = [
        *(each for each in alike if each.name == name),
        *(each for each in alike if each.node_labels == offer.labels),
        *(each for each in alike if each.name in numbered),
    ]
    return next(iter(ranked), None)


def _assign(pools: Sequence[Pool], nodes: Sequence[Node]) -> None:
    """A node is counted once, for the most specific labels that it has."""
    ordered = sorted(pools, key=lambda pool: -len(pool.offers[0].labels))
    for node in nodes:
        if not (node.allocatable.get("cpu") and node.allocatable.get("memory")):
            node.item.root.drop("it states no allocatable cpu and memory")
            continue
        for pool in ordered:
            if pool.offers[0].labels.items() <= node.labels.items() and all(
                node.offers(each.resource) for each in pool.offers
            ):
                pool.nodes.append(node)
                node.item.root.keep()
                node.item.became.append(f"Hardware {pool.name}")
                break


def _tell_apart(pools: Sequence[Pool], nodes: Sequence[Node], to: Destination) -> None:
    new = {pool.name: pool for pool in pools if not pool.existing}
    for pool in new.values():
        pool.labels = pool.labels or telling_label(pool.nodes, nodes) or {POOL_LABEL: pool.name}
    cluster = to.platform.clusters.get(to.cluster)
    old = [to.platform.hardware[name] for name in (cluster.nodes if cluster else ())]
    old += [pool.existing for pool in pools if pool.existing]
    while True:
        present = [
            *old,
            *(Hardware(name, Origin(""), None, {}, new[name].labels, (), (), None) for name in new),
        ]
        confused = (flavor_rules.exclusions(each, present) for each in present)
        names = {each.name for each in confused if isinstance(each, Hardware)}
        if not (unmarked := [new[name] for name in names & new.keys() if POOL_LABEL not in new[name].labels]):
            return
        for pool in unmarked:
            pool.labels = pool.labels | {POOL_LABEL: pool.name}
