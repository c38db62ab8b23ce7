"""Works out one component's phase from its objects' conditions, its Workloads and its pods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuplane.live.objects import changed_at, created_at, owners, true_condition
from gpuplane.live.status import pods
from gpuplane.live.status.parts import Parts
from gpuplane.live.status.queue import Queue
from gpuplane.live.status.results import State
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.platform import Hardware
from gpuplane.model.values import Json, dig

_SUCCESS = ("Complete", "Completed", "Succeeded")
_UNSEEN = State("queued", "unseen", "Kueue has not seen it yet")


@dataclass(frozen=True)
class PhaseFinder:
    """Finds the state of one component that is in the cluster."""

    catalogue: Catalogue
    queue: Queue
    warnings: Sequence[Json]
    parts: Parts
    hardware: Hardware | None

    def runs(self, among: Sequence[Json]) -> list[Json]:
        """Returns those of the objects that run once."""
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
            return State("starting", "volume", message, since=created_at(objects[0]))
        return State("ready", since=created_at(objects[0]))

    def _workloads_of(self, run: Json) -> list[Json]:
        return [workload for workload in self.parts.workloads if run["metadata"]["uid"] in owners(workload)]

    def _of_runs(self, runs: Sequence[Json]) -> State:
        """Returns the state of a component's runs together. It has ended only when each of them has."""
        states = [self._ending(run) or self._under_way(run) for run in runs]
        return min(
            states, key=lambda s: (s.phase == "succeeded", s.phase == "failed", s.reason != "deactivated")
        )

    def _ending(self, run: Json) -> State | None:
        """Returns how a run ended, or None if it has not.

        For a kind whose conditions have other names, the Finished condition of Kueue's Workload is used.
        """
        verdicts = (true_condition(workload, "Finished") for workload in self._workloads_of(run))
        verdict = next((found for found in verdicts if found.get("reason") in ("Succeeded", "Failed")), {})
        if not (end := true_condition(run, *_SUCCESS, "Failed") or verdict):
            return None
        if end["type"] in _SUCCESS or (end is verdict and end["reason"] == "Succeeded"):
            return State("succeeded", since=changed_at(end))
        if end.get("reason") == "DeadlineExceeded":
            cause = ("time-limit", "it reached its time limit")
        else:
            cause = self._last_failure() or ("error", "it ended with an error")
        return State("failed", *cause, end.get("message"), changed_at(end))

    def _last_failure(self) -> tuple[str, str] | None:
        """Returns the reason and message for the last pod that failed, unless it was only stopped to make room."""
        failed = (pod for pod in reversed(self.parts.pods) if pods.phase_of(pod) == "Failed")
        causes = (pods.cause_of_failure(pod) for pod in failed if not pods.was_displaced(pod))
        return next(filter(None, causes), None)

    def _under_way(self, run: Json) -> State:
        """Returns the state of a run that has not ended."""
        kind = self.catalogue.kinds[run["apiVersion"], run["kind"]]
        workload = next((own for own in self._workloads_of(run) if not true_condition(own, "Finished")), None)
        admitted = true_condition(workload or {}, "Admitted")
        is_suspended = dig(run, kind.suspend or ()) is True
        if not (admitted or is_suspended or true_condition(workload or {}, "Evicted")):
            state = self._of_pods(run)
            message = "it was started without Kueue's admission, so no quota counts it"
            return replace(state, reason="unadmitted", message=message) if state.phase == "running" else state
        if not workload:
            return replace(_UNSEEN, since=created_at(run))
        waiting = self.queue.state(workload, self.hardware)
        return waiting or replace(self._of_pods(run), since=changed_at(admitted))

    def _of_pods(self, run: Json) -> State:
        alive = list(filter(pods.is_alive, self.parts.pods))
        phases = [pods.phase_of(pod) for pod in self.parts.pods]
        running, done = phases.count("Running"), phases.count("Succeeded")
        refused = pods.creation_error([run], self.parts.pods, self.warnings)
        found = pods.first_problem(alive, self.warnings) or refused
        # Workers wait for each other, so a run is running only when all its pods are, or once any has succeeded.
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
            uid = active[-1]["metadata"]["uid"]
            current = [pod for pod in self.parts.pods if uid in owners(pod) or pods.is_alive(pod)]
            return replace(self, parts=replace(self.parts, pods=current))._under_way(active[-1])
        last = self._ending(runs[-1]) if runs else None
        if last is None:
            return State("idle", "scheduled", "it waits for its schedule")
        how = f"its last run {last.phase}" + (f": {last.message}" if last.message else "")
        return State("idle", "scheduled", f"it waits for its schedule; {how}", last.detail, last.since)

    def _of_service(self) -> State:
        """Returns the state of a service, each of whose replicas has a Workload of its own."""
        replicas = [workload for workload in self.parts.workloads if not true_condition(workload, "Finished")]
        alive = list(filter(pods.is_alive, self.parts.pods))
        size = max(1, sum(pod_set.get("count", 1) for pod_set in dig(replicas, (0, "spec", "podSets"), ())))
        ready, wanted = (
            sum(bool(true_condition(pod, "Ready")) for pod in alive) // size,
            -(-len(alive) // size),
        )
        waits = (self.queue.state(replica, self.hardware) for replica in replicas)
        found = pods.first_problem(alive, self.warnings) or next(filter(None, waits), None)
        found = found or pods.creation_error(
            [*self.parts.objects, *self.parts.children], alive, self.warnings
        )
        since = min(
            filter(None, (changed_at(true_condition(replica, "Admitted")) for replica in replicas)),
            default=None,
        )
        if ready:
            message = f"{ready} of {wanted} replicas ready"
            state = found or State("running")
            message += f"; {found.message}" if found else ""
            return replace(state, phase="running", message=message, since=since)
        if found:
            return replace(found, since=found.since or since)
        if any(pods.phase_of(pod) == "Running" for pod in alive):
            return State("starting", "not-ready", "it has started, and does not answer yet", since=since)
        if not replicas and any(dig(pod, ("spec", "schedulingGates")) for pod in alive):
            return _UNSEEN
        return State("starting", "creating", "its pods are being started", since=since)
