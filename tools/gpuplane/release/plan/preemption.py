"""Finds the runs that a change lets Kueue preempt, or would keep it from admitting again.

A plan cannot see which runs have finished, so all that are in the sources count. While a queue uses more than its
guarantee, another tenant can reclaim from it. Kueue then takes the lowest priorities first, as `CandidatesOrdering` in
pkg/scheduler/preemption/common/ordering.go has it, and stops when the queue is within its guarantee.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from gpuplane.model import labels
from gpuplane.model.findings import listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.quantities import UNIT, Resources, less, readable, shortfall, total
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import dig
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.runs import about_run, is_batch, lasting_runs
from gpuplane.release.plan.snapshot import Snapshot

_STARTING = ("run-starts", "run-replaced", "service-added", "service-rolls")


class _Queue:
    """One hardware in one tenant's queue, on one side of a change. Its components are parsed on first use."""

    def __init__(self, snapshot: Snapshot, tenant: str, hardware: str) -> None:
        assert snapshot.cohort
        self.snapshot, self.cohort, self.tenant = snapshot, snapshot.cohort, snapshot.platform.tenants[tenant]
        self.hardware, self.quota = snapshot.platform.hardware[hardware], snapshot.quotas(tenant)[hardware]
        self.nodes = self.cohort.env.cluster_of(hardware).nodes[hardware]
        self.most = self.cohort.most(self.quota, hardware, self.tenant.department)
        self.spare = self.cohort.spare(hardware, self.tenant.department)
        can_borrow = shortfall(self.most, self.quota.guarantee) is not None
        self.can_lose_loans = can_borrow and self.cohort.has_other_owner(self.quota, hardware)

    @cached_property
    def work(self) -> list[Manifest]:
        components = self.snapshot.components(self.tenant.name)
        return [
            found
            for found in components
            if found.workloads and found.workloads[0].hardware == self.hardware.name
        ]

    @cached_property
    def demand(self) -> Resources:
        """Returns what all its work asks for at once, with each service at its most replicas."""
        return total(map(_need, self.work))

    @cached_property
    def room(self) -> Resources:
        """Returns the most that one run can get, borrowing included."""
        services = (service for service in self.work if not is_batch(service))
        return less(
            self.most, total(workload.least for service in services for workload in service.workloads)
        )

    @cached_property
    def uncovered(self) -> set[str]:
        """Returns the priorities whose runs can lose borrowed GPUs: those that do not fit with all that is above."""
        if not self.can_lose_loans:
            return set()
        by_rank: dict[int, list[Manifest]] = {}
        for manifest in self.work:
            by_rank.setdefault(self.rank(manifest), []).append(manifest)
        used: Resources = {}
        found: set[str] = set()
        for rank in sorted(by_rank, reverse=True):
            used = total((used, *map(_need, by_rank[rank])))
            if shortfall(used, self.quota.guarantee):
                found.update(map(_priority_of, by_rank[rank]))
        return found

    def rank(self, manifest: Manifest) -> int:
        return self.snapshot.priorities.get(_priority_of(manifest), 0)

    def obstacle(self, run: Manifest) -> str | None:
        """Says why a run could never be admitted or placed, if it could not."""
        if resource := self.hardware.lacking(need := _need(run), self.room):
            left = readable(resource, max(0, self.room.get(resource, 0)))
            needs = self.hardware.amount(resource, need[resource])
            return f"it needs {needs}, and the tenant can now get {left} for a run, borrowing included"
        if not all(workload.fits_on(self.hardware.node, self.nodes, 1) for workload in run.workloads):
            return f"its pods no longer fit on the {self.nodes} {self.hardware.name} nodes"
        return None


def exposed_runs(
    before: Snapshot, after: Snapshot, tenant: str, changes: Sequence[Consequence], published: TenantRelease
) -> Iterator[Consequence]:
    """Yields, for each of a tenant's runs and schedules, the gravest thing that its queue may now do to it."""
    if not after.paths.get(tenant):
        return
    for hardware in after.quotas(tenant):
        new = _Queue(after, tenant, hardware)
        old = _Queue(before, tenant, hardware) if hardware in before.quotas(tenant) else new
        if changes or _may_be_worse(old, new):
            lasting = {run.path for run in lasting_runs(before, after, tenant, published)}
            yield from _Exposure(old, new, changes).of_runs(lasting)


