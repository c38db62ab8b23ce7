"""Why Kueue has not admitted a Workload, or has taken its quota back."""

import re
from collections.abc import Mapping
from dataclasses import replace

from gpuplane.live.status import usage
from gpuplane.live.status.conditions import changed, created, holding
from gpuplane.live.status.parts import Parts
from gpuplane.live.status.quotas import Ledger, reserved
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
    """One tenant's, in one cluster. No other tenant's work ever waits in it."""

    def __init__(self, tenant: Tenant, ledger: Ledger, live: Live, parts: Mapping[str, Parts]) -> None:
        self._tenant, self._ledger = tenant, ledger
        self.body = next((q for q in live.queues if q["metadata"]["name"] == tenant.local_queue), None)
        self._holding: dict[str, dict[str, None]] = {}
        self._owners: dict[str, str] = {}
        for own in parts.values():
            for workload in own.workloads:
                self._owners |= dict.fromkeys(map(workload["metadata"].get, ("name", "uid")), own.component)
                if holding(workload, "QuotaReserved") and not holding(workload, "Finished"):
                    hardware = labels.of(own.objects[0], labels.HARDWARE)
                    self._holding.setdefault(hardware, {})[own.component] = None
        self._line = list(live.line or ())
        self._places = {name: index for index, name in enumerate(self._line)}

    def place(self, workload: Json) -> tuple[int | None, list[str]]:
        """Its position from 1, and what is ahead of it."""
        if (index := self._places.get(workload["metadata"]["name"])) is None:
            return None, []
        return index + 1, list(dict.fromkeys(self._owners.get(name, name) for name in self._line[:index]))

    def state(self, workload: Json, hardware: Hardware | None) -> State | None:
        """None once it is admitted."""
        evicted = holding(workload, "Evicted")
        if workload["spec"].get("active") is False:
            return _deactivated(workload)
        if evicted.get("reason") == "Preempted":
            return self._preempted(workload, hardware)
        if holding(workload, "Admitted") and not evicted:
            return None
        state = self._waiting(workload, hardware)
        if evicted.get("reason") in _REQUEUED:
            reason, cause = _REQUEUED[evicted["reason"]]
            state = State("queued", reason, f"{cause}, so it is back in the queue", evicted.get("message"))
        return replace(state, since=changed(evicted) or created(workload))

    def _preempted(self, workload: Json, hardware: Hardware | None) -> State:
        evicted = holding(workload, "Evicted")
        words, cause = evicted.get("message", ""), condition(workload, "Preempted").get("reason")
        if cause == "InClusterQueue":
            winner = self._owners.get(next(iter(_PREEMPTOR.findall(words)), ""))
            reason, message = "outranked", f"gave way to {winner or 'other work'}, of higher priority"
        else:
            queues, env = _PREEMPTING_QUEUE.findall(words), self._ledger.env.name
            named = (t.name for t in self._ledger.platform.tenants.values() if t.cluster_queue(env) in queues)
            why = "its fair share" if cause == "InCohortFairSharing" else "its guarantee"
            reason, message = "reclaimed", f"it was borrowing, and {next(named, 'a tenant')} took back {why}"
        more = self._waiting(workload, hardware).message if usage.is_waiting(workload) else ""
        return State("preempted", reason, message, words, changed(evicted), more and f"now {more}")

    def _waiting(self, workload: Json, hardware: Hardware | None) -> State:
        # An evicted Workload keeps its quota until its pods have gone.
        if holding(workload, "QuotaReserved") and not holding(workload, "Evicted"):
            checks = [c for c in dig(workload, ("status", "admissionChecks"), ()) if c["state"] != "Ready"]
            words = "; ".join(f"{each['name']}: {each['message'] or each['state']}" for each in checks)
            message = "it has its quota, and waits for nodes to be provided"
            return State("queued", "provisioning", message, words or None)
        words = condition(workload, "QuotaReserved").get("message", "")
        active = condition(self.body or {}, "Active")
        if not self.body or active.get("status") == "False" or re.search("is inactive|doesn't exist", words):
            why = "is on hold" if self._tenant.held else "is inactive" if self.body else "does not exist yet"
            message = f"the queue of {self._tenant.name} {why}: ask the platform team"
            return State("queued", "queue-inactive", message, words or active.get("message"))
        if holding(workload, "QuotaReserved"):
            cause = holding(workload, "Evicted").get("message")
            return State("queued", "stopping", "Kueue is stopping its pods, and then queues it again", cause)
        explained = self._short_of(workload, hardware, words) if hardware else None
        if explained:
            return replace(explained, detail=words or None)
        if words and not holding(workload, "Evicted"):
            return State("queued", "not-admitted", "Kueue cannot admit it", words)
        return State("queued", "in-line", "it waits for its turn")

    def _short_of(self, workload: Json, hardware: Hardware, words: str) -> State | None:
        """Kueue explains only the first of several like Workloads, so the quota's own numbers decide."""
        tenant, env = self._tenant, self._ledger.env
        if not (quota := tenant.quota.get(env.name, {}).get(hardware.name)):
            return None
        flavor, wanted = env.flavor(hardware.name), usage.requested(workload)
        used, main = reserved(self.body, flavor), hardware.main_resource
        ordered = {main: 0} | {name: amount for name, amount in wanted.items() if name in quota.guarantee}
        lacking = shortfall(ordered, less(quota.guarantee, used))
        resource = lacking or main
        needs = f"it needs {hardware.amount(resource, wanted.get(resource, 0))}"
        if re.search(rf"in flavor {re.escape(flavor)},[^,]*,?[^,]*maximum capacity", words):
            return State("queued", "too-large", f"{needs}, more than {tenant.name} can ever have")
        if re.search("allows? to fit|no topology domains", words):
            return State("queued", "no-room", "no set of nodes has room for its pods", more=needs)
        reclaiming = "Pending the preemption" in words
        if not lacking and (reclaiming or "insufficient unused quota" in words):
            to = f" to {listing(names)}" if (names := self._ledger.borrowers(hardware.name)) else ""
            back = ", and being taken back" if reclaiming else ""
            return State("queued", "lent-out", f"the quota is lent out{to}{back}", more=needs)
        if reclaiming:
            return State("queued", "preempting", "other work is being stopped to make room for it")
        if not lacking or (words and "insufficient" not in words and not holding(workload, "Evicted")):
            return None
        own, taken = (readable(resource, each.get(resource, 0)) for each in (quota.guarantee, used))
        by = f" by {listing(names, 3)}" if (names := list(self._holding.get(hardware.name, ()))) else ""
        more = f"{needs}, and {tenant.name} uses {taken} of its {own}, with too little to borrow"
        return State("queued", "quota-in-use", f"the quota is in use{by}", more=more)


def _deactivated(workload: Json) -> State:
    evicted = condition(workload, "Evicted")
    if usage.is_out_of_time(workload):
        reason, message = "time-limit", "it reached its time limit"
    else:
        reason, message = "deactivated", "it was deactivated, and Kueue will not start it again"
    return State("failed", reason, message, evicted.get("message"), changed(evicted))
