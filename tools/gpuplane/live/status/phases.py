"""One component's phase, from its objects' conditions, its Workloads and its pods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuplane.live.status import pods
from gpuplane.live.status.conditions import changed, created, holding, owners
from gpuplane.live.status.parts import Parts
from gpuplane.live.status.queue import Queue
from gpuplane.live.status.results import State
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.platform import Hardware
from gpuplane.model.values import Json, dig

_SUCCESS = ("Complete", "Completed", "Succeeded")
_UNSEEN = State("queued", "unseen", "Kueue has not taken it up yet")


@dataclass(frozen=True)
class Judge:
    catalogue: Catalogue
    queue: Queue
    warnings: Sequence[Json]
    parts: Parts
    hardware: Hardware | None

    def runs(self, among: Sequence[Json]) -> list[Json]:
        return [body for body in among if (kind := self.catalogue.kind_of(body)) and kind.is_run]

    def state(self) -> State:
        objects = self.parts.objects
        kinds = [
            (body, kind) for body in objects if (kind := self.catalogue.kind_of(body)) and kind.is_queued
        ]
        if any(map(is_being_deleted, objects)):
            return State("not-synced", "deleting", "it is being deleted")
        if runs := self.runs(objects):
            return self._of_runs(runs)
        if kinds and all(kind.queued for _, kind in kinds):
            return self._of_schedule()
        if kinds:
            stopped = all(kind.replicas and dig(body, kind.replicas) == 0 for body, kind in kinds)
            return State("idle", "scaled-to-zero", "it has no replicas") if stopped else self._of_service()
        claims = [body for body in objects if body["kind"] == "PersistentVolumeClaim"]
        phases = {dig(claim, ("status", "phase")) for claim in claims}
        if "Lost" in phases:
            return State("failed", "volume", "the storage behind it is gone")
        if phases - {"Bound"}:
            message = "it has no storage yet, which may come only with its first use"
            return State("starting", "volume", message, since=created(objects[0]))
        return State("ready", since=created(objects[0]))

    def _workloads_of(self, run: Json) -> list[Json]:
        return [each for each in self.parts.workloads if run["metadata"]["uid"] in owners(each)]

    def _of_runs(self, runs: Sequence[Json]) -> State:
        """It has ended only when each of them has."""
        states = [self._ending(run) or self._under_way(run) for run in runs]
        return min(
            states, key=lambda s: (s.phase == "succeeded", s.phase == "failed", s.reason != "deactivated")
        )

    def _ending(self, run: Json) -> State | None:
        """For a kind whose conditions have other names, Kueue's verdict stands in."""
        verdicts = (holding(each, "Finished") for each in self._workloads_of(run))
        verdict = next((each for each in verdicts if each.get("reason") in ("Succeeded", "Failed")), {})
        if not (end := holding(run, *_SUCCESS, "Failed") or verdict):
            return None
        if end["type"] in _SUCCESS or (end is verdict and end["reason"] == "Succeeded"):
            return State("succeeded", since=changed(end))
        if end.get("reason") == "DeadlineExceeded":
            cause = ("time-limit", "it reached its time limit")
        else:
            cause = self._last_failure() or ("error", "it ended with an error")
        return State("failed", *cause, end.get("message"), changed(end))

    def _last_failure(self) -> tuple[str, str] | None:
        """A pod that was stopped to make room has not failed by itself."""
        failed = (pod for pod in reversed(self.parts.pods) if pods.phase_of(pod) == "Failed")
        causes = (pods.cause_of_failure(pod) for pod in failed if not pods.was_displaced(pod))
        return next(filter(None, causes), None)

    def _under_way(self, run: Json) -> State:
        kind = self.catalogue.kinds[run["apiVersion"], run["kind"]]
        workload = next((each for each in self._workloads_of(run) if not holding(each, "Finished")), None)
        admitted = holding(workload or {}, "Admitted")
        if (
            not admitted
            and dig(run, kind.suspend or ()) is not True
            and not holding(workload or {}, "Evicted")
        ):
            state = self._of_pods(run)
            message = "it was started without Kueue's admission, so no quota counts it"
            return replace(state, reason="unadmitted", message=message) if state.phase == "running" else state
        if not workload:
            return replace(_UNSEEN, since=created(run))
        return self.queue.state(workload, self.hardware) or replace(
            self._of_pods(run), since=changed(admitted)
        )

    def _of_pods(self, run: Json) -> State:
        alive = list(filter(pods.is_alive, self.parts.pods))
        phases = [pods.phase_of(pod) for pod in self.parts.pods]
        running, done = phases.count("Running"), phases.count("Succeeded")
        refused = pods.refusal([run], self.parts.pods, self.warnings)
        found = pods.trouble(alive, self.warnings) or refused
        # Workers wait for each other, so they run only when all do. Pods that take turns are under way for good.
        if (alive and running == len(alive) and not refused) or done:
            progress = f"{running} running, {done} done" if done else ""
            return replace(found, phase="running") if found else State("running", message=progress)
        if not (alive or found) and (cause := self._last_failure()):
            return State("starting", "retrying", f"{cause[1]}, and is tried again")
        message = f"{running} of {len(alive)} pods have started" if running else "its pods are being started"
        return found or State("starting", "creating", message)

    def _of_schedule(self) -> State:
        runs = self.runs(self.parts.children)
        if active := [run for run in runs if not self._ending(run)]:
            earlier = [
                pod
                for pod in self.parts.pods
                if active[-1]["metadata"]["uid"] in owners(pod) or pods.is_alive(pod)
            ]
            return replace(self, parts=replace(self.parts, pods=earlier))._under_way(active[-1])
        last = self._ending(runs[-1]) if runs else None
        if last is None:
            return State("idle", "scheduled", "it waits for its schedule")
        how = f"its last run {last.phase}" + (f": {last.message}" if last.message else "")
        return State("idle", "scheduled", f"it waits for its schedule; {how}", last.detail, last.since)

    def _of_service(self) -> State:
        """Each replica has a Workload of its own."""
        replicas = [each for each in self.parts.workloads if not holding(each, "Finished")]
        alive = list(filter(pods.is_alive, self.parts.pods))
        size = max(1, sum(each.get("count", 1) for each in dig(replicas, (0, "spec", "podSets"), ())))
        ready, wanted = sum(bool(holding(pod, "Ready")) for pod in alive) // size, -(-len(alive) // size)
        waits = (self.queue.state(each, self.hardware) for each in replicas)
        found = pods.trouble(alive, self.warnings) or next(filter(None, waits), None)
        found = found or pods.refusal([*self.parts.objects, *self.parts.children], alive, self.warnings)
        since = min(filter(None, (changed(holding(each, "Admitted")) for each in replicas)), default=None)
        if ready:
            message = f"{ready} of {wanted} replicas ready"
            state = (
                replace(found, message=f"{message}; {found.message}")
                if found
                else State("running", None, message)
            )
            return replace(state, phase="running", since=since)
        if found:
            return replace(found, since=found.since or since)
        if any(pods.phase_of(pod) == "Running" for pod in alive):
            return State("starting", "not-ready", "it has started, and does not answer yet", since=since)
        if not replicas and any(dig(pod, ("spec", "schedulingGates")) for pod in alive):
            return _UNSEEN
        return State("starting", "creating", "its pods are being started", since=since)
