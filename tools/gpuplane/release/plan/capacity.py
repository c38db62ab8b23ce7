"""GPUs and cost gained or lost, and the runs that this exposes to preemption."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model import labels
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Quota
from gpuplane.model.quantities import Resources, readable, shortfall, total
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.sides import Side

_STARTING = ("run-starts", "run-replaced", "service-added", "service-rolls")
_NOTHING = Quota({}, {}, {}, False)


def quota_changes(before: Side, after: Side, tenant: str) -> Iterator[Consequence]:
    old, new = before.quotas(tenant), after.quotas(tenant)
    for hardware in sorted(old.keys() | new.keys()):
        was, now = old.get(hardware, _NOTHING), new.get(hardware, _NOTHING)
        gpus = before.gpus(hardware, was.guarantee), after.gpus(hardware, now.guarantee)
        if change := _gpus_change("quota", "its guarantee", before, after, tenant, hardware, gpus):
            yield change
        elif was.guarantee != now.guarantee and any((*was.guarantee.values(), *now.guarantee.values())):
            summary = f"its guarantee of {hardware} goes from {_amounts(was.guarantee)} to {_amounts(now.guarantee)}"
            yield Consequence("quota", tenant, None, summary, details={"hardware": hardware})
        elif was is _NOTHING or now is _NOTHING:
            summary = f"it may {'no longer' if now is _NOTHING else 'now'} borrow {hardware}"
            yield Consequence("quota", tenant, None, summary, details={"hardware": hardware})
        for verb, limits in (("borrow", (was.borrow, now.borrow)), ("lend", (was.lend, now.lend))):
            shown = [
                "unlimited" if limit is None else side.gpus(hardware, limit)
                for side, limit in zip((before, after), limits, strict=True)
            ]
            if shown[0] != shown[1] and hardware in old and hardware in new:
                summary = f"the {hardware} GPUs that it may {verb} go from {shown[0]} to {shown[1]}"
                yield Consequence("quota", tenant, None, summary, details={"hardware": hardware})


def usage_changes(before: Side, after: Side, tenant: str, paths: Sequence[str]) -> Iterator[Consequence]:
    """Runs count in full, and services at their minimum."""
    if not paths:
        return
    old, new = (_demand(side, tenant, most=False) for side in (before, after))
    for hardware in sorted(old.keys() | new.keys()):
        gpus = before.gpus(hardware, old.get(hardware, {})), after.gpus(hardware, new.get(hardware, {}))
        what = "what its components ask for"
        if change := _gpus_change("usage", what, before, after, tenant, hardware, gpus):
            yield change


def exposed_runs(
    before: Side, after: Side, tenant: str, changes: Sequence[Consequence]
) -> Iterator[Consequence]:
    """Runs that stay, on hardware where the guarantee no longer holds everything and something now presses."""
    old, new = before.quotas(tenant), after.quotas(tenant)
    shrunk = {name for name in old.keys() & new.keys() if shortfall(old[name].guarantee, new[name].guarantee)}
    is_reranked = _priorities(before) != _priorities(after)
    if not shrunk and not changes and not is_reranked:
        return
    demand, earlier = _demand(after, tenant, most=True), _demand(before, tenant, most=True)
    for hardware, quota in new.items():
        if not shortfall(demand.get(hardware, {}), quota.guarantee):
            continue
        kinds = (
            (*_STARTING, "service-changes")
            if shortfall(demand[hardware], earlier.get(hardware, {}))
            else _STARTING
        )
        starting = {each.component for each in changes if each.kind in kinds}
        ranked = list(_ranked(after, tenant, hardware))
        pressing = [(rank, each.component_name) for rank, each in ranked if each.component_name in starting]
        top_rank, top = max(pressing, default=(0, None))
        overtaken = _overtaken(before, ranked) if is_reranked else {}
        for rank, run in ranked:
            if not (run.lifecycle == "run" or run.is_schedule) or run.path not in before.files:
                continue
            if hardware in shrunk:
                reason = f"the smaller guarantee of {hardware} no longer holds all of the tenant's work"
            elif higher := top if top and top_rank > rank else overtaken.get(_priority_of(run)):
                reason = f"{higher} has a higher priority, and the guarantee of {hardware} does not hold both"
            else:
                continue
            summary = (
                f"{'the run' if run.lifecycle == 'run' else 'a run of'} {run.name} may be preempted: {reason}"
            )
            yield Consequence(
                "run-exposed", tenant, run.component_name, summary, True, {"hardware": hardware}
            )


def _ranked(side: Side, tenant: str, hardware: str) -> Iterator[tuple[int, Manifest]]:
    """A tenant's components on one hardware, each with the value of its priority."""
    for manifest in side.components(tenant):
        if manifest.workloads and manifest.workloads[0].hardware == hardware:
            yield _priorities(side).get(_priority_of(manifest), 0), manifest


def _overtaken(before: Side, ranked: Sequence[tuple[int, Manifest]]) -> dict[str, str]:
    """By priority, a component that outranks it only now. Kueue gives new values to existing work too."""
    was = _priorities(before)
    in_use = {_priority_of(each): (rank, each.component_name) for rank, each in ranked}
    return {
        lower: component
        for lower, (low, _) in in_use.items()
        for higher, (high, component) in in_use.items()
        if high > low and was.get(higher, high) <= was.get(lower, low)
    }


def _priorities(side: Side) -> Mapping[str, int]:
    return side.platform.settings.priorities if side.platform.settings else {}


def _priority_of(manifest: Manifest) -> str:
    return labels.priority_of(manifest.workloads[0].body)


def _demand(side: Side, tenant: str, *, most: bool) -> dict[str, Resources]:
    result: dict[str, Resources] = {}
    for manifest in side.components(tenant):
        for each in manifest.workloads:
            result[each.hardware] = total((result.get(each.hardware, {}), each.most if most else each.least))
    return result


def _gpus_change(
    kind: str, what: str, before: Side, after: Side, tenant: str, hardware: str, gpus: tuple[int, int]
) -> Consequence | None:
    old_cost, new_cost = before.cost(hardware, gpus[0]), after.cost(hardware, gpus[1])
    if gpus[0] == gpus[1] and old_cost == new_cost:
        return None
    cost = None if old_cost is None or new_cost is None else round(new_cost - old_cost, 4)
    priced = "" if cost is None else f", {cost:+,.2f} an hour"
    summary = f"{what} goes from {gpus[0]} to {gpus[1]} {hardware} GPUs ({gpus[1] - gpus[0]:+}{priced})"
    details = {"hardware": hardware, "gpusBefore": gpus[0], "gpusAfter": gpus[1], "costPerHour": cost}
    return Consequence(kind, tenant, None, summary, details=details)


def _amounts(resources: Resources) -> str:
    parts = (f"{readable(name, resources[name])} {name}" for name in ("cpu", "memory") if name in resources)
    return " and ".join(parts) or "nothing"