def queue_dangers(
    before: Snapshot, after: Snapshot, tenant: str, changes: Sequence[Consequence]
) -> Iterator[str]:
    """Yields what a tenant's queue may now do to runs of which nothing is known."""
    starting = {change.component for change in changes if change.kind in _STARTING}
    settings = before.platform.settings
    usual = before.priorities[settings.default_priority] if settings else 0
    granted = before.platform.tenants[tenant].traits
    may_burst = any(
        trait.borrows and (trait.name in granted or not trait.needs_grant)
        for trait in before.catalogue.traits.values()
    )
    for name in before.quotas(tenant):
        if name not in after.quotas(tenant):
            yield f"its quota of {name} goes"
            continue
        old, new = _Queue(before, tenant, name), _Queue(after, tenant, name)
        if shortfall(old.quota.guarantee, new.quota.guarantee):
            yield f"its {name} guarantee is smaller"
        if new.nodes < old.nodes or shortfall(old.hardware.node, new.hardware.node):
            yield f"{name} has fewer or smaller nodes"
        if (old.hardware.node_labels, old.hardware.taints) != (new.hardware.node_labels, new.hardware.taints):
            yield f"{name} has other node labels or taints"
        # When others lend less, only a run that is larger than the guarantee can be stranded.
        lower_limit = (may_burst or old.quota.borrow != new.quota.borrow) and shortfall(old.most, new.most)
        if lower_limit or (new.can_lose_loans and _other_claims(old, new)):
            yield f"it can borrow less {name}, or must give it back sooner"
        higher = (work for work in (new.work if starting else ()) if new.rank(work) > usual)
        if names := [work.component_name for work in higher if work.component_name in starting]:
            yield f"{listing(names)} may preempt them on {name}"
    if any(after.priorities.get(name, value) != value for name, value in before.priorities.items()):
        yield "the values of the priorities change"


def _other_claims(old: _Queue, new: _Queue) -> str | None:
    """Says why other tenants now have more claim to what a run borrows."""
    if old.tenant.department != new.tenant.department:
        return "it may be on borrowed capacity, and its tenant moves to another department"
    if resource := new.hardware.lacking(old.spare, new.spare):
        was = readable(resource, old.spare[resource])
        now = new.hardware.amount(resource, new.spare.get(resource, 0))
        return f"it may be on spare capacity, which nobody reclaims, and that goes from {was} to {now}"
    if (new.tenant.weight or UNIT) < (old.tenant.weight or UNIT):
        return "it may be on borrowed capacity, and its tenant's weight in fair sharing goes down"
    return None


def _may_be_worse(old: _Queue, new: _Queue) -> bool:
    """Returns whether the platform's side of a queue has changed in a way that can expose a run. It parses no file."""

    def amounts(queue: _Queue) -> tuple[Resources, ...]:
        return queue.quota.guarantee, queue.most, queue.spare, queue.hardware.node, {"nodes": queue.nodes}

    def facts(queue: _Queue) -> tuple[object, ...]:
        return queue.can_lose_loans, queue.tenant.department, queue.tenant.weight, queue.snapshot.priorities

    return any(map(shortfall, amounts(old), amounts(new))) or facts(old) != facts(new)


