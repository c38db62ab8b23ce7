"""Finds the Workloads that a lender could preempt."""

from collections.abc import Iterator, Sequence

from gpuplane.live.objects import changed_at, name_of, true_condition
from gpuplane.live.status import usage
from gpuplane.model.platform import Environment, Tenant
from gpuplane.model.quantities import less, shortfall, total
from gpuplane.model.values import Json, dig


def reclaimable(tenant: Tenant, env: Environment, workloads: Sequence[Json]) -> Iterator[str]:
    """Yields the names of those of a tenant's Workloads that Kueue may preempt for another tenant.

    Kueue takes them in order for as long as the tenant uses more than its guarantee. See `CandidatesOrdering` in its
    pkg/scheduler/preemption/common/ordering.go, and `candidateIsValid` in classical/candidate_generator.go beside it.
    """
    admitted = sorted(filter(usage.has_quota, workloads), key=_order)
    for hardware, quota in tenant.quota.get(env.name, {}).items():
        own = [workload for workload in admitted if env.flavor(hardware) in _flavors(workload)]
        used = total(map(usage.reserved, own))
        for workload in own:
            if not shortfall(used, quota.guarantee):
                break
            yield name_of(workload)
            used = less(used, usage.reserved(workload))


def _order(workload: Json) -> tuple[bool, int, float, str]:
    since = changed_at(true_condition(workload, "QuotaReserved"))
    is_staying = not true_condition(workload, "Evicted")
    priority = dig(workload, ("spec", "priority"), 0)
    return is_staying, priority, -since.timestamp() if since else 0, workload["metadata"]["uid"]


def _flavors(workload: Json) -> set[str]:
    assignments = dig(workload, ("status", "admission", "podSetAssignments"), ())
    return {flavor for assignment in assignments for flavor in assignment.get("flavors", {}).values()}
