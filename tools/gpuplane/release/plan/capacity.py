"""Finds the GPUs and cost that a tenant gains or loses, and the runs that may now be preempted."""

from collections.abc import Iterator, Sequence

from gpuplane.model import labels
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Quota
from gpuplane.model.quantities import Resources, readable, shortfall, total
from gpuplane.model.values import Json
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot

_STARTING = ("run-starts", "run-replaced", "service-added", "service-rolls")
_NO_QUOTA = Quota({}, {}, {}, False)


def quota_changes(before: Snapshot, after: Snapshot, tenant: str) -> Iterator[Consequence]:
    """Yields the changes in a tenant's guarantee, and in what it may borrow and lend."""
    old, new = before.quotas(tenant), after.quotas(tenant)
    for hardware in sorted(old.keys() | new.keys()):
        was, now = old.get(hardware, _NO_QUOTA), new.get(hardware, _NO_QUOTA)
        if change := _gpus_change(before, after, hardware, was.guarantee, now.guarantee):
            text, details = change
            yield Consequence("quota", tenant, None, f"its guarantee {text}", details=details)
        elif was.guarantee != now.guarantee and any((*was.guarantee.values(), *now.guarantee.values())):
            summary = f"its guarantee of {hardware} goes from {_amounts(was.guarantee)} to {_amounts(now.guarantee)}"
            yield Consequence("quota", tenant, None, summary, details={"hardware": hardware})
        elif was is _NO_QUOTA or now is _NO_QUOTA:
            summary = f"it may {'no longer' if now is _NO_QUOTA else 'now'} borrow {hardware}"
            yield Consequence("quota", tenant, None, summary, details={"hardware": hardware})
        for verb, old_limit, new_limit in (("borrow", was.borrow, now.borrow), ("lend", was.lend, now.lend)):
            old_gpus = "unlimited" if old_limit is None else before.gpus(hardware, old_limit)
            new_gpus = "unlimited" if new_limit is None else after.gpus(hardware, new_limit)
            if old_gpus != new_gpus and hardware in old and hardware in new:
                summary = f"the {hardware} GPUs that it may {verb} go from {old_gpus} to {new_gpus}"
                yield Consequence("quota", tenant, None, summary, details={"hardware": hardware})


def usage_changes(before: Snapshot, after: Snapshot, tenant: str) -> Iterator[Consequence]:
    """Yields the changes in the GPUs that a tenant asks for. Runs count in full, and services at their minimum."""
    old, new = (_demand(snapshot, tenant, most=False) for snapshot in (before, after))
    for hardware in sorted(old.keys() | new.keys()):
        if change := _gpus_change(before, after, hardware, old.get(hardware, {}), new.get(hardware, {})):
            text, details = change
            yield Consequence("usage", tenant, None, f"what its components ask for {text}", details=details)


def exposed_runs(
    before: Snapshot, after: Snapshot, tenant: str, changes: Sequence[Consequence]
) -> Iterator[Consequence]:
    """Yields the existing runs and schedules that may now be preempted.

    That needs more demand than the guarantee covers, and also a smaller guarantee or new work with a higher priority.
    """
    old, new = before.quotas(tenant), after.quotas(tenant)
    shrunk = {name for name in old.keys() & new.keys() if shortfall(old[name].guarantee, new[name].guarantee)}
    priorities_differ = before.priorities != after.priorities
    if not shrunk and not changes and not priorities_differ:
        return
    demand, earlier = _demand(after, tenant, most=True), _demand(before, tenant, most=True)
    for hardware, quota in new.items():
        if not shortfall(demand.get(hardware, {}), quota.guarantee):
            continue
        has_grown = shortfall(demand[hardware], earlier.get(hardware, {}))
        kinds = (*_STARTING, "service-changes") if has_grown else _STARTING
        starting = {change.component for change in changes if change.kind in kinds}
        ranked = list(_ranked(after, tenant, hardware))
        rivals = [(rank, work.component_name) for rank, work in ranked if work.component_name in starting]
        top_rank, top = max(rivals, default=(0, None))
        overtaken = _overtaken(before, ranked) if priorities_differ else {}
        for rank, run in ranked:
            if not (run.lifecycle == "run" or run.is_schedule) or run.path not in before.files:
                continue
            if hardware in shrunk:
                reason = f"the smaller {hardware} guarantee no longer covers all of the tenant's work"
            elif higher := top if top and top_rank > rank else overtaken.get(_priority_of(run)):
                reason = f"{higher} has a higher priority, and the {hardware} guarantee does not cover both"
            else:
                continue
            subject = "the run" if run.lifecycle == "run" else "a run of"
            summary, details = f"{subject} {run.name} may be preempted: {reason}", {"hardware": hardware}
            yield Consequence("run-exposed", tenant, run.component_name, summary, True, details)


def _ranked(snapshot: Snapshot, tenant: str, hardware: str) -> Iterator[tuple[int, Manifest]]:
    """Yields a tenant's components on one hardware, each with the value of its priority."""
    for manifest in snapshot.components(tenant):
        if manifest.workloads and manifest.workloads[0].hardware == hardware:
            yield snapshot.priorities.get(_priority_of(manifest), 0), manifest


def _overtaken(before: Snapshot, ranked: Sequence[tuple[int, Manifest]]) -> dict[str, str]:
    """Returns, for each priority, a component that ranks above it now and did not before.

    When a priority's value changes, Kueue gives the new value to existing work too.
    """
    was = before.priorities
    in_use = {_priority_of(manifest): (rank, manifest.component_name) for rank, manifest in ranked}
    return {
        lower: component
        for lower, (low, _) in in_use.items()
        for higher, (high, component) in in_use.items()
        if high > low and was.get(higher, high) <= was.get(lower, low)
    }


def _priority_of(manifest: Manifest) -> str:
    return labels.priority_of(manifest.workloads[0].body)


def _demand(snapshot: Snapshot, tenant: str, *, most: bool) -> dict[str, Resources]:
    """Returns what a tenant's components ask for by hardware, at their most or their fewest replicas."""
    result: dict[str, Resources] = {}
    for manifest in snapshot.components(tenant):
        for workload in manifest.workloads:
            amounts = workload.most if most else workload.least
            result[workload.hardware] = total((result.get(workload.hardware, {}), amounts))
    return result


def _gpus_change(
    before: Snapshot, after: Snapshot, hardware: str, old: Resources, new: Resources
) -> tuple[str, Json] | None:
    """Describes a change in the number or the cost of GPUs, as text and as details. Returns None if there is none."""
    was, now = before.gpus(hardware, old), after.gpus(hardware, new)
    old_cost, new_cost = before.cost(hardware, was), after.cost(hardware, now)
    if was == now and old_cost == new_cost:
        return None
    cost = None if old_cost is None or new_cost is None else round(new_cost - old_cost, 4)
    priced = "" if cost is None else f", {cost:+,.2f} an hour"
    details = {"hardware": hardware, "gpusBefore": was, "gpusAfter": now, "costPerHour": cost}
    return f"goes from {was} to {now} {hardware} GPUs ({now - was:+}{priced})", details


def _amounts(resources: Resources) -> str:
    parts = (f"{readable(name, resources[name])} {name}" for name in ("cpu", "memory") if name in resources)
    return " and ".join(parts) or "nothing"