class _Exposure:
    """What one change does to the runs in one queue."""

    def __init__(self, old: _Queue, new: _Queue, changes: Sequence[Consequence]) -> None:
        self._old, self._new, self._name = old, new, new.hardware.name
        kinds = (*_STARTING, "service-changes") if shortfall(new.demand, old.demand) else _STARTING
        self._starting = {change.component for change in changes if change.kind in kinds}
        starting = [work for work in new.work if work.component_name in self._starting]
        self._top = max(((new.rank(work), work.component_name) for work in starting), default=None)
        rolling = {change.component for change in changes if change.kind == "service-rolls"}
        surges = (_surge(work) for work in starting if work.component_name in rolling)
        self._is_short = shortfall(total((new.demand, *surges)), new.quota.guarantee)
        self._overtaken = _overtaken(old.snapshot, new)

    def of_runs(self, lasting: set[str]) -> Iterator[Consequence]:
        old, new, details = self._old, self._new, {"hardware": self._name}
        for run in filter(is_batch, new.work):
            is_uncovered = _priority_of(run) in new.uncovered
            if run.path not in lasting:
                if is_uncovered and run.component_name in self._starting:
                    yield self._borrows(run, risky=not new.snapshot.catalogue.borrows(run.traits))
            elif (obstacle := new.obstacle(run)) and not old.obstacle(run):
                yield about_run(
                    "run-stranded", run, f"cannot start again if it is interrupted: {obstacle}", details
                )
            elif new.nodes < old.nodes:
                fewer = f"{self._name} goes from {old.nodes} to {new.nodes} nodes"
                yield about_run("run-exposed", run, f"is interrupted if its node goes: {fewer}", details)
            elif reason := self._why_preempted(run) or (is_uncovered and _other_claims(old, new)):
                yield about_run("run-exposed", run, f"may be preempted: {reason}", details)
            elif is_uncovered and _priority_of(run) not in old.uncovered:
                yield self._borrows(run, risky=True)
            elif reason := self._why_waits(run):
                yield about_run(
                    "run-exposed", run, f"may wait longer if it is interrupted: {reason}", details
                )

    def _why_preempted(self, run: Manifest) -> str | None:
        """Says why the tenant's own guarantee or its own work now exposes a run."""
        if not self._is_short:
            return None
        if shortfall(self._old.quota.guarantee, self._new.quota.guarantee):
            return f"the smaller {self._name} guarantee no longer covers all of the tenant's work"
        outranks = self._top and self._top[0] > self._new.rank(run) and self._top[1]
        if higher := outranks or self._overtaken.get(_priority_of(run)):
            return f"{higher} has a higher priority, and the {self._name} guarantee does not cover both"
        return None

    def _why_waits(self, run: Manifest) -> str | None:
        """Says why there is less to borrow for a run.

        A run that fits the guarantee is not named for another tenant's limits, or each would reach the whole fleet.
        """
        old, new = self._old, self._new
        is_own_change = (old.quota, old.tenant.department) != (new.quota, new.tenant.department)
        lost = {name: min(amount, old.most.get(name, 0)) for name, amount in new.demand.items()}
        if (is_own_change or new.snapshot.catalogue.borrows(run.traits)) and (
            resource := new.hardware.lacking(lost, new.most)
        ):
            now = new.hardware.amount(resource, new.most.get(resource, 0))
            return f"the most that the tenant can get goes from {readable(resource, old.most[resource])} to {now}"
        return None

    def _borrows(self, run: Manifest, *, risky: bool) -> Consequence:
        new = self._new
        resource = new.hardware.lacking(new.demand, new.quota.guarantee) or ""
        asked = new.hardware.amount(resource, new.demand[resource])
        text = (
            f"may borrow, and be preempted when the owner wants that back: the tenant's work asks for {asked} in all, "
            f"and its guarantee is {readable(resource, new.quota.guarantee.get(resource, 0))}"
        )
        if not new.snapshot.catalogue.borrows(run.traits):
            text += (
                f". To prevent it, keep the runs that have not finished within the guarantee, or have borrow: 0 set "
                f"for {self._name} in {new.tenant.origin.file} so that they wait their turn"
            )
        return about_run("run-borrows", run, text, {"hardware": self._name}, risky=risky)


def _overtaken(before: Snapshot, queue: _Queue) -> dict[str, str]:
    """Returns, for each priority, a component that ranks above it now and did not before.

    When a priority's value changes, Kueue gives the new value to existing work too.
    """
    was = before.priorities
    in_use = {_priority_of(work): (queue.rank(work), work.component_name) for work in queue.work}
    return {
        lower: component
        for lower, (low, _) in in_use.items()
        for higher, (high, component) in in_use.items()
        if high > low and was.get(higher, high) <= was.get(lower, low)
    }


def _need(manifest: Manifest) -> Resources:
    return total(workload.most for workload in manifest.workloads)


def _surge(service: Manifest) -> Resources:
    """Returns what a service asks for beyond its replicas while it rolls."""
    return total(
        workload.replica
        for workload in service.workloads
        if workload.kind.rollout and dig(workload.body, (*workload.kind.rollout, "rollingUpdate", "maxSurge"))
    )


def _priority_of(manifest: Manifest) -> str:
    return labels.priority_of(manifest.workloads[0].body)
