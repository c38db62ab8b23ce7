"""Works out one component's phase from its objects' conditions, its Workloads and its pods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gpuplane.live.objects import changed_at, created_at, name_of, owners, true_condition
from gpuplane.live.status import pods, usage
from gpuplane.live.status.history import history_of, progress
from gpuplane.live.status.parts import Parts
from gpuplane.live.status.queue import Queue
from gpuplane.live.status.results import History, State, Track
from gpuplane.live.status.tracks import by_track, weight_of
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.objects import condition, is_being_deleted
from gpuplane.model.platform import Hardware
from gpuplane.model.values import Json, dig
from gpuplane.write.terminal import counted

_SUCCESS = ("Complete", "Completed", "Succeeded")
_UNSEEN = State("queued", "unseen", "Kueue has not seen it yet")


def runs_among(objects: Sequence[Json], catalogue: Catalogue) -> list[Json]:
    """Returns those of some objects that run once, such as Jobs and pods."""
    return [
        body
        for body in objects
        if body["kind"] == "Pod" or ((kind := catalogue.kind_of(body)) and kind.is_run)
    ]


@dataclass(frozen=True)
class PhaseFinder:
    """Finds the state of one component that is in the cluster."""

    catalogue: Catalogue
    queue: Queue
    warnings: Sequence[Json]
    parts: Parts
    hardware: Hardware | None
    rendered: Sequence[Json]
    """The objects that git has for it."""
    parameters: Json
    """What its author wrote, for a run with trials."""

    @cached_property
    def history(self) -> History:
        """Returns what has gone wrong. For a schedule, that is with its current run, or else its last."""
        runs = self.runs(self.parts.objects)
        if not runs and (run := self._scheduled_run()):
            return history_of(self._parts_of(run), [run], self.warnings, {})
        return history_of(self.parts, runs, self.warnings, self.parameters)

    @cached_property
    def tracks(self) -> list[Track]:
        """Returns the versions of a service that has several, the stable one first."""
        found = list(by_track(self.parts, self.catalogue))
        tracks = []
        for name, image, parts in found if len(found) > 1 else ():
            own = replace(self, parts=parts)
            (ready, replicas), weight = own._replicas(), weight_of(parts.objects[0], self.rendered)
            tracks.append(Track(name, image, ready, replicas, weight, own._replica_problem()))
        return sorted(tracks, key=lambda track: track.name != "stable")

    def runs(self, among: Sequence[Json]) -> list[Json]:
        return runs_among(among, self.catalogue)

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

    def _end_of(self, run: Json) -> Json:
        """Returns the condition which says that a run has ended, or an empty map.

        For a kind whose conditions have other names, the Finished condition of Kueue's Workload is used.
        """
        if run["kind"] == "Pod" and not pods.is_alive(run):
            return condition(run, "Ready") | {
                "type": pods.phase_of(run),
                "message": dig(run, ("status", "message")),
            }
        verdicts = (true_condition(workload, "Finished") for workload in self._workloads_of(run))
        verdict = next((found for found in verdicts if found.get("reason") in ("Succeeded", "Failed")), {})
        return true_condition(run, *_SUCCESS, "Failed") or verdict

    def _ending(self, run: Json) -> State | None:
        """Returns how a run ended, or None if it has not."""
        if not (end := self._end_of(run)):
            return None
        if end["type"] in _SUCCESS or (end["type"], end.get("reason")) == ("Finished", "Succeeded"):
            return State("succeeded", since=changed_at(end))
        state = State("failed", "error", "it ended with an error", end.get("message"), changed_at(end))
        failure, trials = self.history.cause, self.history.trials
        if end.get("reason") == "DeadlineExceeded":
            message = "it reached its time limit" + (f", with {progress(trials)}" if trials else "")
            return replace(state, reason="time-limit", message=message)
        if failure:
            cause = failure.cause
            state = replace(state, reason=cause.reason, message=failure.message, help=cause.help)
            state = replace(state, detail=cause.detail or state.detail)
        if trials and trials.failed:
            count = f"{len(trials.failed):,} of {counted(trials.total, 'trial')} failed"
            return replace(state, message=f"{count}; {trials.failed[0].message}")
        if trials and not trials.unfinished:
            message = f"{progress(trials)}, but a pod that runs no trial has failed"
            help = "nothing needs to run again. Init containers must succeed whatever TRIAL is"
            return replace(state, reason="error", message=message, help=help)
        return state

    def _under_way(self, run: Json) -> State:
        """Returns the state of a run that has not ended."""
        kind = self.catalogue.kind_of(run)
        workload = next((own for own in self._workloads_of(run) if not true_condition(own, "Finished")), None)
        admitted = true_condition(workload or {}, "Admitted")
        is_suspended = (
            dig(run, kind.suspend or ()) is True if kind else bool(run["spec"].get("schedulingGates"))
        )
        if not (admitted or is_suspended or true_condition(workload or {}, "Evicted")):
            state = self._of_pods(run)
            message = "it was started without Kueue's admission, so no quota counts it"
            return replace(state, reason="unadmitted", message=message) if state.phase == "running" else state
        if not workload:
            return replace(_UNSEEN, since=created_at(run))
        if not (waiting := self.queue.state(workload, self.hardware)):
            return replace(self._of_pods(run), since=changed_at(admitted))
        # Kueue has removed the pods that did not start, and with them the reason.
        if usage.did_not_start(workload) and (warning := pods.last_warning(run, self.warnings)):
            return replace(waiting, more=f"the last warning about its pods was: {warning}")
        return waiting

    def _of_pods(self, run: Json) -> State:
        alive = list(filter(pods.is_alive, self.parts.pods))
        phases = [pods.phase_of(pod) for pod in self.parts.pods]
        running, done = phases.count("Running"), phases.count("Succeeded")
        refused = pods.creation_error([run], self.parts.pods, self.warnings)
        found = pods.first_problem(alive, self.warnings) or refused or pods.pinned(self.parts.pods)
        # Workers wait for each other, so a run is running only when all its pods are, or once any has succeeded.
        # Trials do not wait.
        trials, failure = self.history.trials, self.history.cause
        if (alive and running == len(alive) and not refused) or done or (trials and running):
            message = progress(trials) if trials else f"{running} running, {done} done" if done else ""
            return replace(found, phase="running") if found else State("running", message=message)
        is_spent = (trials and trials.failed) or (self.history.tries and not self.history.tries.left)
        if not (alive or found) and failure and not is_spent:
            message, cause = f"{failure.message}, and is tried again", failure.cause
            return State("starting", "retrying", message, cause.detail, help=cause.help, tells_failure=True)
        message = f"{running} of {len(alive)} pods have started" if running else "its pods are being started"
        return found or State("starting", "creating", message)

    def _scheduled_run(self) -> Json | None:
        """Returns the newest run of a schedule that has not ended, or else its last."""
        runs = self.runs(self.parts.children)
        return ([run for run in runs if not self._end_of(run)] or runs)[-1] if runs else None

    def _parts_of(self, run: Json) -> Parts:
        """Returns the component's live objects, without the pods and Workloads of a schedule's earlier runs."""
        uid = run["metadata"]["uid"]
        current = [pod for pod in self.parts.pods if uid in owners(pod) or pods.is_alive(pod)]
        return replace(self.parts, pods=current, workloads=self._workloads_of(run))

    def _of_schedule(self) -> State:
        run = self._scheduled_run()
        if run and not self._end_of(run):
            state = replace(self, parts=self._parts_of(run))._under_way(run)
            help = f"no later run starts until this one has gone: kubectl delete job {name_of(run)}"
            return replace(state, help=help) if state.reason == "deactivated" else state
        last = self._ending(run) if run else None
        if last is None:
            return State("idle", "scheduled", "it waits for its schedule")
        how = f"its last run {last.phase}" + (f": {last.message}" if last.message else "")
        return replace(last, phase="idle", reason="scheduled", message=f"it waits for its schedule; {how}")

    def _current_workloads(self) -> list[Json]:
        return [workload for workload in self.parts.workloads if not true_condition(workload, "Finished")]

    def _replicas(self) -> tuple[int, int]:
        """Returns how many replicas of a service are ready, and how many it has."""
        alive = list(filter(pods.is_alive, self.parts.pods))
        pod_sets = dig(self._current_workloads(), (0, "spec", "podSets"), ())
        size = max(1, sum(pod_set.get("count", 1) for pod_set in pod_sets))
        return sum(bool(true_condition(pod, "Ready")) for pod in alive) // size, -(-len(alive) // size)

    def _replica_problem(self) -> State | None:
        """Returns the first thing that keeps a replica of a service from running."""
        alive = list(filter(pods.is_alive, self.parts.pods))
        waits = (self.queue.state(replica, self.hardware) for replica in self._current_workloads())
        found = pods.first_problem(alive, self.warnings) or next(filter(None, waits), None)
        if found and found.reason == "deactivated":
            return replace(found, help="fix the cause, publish it with stopped: true, and then without")
        return found or pods.creation_error([*self.parts.objects, *self.parts.children], alive, self.warnings)

    def _of_service(self) -> State:
        """Returns the state of a service, each of whose replicas has a Workload of its own."""
        replicas, (ready, wanted) = self._current_workloads(), self._replicas()
        alive = list(filter(pods.is_alive, self.parts.pods))
        named = (
            replace(t.problem, message=f"{t.name}: {t.problem.message}") for t in self.tracks if t.problem
        )
        found = next(named, None) or self._replica_problem()
        since = min(
            filter(None, (changed_at(true_condition(replica, "Admitted")) for replica in replicas)),
            default=None,
        )
        if ready:
            message = f"{ready} of {wanted} replicas ready"
            if self.tracks:
                message += f" ({', '.join(f'{t.name} {t.ready} of {t.replicas}' for t in self.tracks)})"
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
