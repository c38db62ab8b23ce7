"""Finds the GPUs and cost that a tenant gains or loses."""

from collections.abc import Iterator

from gpuplane.model.platform import Quota
from gpuplane.model.quantities import Resources, readable, total
from gpuplane.model.values import Json
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot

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
            summary = f"its guarantee of {hardware} {_amounts_change(was.guarantee, now.guarantee)}"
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
    old, new = (_demand(snapshot, tenant) for snapshot in (before, after))
    for hardware in sorted(old.keys() | new.keys()):
        if change := _gpus_change(before, after, hardware, old.get(hardware, {}), new.get(hardware, {})):
            text, details = change
            yield Consequence("usage", tenant, None, f"what its components ask for {text}", details=details)


def _demand(snapshot: Snapshot, tenant: str) -> dict[str, Resources]:
    """Returns what a tenant's components ask for by hardware, at their fewest replicas."""
    result: dict[str, Resources] = {}
    for manifest in snapshot.components(tenant):
        for workload in manifest.workloads:
            result[workload.hardware] = total((result.get(workload.hardware, {}), workload.least))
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


def _amounts_change(old: Resources, new: Resources) -> str:
    """Describes a change in cores and memory, or else in the other resources that differ."""
    names = ["cpu", "memory"]
    if all(old.get(name) == new.get(name) for name in names):
        names = [name for name in {**old, **new} if old.get(name) != new.get(name)]

    def amounts(own: Resources) -> str:
        return (
            " and ".join(f"{readable(name, own.get(name, 0))} {name}" for name in names) if own else "nothing"
        )

    return f"goes from {amounts(old)} to {amounts(new)}"
