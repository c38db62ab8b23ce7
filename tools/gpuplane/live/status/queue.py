"""Explains why Kueue has not admitted a Workload, or has taken its quota back.

It matches parts of Kueue's messages, which come from these files under Kueue's `pkg/`: `scheduler/scheduler.go`,
`scheduler/flavorassigner/flavorassigner.go`, `scheduler/preemption/preemption.go` and
`cache/scheduler/tas_flavor_snapshot.go`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from gpuplane.live.objects import changed_at, created_at, name_of, true_condition
from gpuplane.live.status import usage
from gpuplane.live.status.evictions import evictions_of
from gpuplane.live.status.parts import Parts
from gpuplane.live.status.quotas import QuotaUsage, reserved
from gpuplane.live.status.results import Live, State
from gpuplane.model import labels
from gpuplane.model.findings import listing
from gpuplane.model.objects import condition
from gpuplane.model.platform import Hardware, Tenant
from gpuplane.model.quantities import less, readable, shortfall
from gpuplane.model.values import Json, dig

_PREEMPTOR = re.compile(r"\(UID: ([-0-9a-f]+),")
_PREEMPTING_QUEUE = re.compile(r"preemptor path: \S*/([^/;\s]+);")
_REQUEUED = {
    "PodsReadyTimeout": ("start-timeout", "its pods did not all start in time"),
    "NodeFailures": ("node-failure", "one of its nodes failed"),
}


class Queue:
    """One tenant's queue in one cluster. No other tenant's work ever waits in it."""

    def __init__(self, tenant: Tenant, quotas: QuotaUsage, live: Live, parts: Mapping[str, Parts]) -> None:
        self._tenant, self._quotas = tenant, quotas
        self.body = next((q for q in live.queues if name_of(q) == tenant.local_queue(quotas.env.name)), None)
        self._using_quota: dict[str, dict[str, None]] = {}
        self._owners: dict[str, str] = {}
        for own in parts.values():
            for workload in own.workloads:
                self._owners |= dict.fromkeys(map(workload["metadata"].get, ("name", "uid")), own.component)
                if usage.has_quota(workload):
                    hardware = labels.of(own.objects[0], labels.HARDWARE)
                    self._using_quota.setdefault(hardware, {})[own.component] = None
        self._order = live.waiting_order
        self._places = {name: index for index, name in enumerate(self._order)}

    def place(self, workload: Json) -> tuple[int | None, list[str]]:
        """Returns a Workload's position in the queue, counted from 1, and the components that are ahead of it."""
        if (index := self._places.get(name_of(workload))) is None:
            return None, []
        return index + 1, list(dict.fromkeys(self._owners.get(name, name) for name in self._order[:index]))

    def has_room(self, workload: Json, hardware: Hardware) -> bool:
        """Returns whether a waiting Workload fits in the unused part of the guarantee."""
        env = self._quotas.env
        if not (quota := self._tenant.quota.get(env.name, {}).get(hardware.name)):
            return False
        unused = less(quota.guarantee, reserved(self.body, env.flavor(hardware.name)))
        return not shortfall(usage.requested(workload), unused)

    def state(self, workload: Json, hardware: Hardware | None) -> State | None:
        """Returns why a Workload is not running, or None if it is admitted."""
        evicted = true_condition(workload, "Evicted")
        if workload["spec"].get("active") is False:
            return _deactivated(workload)
        if evicted.get("reason") == "Preempted":
            return self._preempted(workload, hardware)
        if true_condition(workload, "Admitted") and not evicted:
            return None
        state = self._waiting(workload, hardware)
        if evicted.get("reason") in _REQUEUED:
            reason, cause = _REQUEUED[evicted["reason"]]
            state = State("queued", reason, f"{cause}, so it is back in the queue", evicted.get("message"))
        return replace(state, since=changed_at(evicted) or created_at(workload))

    def _preempted(self, workload: Json, hardware: Hardware | None) -> State:
        evicted = true_condition(workload, "Evicted")
        detail, cause = evicted.get("message", ""), condition(workload, "Preempted").get("reason")
        if cause == "InClusterQueue":
            winner = self._owners.get(next(iter(_PREEMPTOR.findall(detail)), ""))
            reason, message = "outranked", f"gave way to {winner or 'other work'}, of higher priority"
        else:
            queues, env = _PREEMPTING_QUEUE.findall(detail), self._quotas.env.name
            named = (t.name for t in self._quotas.platform.tenants.values() if t.cluster_queue(env) in queues)
            why = "its fair share" if cause == "InCohortFairSharing" else "its guarantee"
            reason, message = "reclaimed", f"it was borrowing, and {next(named, 'a tenant')} took back {why}"
        more = self._waiting(workload, hardware).message if usage.is_waiting(workload) else ""
        return State("preempted", reason, message, detail, changed_at(evicted), more and f"now {more}")

    def _waiting(self, workload: Json, hardware: Hardware | None) -> State:
        # An evicted Workload keeps its quota until its pods have gone.
        if true_condition(workload, "QuotaReserved") and not true_condition(workload, "Evicted"):
            checks = [c for c in dig(workload, ("status", "admissionChecks"), ()) if c["state"] != "Ready"]
            detail = "; ".join(f"{check['name']}: {check['message'] or check['state']}" for check in checks)
            message = "it has its quota, and waits for nodes to be provided"
            return State("queued", "provisioning", message, detail or None)
        detail = condition(workload, "QuotaReserved").get("message", "")
        active = condition(self.body or {}, "Active")
        if not self.body or active.get("status") == "False" or re.search("is inactive|doesn't exist", detail):
            why = "is held" if self._tenant.held else "is inactive" if self.body else "does not exist yet"
            message = f"the queue of {self._tenant.name} {why}: ask the platform team"
            return State("queued", "queue-inactive", message, detail or active.get("message"))
        if true_condition(workload, "QuotaReserved"):
            cause = true_condition(workload, "Evicted").get("message")
            return State("queued", "stopping", "Kueue is stopping its pods, and then queues it again", cause)
        explained = self._lack_of_quota(workload, hardware, detail) if hardware else None
        if explained:
            return replace(explained, detail=detail or None)
        if detail and not true_condition(workload, "Evicted"):
            return State("queued", "not-admitted", "Kueue cannot admit it", detail)
        return State("queued", "in-line", "it waits for its turn")

    def _lack_of_quota(self, workload: Json, hardware: Hardware, detail: str) -> State | None:
        """Returns which quota a Workload waits for, if that is why it waits.

        Kueue explains only the first of several similar Workloads, so this works it out from the quota's own
        numbers.
        """
        tenant, env = self._tenant, self._quotas.env
        if not (quota := tenant.quota.get(env.name, {}).get(hardware.name)):
            return None
        flavor, wanted = env.flavor(hardware.name), usage.requested(workload)
        used, main = reserved(self.body, flavor), hardware.main_resource
        ordered = {main: 0} | {name: amount for name, amount in wanted.items() if name in quota.guarantee}
        lacking = shortfall(ordered, less(quota.guarantee, used))
        resource = lacking or main
        needs = f"it needs {hardware.amount(resource, wanted.get(resource, 0))}"
        if re.search(rf"in flavor {re.escape(flavor)},[^,]*,?[^,]*maximum capacity", detail):
            return State("queued", "too-large", f"{needs}, more than {tenant.name} can ever have")
        if re.search("allows? to fit|no topology domains", detail):
            return State("queued", "no-room", "no set of nodes has room for its pods", more=needs)
        reclaiming = "Pending the preemption" in detail
        if not lacking and (reclaiming or "insufficient unused quota" in detail):
            to = f" to {listing(names)}" if (names := self._quotas.borrowers(hardware.name)) else ""
            back = ", and being taken back" if reclaiming else ""
            return State("queued", "lent-out", f"the quota is lent out{to}{back}", more=needs)
        if reclaiming:
            return State("queued", "preempting", "other work is being stopped to make room for it")
        has_other_cause = detail and "insufficient" not in detail and not true_condition(workload, "Evicted")
        if not lacking or has_other_cause:
            return None
        own, taken = (readable(resource, amounts.get(resource, 0)) for amounts in (quota.guarantee, used))
        by = f" by {listing(names, 3)}" if (names := list(self._using_quota.get(hardware.name, ()))) else ""
        more = f"{needs}, and {tenant.name} uses {taken} of its {own}, with too little to borrow"
        return State("queued", "quota-in-use", f"the quota is in use{by}", more=more)


def _deactivated(workload: Json) -> State:
    evicted = condition(workload, "Evicted")
    if user := labels.annotation(workload, labels.CANCELLED_BY):
        return State("cancelled", "cancelled", f"{user} cancelled it", since=changed_at(evicted))
    if usage.is_out_of_time(workload):
        reason, message = "time-limit", "it reached its time limit"
    elif usage.is_given_up(workload):
        tries = 1 + sum(e.count for e in evictions_of([workload]) if e.reason == "PodsReadyTimeout")
        reason, message = "deactivated", f"its pods did not start in {tries} tries, so Kueue has given up"
    else:
        reason, message = "deactivated", "it was deactivated, and Kueue will not start it again"
    return State("failed", reason, message, evicted.get("message"), changed_at(evicted))
