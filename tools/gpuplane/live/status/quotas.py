"""Works out how much of each guarantee is used, how much is borrowed beyond it, and how much is lent."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from gpuplane.live.status.results import QuotaStatus
from gpuplane.model import labels
from gpuplane.model.capacity import Cohort
from gpuplane.model.platform import Environment, Platform, Tenant
from gpuplane.model.quantities import UNIT, Resources, parse
from gpuplane.model.values import Json, dig


def reserved(queue: Json | None, flavor: str) -> Resources:
    """Returns the resources of one flavor that a LocalQueue or a ClusterQueue has reserved."""
    return {
        resource["name"]: parse(resource.get("total", 0))
        for entry in dig(queue, ("status", "flavorsReservation"), ())
        if entry["name"] == flavor
        for resource in entry.get("resources", ())
    }


class QuotaUsage:
    """The use of quota in one cluster. `cluster_queues` is None for a user who may not list them."""

    def __init__(self, platform: Platform, env: Environment, cluster_queues: Sequence[Json] | None) -> None:
        self.platform, self.env, self._cohort = platform, env, Cohort(platform, env)
        self.knows_others = cluster_queues is not None
        self._queues = {labels.of(queue, labels.PROJECT): queue for queue in cluster_queues or ()}
        self._excess = cache(self._count_excess)
        self._lent = cache(self._count_lent)

    def status(self, tenant: Tenant, hardware: str, queue: Json | None) -> QuotaStatus:
        """Returns a tenant's use of one Hardware. `queue` is its LocalQueue."""
        quota, resource = tenant.quota[self.env.name][hardware], self._resource(hardware)
        guaranteed = quota.guarantee.get(resource, 0)
        used = reserved(queue, self.env.flavor(hardware)).get(resource, 0)
        lent: float | None = None
        if used >= guaranteed or dig(quota.lend, (resource,)) == 0:
            lent = 0
        elif self.knows_others:
            lent = round(self._lent(hardware)[tenant.name] / UNIT, 2)
        return QuotaStatus(
            hardware,
            self.env.cluster_of(hardware).name,
            "cpu" if resource == "cpu" else "gpu",
            guaranteed / UNIT,
            used / UNIT,
            max(0, used - guaranteed) / UNIT,
            lent,
        )

    def borrowers(self, hardware: str) -> list[str]:
        """Returns the tenants that use more of a Hardware than their guarantee."""
        return sorted(name for name, excess in self._excess(hardware).items() if excess > 0)

    def _resource(self, hardware: str) -> str:
        return self.platform.hardware[hardware].main_resource

    def _count_excess(self, hardware: str) -> dict[str, int]:
        """Returns what each tenant borrows, or as a negative number what it offers to lend."""
        resource, flavor = self._resource(hardware), self.env.flavor(hardware)
        excess = {}
        for name, quota in self._cohort.quotas(hardware).items():
            own = quota.guarantee.get(resource, 0)
            used = reserved(self._queues.get(name), flavor).get(resource, 0)
            excess[name] = max(used - own, -dig(quota.lend, (resource,), own))
        return excess

    def _count_lent(self, hardware: str) -> Mapping[str | None, float]:
        """Returns how much each tenant is lending.

        Kueue does not record whose GPUs a borrower has. They are attributed to the nearest department that has
        some: first to its spare capacity, and then to its idle guarantees in proportion.
        """
        resource, excess = self._resource(hardware), self._excess(hardware)
        lent: dict[str | None, float] = defaultdict(float)

        def within(department: str | None) -> tuple[float, dict[str | None, float]]:
            """Returns what a department still needs to borrow, and what each tenant still offers.

            The key None stands for spare capacity.
            """
            own = {n: e for n, e in excess.items() if self.platform.tenants[n].department == department}
            demand: float = sum(max(0, amount) for amount in own.values())
            offers: dict[str | None, float] = {name: -amount for name, amount in own.items() if amount < 0}
            limits = self._cohort.limits(department, hardware) if department else None
            spare = dig(limits.guarantee if limits else self.env.spare.get(hardware), (resource,), 0)
            for child in self.platform.departments.values():
                if child.parent == department:
                    more, offered = within(child.name)
                    demand, spare = demand + more, spare + offered.pop(None)
                    offers |= offered
            demand, spare = max(0, demand - spare), max(0, spare - demand)
            offered_in_all = sum(offers.values())
            taken = min(1, demand / offered_in_all) if offered_in_all else 0
            for name, amount in offers.items():
                lent[name] += amount * taken
            left = {name: amount * (1 - taken) for name, amount in offers.items()} | {None: spare}
            idle = sum(left.values())
            fraction = min(1, dig(limits and limits.lend, (resource,), idle) / idle) if idle else 0
            return max(0, demand - offered_in_all), {name: amount * fraction for name, amount in left.items()}

        within(None)
        return lent
