"""Computes the most that a tenant can ever use of an environment's hardware, in nested cohorts.

This imitates `potentialAvailable` and `updateCohortResourceNode` in Kueue's pkg/cache/scheduler/resource_node.go.
"""

from dataclasses import dataclass, field

from gpuplane.model.platform import Environment, Platform, Quota
from gpuplane.model.quantities import Resources, less, times, total
from gpuplane.model.values import with_ancestors


@dataclass
class Cohort:
    """The queues of one environment, which borrow from each other, from departments and from its spare capacity."""

    platform: Platform
    env: Environment
    _totals: dict[str, dict[str | None, Resources]] = field(default_factory=dict)
    _owners: dict[str, int] = field(default_factory=dict)

    def quotas(self, hardware: str) -> dict[str, Quota]:
        """Returns each tenant's quota of one hardware, by tenant."""
        listed = {name: tenant.quota.get(self.env.name, {}) for name, tenant in self.platform.tenants.items()}
        return {name: quotas[hardware] for name, quotas in listed.items() if hardware in quotas}

    def limits(self, department: str, hardware: str) -> Quota:
        """Returns a department's quota of one hardware. Without one, it has no limits and no spare capacity."""
        return self.platform.departments[department].quota.get(self.env.name, {}).get(hardware, Quota({}))

    def most(self, quota: Quota, hardware: str, department: str | None = None) -> Resources:
        """Returns a queue's guarantee plus all that it may borrow when every other queue is idle."""
        if not self.platform.lenders_known:
            nodes = self.env.cluster_of(hardware).nodes[hardware]
            return _reach(quota.guarantee, quota, times(self.platform.hardware[hardware].node, nodes))
        if hardware not in self._totals:
            self._totals[hardware] = self._sum_up(hardware)
        totals = self._totals[hardware]
        reach = totals[None]
        for name in reversed(self._lineage(department)):
            reach = _reach(totals[name], self.limits(name, hardware), reach)
        return _reach(quota.guarantee, quota, reach)

    def spare(self, hardware: str, department: str | None) -> Resources:
        """Returns the capacity that is no tenant's guarantee, in the environment and in a department's lineage."""
        own = (self.limits(name, hardware).guarantee for name in self._lineage(department))
        return total((self.env.spare.get(hardware, {}), *own))

    def has_other_owner(self, quota: Quota, hardware: str) -> bool:
        """Returns whether a queue other than the one with this quota has a guarantee, and so could reclaim."""
        if hardware not in self._owners:
            self._owners[hardware] = sum(
                any(own.guarantee.values()) for own in self.quotas(hardware).values()
            )
        return self._owners[hardware] > any(quota.guarantee.values())

    def _lineage(self, department: str | None) -> list[str]:
        """Lists a department and those above it."""
        return with_ancestors(department, lambda name: self.platform.departments[name].parent)

    def _sum_up(self, hardware: str) -> dict[str | None, Resources]:
        """Returns each department's own capacity plus what its members lend. The key None is the environment."""
        departments = self.platform.departments
        totals: dict[str | None, Resources] = {None: self.env.spare.get(hardware, {})}
        totals.update((name, self.limits(name, hardware).guarantee) for name in departments)
        for name, quota in self.quotas(hardware).items():
            above = self.platform.tenants[name].department
            totals[above] = total((totals[above], lendable(quota.guarantee, quota)))
        for name in sorted(departments, key=lambda department: -len(self._lineage(department))):
            above = departments[name].parent
            totals[above] = total((totals[above], lendable(totals[name], self.limits(name, hardware))))
        return totals


def lendable(own: Resources, quota: Quota) -> Resources:
    """Returns the part of `own` that others may borrow, within the quota's lending limit."""
    limit = quota.lend
    return own if limit is None else {name: min(amount, limit[name]) for name, amount in own.items()}


def _reach(own: Resources, quota: Quota, above: Resources) -> Resources:
    """Returns what is not lent plus the most that the parent can have, within the borrowing limit."""
    reach = total((less(own, lendable(own, quota)), above))
    if quota.borrow is None:
        return reach
    return {name: min(amount, own.get(name, 0) + quota.borrow[name]) for name, amount in reach.items()}
