"""Proposes Hardware documents."""

from collections.abc import Mapping

from gpuplane.importing import nodes
from gpuplane.importing.amounts import written
from gpuplane.importing.autoscaling import Sign
from gpuplane.importing.objects import Item
from gpuplane.importing.offers import POOL_LABEL, Pool, mig_models
from gpuplane.importing.results import Proposal, Source
from gpuplane.model import mig
from gpuplane.model.findings import listing
from gpuplane.model.hardware import SLICE_TAINT
from gpuplane.model.quantities import UNIT, total
from gpuplane.model.topology import HOSTNAME
from gpuplane.model.values import Json

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def propose_hardware(
    pool: Pool, topologies: Mapping[str, Item], may_grow: Sign | None, out: Proposal
) -> None:
    """Proposes the Hardware for a pool. If it exists already, only notes how it differs.

    `may_grow` says why the pool may be autoscaled, and is None for a fixed one.
    """
    subject, first = f"Hardware {pool.name}", pool.offers[0]
    flavors = list(dict.fromkeys(offer.item for offer in pool.offers if offer.item))
    for item in flavors:
        item.became.append(subject)
    taints = _taints(pool, flavors, out)
    levels = [_topology(item, topologies, subject) for item in flavors]
    others = sorted({name for own in first.quotas for name in own if nodes.is_extra_resource(name)})
    if pool.nodes:
        size, pool.count = nodes.measured_size(pool.nodes, first.main, others)
    else:
        size = nodes.assumed_size(first.quotas, first.main, others)
    pool.faults = nodes.faults(pool.nodes, first.main, pool.existing.taints if pool.existing else taints)
    if old := pool.existing:
        pool.is_autoscaled = old.autoscale is not None
        out.note("assumed", subject, f"it exists, and is assumed to be the nodes of flavor {first.flavor}")
        keys = {taint["key"] for taint in old.taints}
        if lacking := [taint["key"] for taint in taints if taint["key"] not in keys]:
            out.note("lost", subject, f"it is left as it is, without the taint {listing(lacking)}", "taints")
        if any(level is not None for level in levels) and not old.topology:
            out.note("lost", subject, "it is left as it is, without the flavor's topology", "topology")
        return
    spec: Json = {"resource": first.resource} if first.resource else {}
    flavor_names = listing(dict.fromkeys(offer.flavor for offer in pool.offers))
    comments = {"": f"Imported from the ResourceFlavor {flavor_names}."}
    if len(pool.offers) > 1:
        spec, size = _slices(pool, size, others)
        comments["slices"] = "Assumed from the profiles. Compare it with how the GPUs are cut."
        out.note("assumed", subject, f"each GPU is an {spec['model']}, cut as slices says", "slices")
    node: Json = {"gpus": size.pop(first.main) // UNIT} if first.resource else {}
    node |= {name: written(name, size.pop(name)) for name in ("cpu", "memory")}
    shown = ", ".join(f"{key}: {value}" for key, value in node.items())
    spec["node"] = node | ({"resources": {name: written(name, size[name]) for name in size}} if size else {})
    if pool.nodes:
        comments["node"] = "What the Nodes can allocate, less an allowance for DaemonSets."
        message = f"DaemonSets take up to 1 core and 2Gi of a node, which leaves {shown}"
        if (
            len({node.allocatable[first.main] for node in pool.nodes if node.item.name not in pool.faults})
            > 1
        ):
            message += (
                f". Its {len(pool.nodes)} Nodes differ in size, and count as {pool.count} of the commonest"
            )
    else:
        comments["node"] = "Assumed, since no Node was seen. Write what pods can have of one node."
        message = f"no Node of it was seen, so each is assumed to have {shown}"
    out.note("assumed", subject, message, "node")
    spec["nodeLabels"] = pool.labels
    if added := {key: value for key, value in pool.labels.items() if key not in first.labels}:
        label = listing(map("=".join, added.items()))
        todo = "Label the nodes, or use a label they have" if POOL_LABEL in added else "Its Nodes have it"
        comments["nodeLabels"] = f"The flavor's labels also match other nodes, so {label} is added. {todo}."
        out.note("assumed", subject, f"its nodes are identified by {label}. {todo}", "nodeLabels")
    spec |= {"taints": taints} if taints else {}
    spec |= next(({"topology": level} for level in levels if level is not None), {})
    # A flavor that gpuplane rendered without a topology comes from a Hardware whose author wanted none.
    if "topology" not in spec and not any(item.rendered_for for item in flavors):
        field = "topology"
        if may_grow and may_grow.is_clear:
            field, spec["autoscale"], pool.is_autoscaled = "autoscale", {}, True
            comments[field] = "An autoscaler adds its nodes. For a fixed pool, write topology: {} instead."
            message = (
                f"it is autoscaled, as {may_grow.reason}. So the Cluster's count of its nodes is a maximum"
            )
        elif may_grow:
            message = (
                f"it may be autoscaled, as {may_grow.reason}. Add autoscale: {{}}, or else topology: {{}}"
            )
        else:
            spec["topology"] = {}
            comments["topology"] = (
                "For a fixed pool. If an autoscaler adds the nodes, write autoscale: {} instead."
            )
            message = "it is a fixed pool, so Kueue admits work only once it has found nodes for it"
        out.note("assumed", subject, message, field)
    out.sources.append(Source(f"platform/hardware-{pool.name}.yaml", "Hardware", pool.name, spec, comments))


def _taints(pool: Pool, flavors: list[Item], out: Proposal) -> list[Json]:
    """Returns a pool's taints. A flavor's tolerations become taints too, as workloads tolerate their hardware's."""
    found: dict[tuple[str, str], Json] = {}
    for item in flavors:
        for entry in (*item.spec["nodeTaints"].items(), *item.spec["tolerations"].items()):
            if not (key := entry["key"].text()):
                entry.drop("workloads tolerate only the taints that their Hardware names")
                continue
            entry["operator"].keep().choice("Equal", "Exists")
            taint = {"key": entry["key"].keep().text(), "value": entry["value"].text()}
            taint["effect"] = entry["effect"].keep().choice(*_EFFECTS)
            if not entry["effect"].text():
                entry["effect"].note("assumed", f"{key} has no effect given, so NoSchedule is tolerated")
            if key == SLICE_TAINT or found.setdefault((key, taint["effect"]), taint) == taint:
                entry["value"].keep()
    for taint in pool.nodes[0].taints if pool.nodes else ():
        identity = (taint.get("key", ""), taint.get("effect", ""))
        if identity not in found and all(taint in node.taints for node in pool.nodes):
            found[identity] = taint
            message = f"its workloads tolerate {identity[0]}, which all its Nodes have"
            out.note("assumed", f"Hardware {pool.name}", message, "taints")
    return [{key: value for key, value in taint.items() if value} for taint in found.values()]


def _topology(flavor: Item, topologies: Mapping[str, Item], subject: str) -> Json | None:
    """Returns the Hardware's `topology` for a flavor, or None if it has none."""
    if not (name := flavor.spec["topologyName"]).text():
        return None
    if (item := topologies.get(name.text())) is None:
        name.drop(f"the Topology {name.text()} is not in the input, so its levels are lost")
        return None
    name.keep()
    item.became.append(subject)
    levels = [level["nodeLabel"] for level in item.spec["levels"].items()]
    above = [level for level in levels if level.text() != HOSTNAME]
    if len(above) == len(levels):
        item.spec["levels"].note("changed", "single nodes become the lowest level")
    for level in levels:
        if level.text() == HOSTNAME:
            level.keep()
    kept = zip(("rack", "block"), reversed(above), strict=False)
    return {level: {"label": field.keep().text()} for level, field in kept}


def _slices(pool: Pool, size: dict[str, int], others: list[str]) -> tuple[Json, dict[str, int]]:
    """Returns the Hardware's fields that cut the GPUs into slices, and the size of the whole node."""
    first, models = pool.offers[0], mig_models(pool.offers)
    labels = pool.nodes[0].labels if pool.nodes else pool.labels
    product = labels.get("nvidia.com/gpu.product", "").lower()
    model = next((name for name in models if all(part in product for part in name.split("-"))), models[0])
    layout, gpus = {offer.profile: 1 for offer in pool.offers}, 8
    if pool.nodes:
        counts = {offer.profile: pool.nodes[0].allocatable[offer.main] // UNIT for offer in pool.offers}
        # The fewest GPUs that could be cut alike into what a node has.
        for gpus in range(1, min(*counts.values(), 16) + 1):
            cut = {profile: count // gpus for profile, count in counts.items()}
            if max(cut.values()) <= 7 and not any(n % gpus for n in counts.values()) and mig.fits(model, cut):
                layout = cut
                break
    else:
        sizes = (nodes.assumed_size(offer.quotas, offer.main, others, gpus * UNIT) for offer in pool.offers)
        size = total(sizes)
    slices = {offer.name: {"mig": offer.profile, "perGpu": layout[offer.profile]} for offer in pool.offers}
    whole = {name: amount for name, amount in size.items() if not nodes.is_accelerator(name)}
    return {"resource": "nvidia.com/gpu", "model": model, "slices": slices}, whole | {first.main: gpus * UNIT}
