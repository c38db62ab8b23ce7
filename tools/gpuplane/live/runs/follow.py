"""`logs` shows what a run's pods have written, and can follow the run through queueing, retries and preemptions."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gpuplane.cluster.errors import ForbiddenError, UnauthorizedError
from gpuplane.live.objects import created_at, name_of
from gpuplane.live.runs.log_streams import Attempt, LogStream, attempts_of, replaced, role_of
from gpuplane.live.runs.target import Target, log_link
from gpuplane.live.runs.waiting import Watcher, described
from gpuplane.live.status.failures import index_of
from gpuplane.live.status.pods import phase_of
from gpuplane.live.status.results import ComponentStatus
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.findings import listing
from gpuplane.model.pods import containers
from gpuplane.model.values import dig
from gpuplane.write.terminal import counted

PATIENCE_SECONDS = 120.0
"""For how long `follow` keeps trying after it has lost the cluster."""
_STATUS_SECONDS = 5.0
"""How often the status is read while logs are coming."""
_STARTING_SECONDS = 0.5
"""How often at most, before any have come. It takes several requests, and finding the pods takes one."""


@dataclass(frozen=True)
class Choice:
    """Which logs to show."""

    previous: bool = False
    rank: int | None = None
    trial: int | None = None
    container: str | None = None
    tail: int | None = None


class Logs:
    """The logs of one run or service. `write` gets their lines, and `tell` what gpuplane has to say."""

    def __init__(
        self, target: Target, choice: Choice, write: Callable[[bytes], None], tell: Callable[[str], None]
    ) -> None:
        self._target, self._choice, self._write, self._tell = target, choice, write, tell
        self._streams: dict[str, LogStream] = {}
        self._lock = threading.Lock()

    def show(self) -> None:
        """Writes the logs as they are now: those of the current attempts, or with `previous` of the earlier ones."""
        status = self._target.observe(with_others=True)
        self._check(status)
        earlier, current = self._attempts()
        for attempt in earlier if self._choice.previous else current:
            if self._choice.previous:
                self._tell(f"An earlier attempt, in {name_of(attempt.pod)}:")
            self._stream(attempt, status, self._choice.tail).read(attempt)
        if self._choice.previous and not earlier and not _lost_attempts(status):
            self._tell(f"{status.name} has had no earlier attempt.")
        elif not self._choice.previous and not current and not status.has_stopped:
            self._tell(f"There are no logs yet. {described(status)}")
        self._tell_of_others(status, [] if self._choice.previous else earlier)

    def follow(self, *, is_new: bool = False) -> ComponentStatus:
        """Writes the logs until the run has ended, and returns its last status. For a service, it does not return."""
        watcher, lost = Watcher(self._target, self._tell), None
        status, read_at = watcher.observe(self._check), time.monotonic()
        earlier, current = ([], []) if is_new else self._attempts()
        if not is_new:
            self._tell_of_others(status, [] if self._choice.previous else earlier)
        left_out = {attempt.key for attempt in ([] if self._choice.previous else earlier)}
        tails = {attempt.key: self._choice.tail for attempt in (*earlier, *current)}
        while True:
            try:
                attempts = [item for some in self._attempts() for item in some if item.key not in left_out]
                streams = [self._stream(attempt, status, tails.get(attempt.key)) for attempt in attempts]
                errors = [stream.error for stream in streams if stream.error]
                for attempt, stream in zip(attempts, streams, strict=True):
                    stream.follow(attempt)
                is_reading = any(stream.is_open for stream in self._streams.values())
                if errors:
                    raise errors[0]
                if status.has_stopped and not is_reading:
                    break
                if any(
                    attempt.has_ended for attempt, s in zip(attempts, streams, strict=True) if not s.is_done
                ):
                    watcher.hurry()
                pause = _STATUS_SECONDS if is_reading else 0 if streams else _STARTING_SECONDS
                if time.monotonic() - read_at >= pause:
                    status, read_at = watcher.observe(), time.monotonic()
                lost = None
            except (ForbiddenError, UnauthorizedError):
                raise
            except OutsideError as error:
                if lost is None:
                    lost = time.monotonic()
                    self._tell(f"The connection is lost, and the run goes on. Trying again: {error}")
                elif time.monotonic() - lost > PATIENCE_SECONDS:
                    raise
            watcher.sleep()
        return status

    def _check(self, status: ComponentStatus) -> None:
        choice, name = self._choice, status.name
        if not self._target.runs_pods(status):
            raise UsageError(f"{name} has the type {status.type}, and runs no pods, so it has no logs")
        if choice.trial is not None and not status.history.trials:
            raise UsageError(f"{name} has no trials. For one pod of a gang, use --rank.")
        if choice.rank is not None and status.history.trials:
            raise UsageError(f"{name} has trials, not ranks. Use --trial.")
        if choice.rank is not None and 0 < status.pod_count <= choice.rank:
            raise UsageError(f"{name} has {counted(status.pod_count, 'pod')}, and their ranks start at 0")
        if choice.rank and status.pods and all(index_of(pod) is None for pod in status.pods):
            raise UsageError(f"no pod of {name} has a rank. Leave out --rank.")
        names = {container["name"] for pod in status.pods for container in containers(pod["spec"])}
        if choice.container and names and choice.container not in names:
            raise UsageError(f"{name} has no container {choice.container}; it has: {listing(sorted(names))}")

    def _attempts(self) -> tuple[list[Attempt], list[Attempt]]:
        """Returns the earlier attempts that the cluster still has, and the current ones."""
        index = self._choice.trial if self._choice.rank is None else self._choice.rank
        pods = [pod for pod in self._target.pods() if index in (None, index_of(pod) or 0)]
        old = replaced(pods)
        pods.sort(key=lambda pod: index_of(pod) or 0)
        attempts = [attempt for pod in pods for attempt in attempts_of(pod, self._choice.container)]
        earlier = [attempt for attempt in attempts if attempt.is_previous or name_of(attempt.pod) in old]
        keys = {attempt.key for attempt in earlier}
        return earlier, [attempt for attempt in attempts if attempt.key not in keys]

    def _stream(self, attempt: Attempt, status: ComponentStatus, tail: int | None) -> LogStream:
        if attempt.key not in self._streams:
            words = " ".join(self._title(attempt, status))
            prefix = f"[{words}] ".encode() if words else b""

            def write(line: bytes) -> None:
                with self._lock:
                    self._write(prefix + line)

            self._streams[attempt.key] = LogStream(self._target.connection.client, write, tail)
        return self._streams[attempt.key]

    def _title(self, attempt: Attempt, status: ComponentStatus) -> Iterator[str]:
        """Yields the words that tell an attempt's lines from those of the others."""
        pod, choice = attempt.pod, self._choice
        is_chosen = choice.rank is not None or choice.trial is not None
        if not is_chosen and (status.history.trials or status.pod_count != 1):
            if (index := index_of(pod)) is None:
                yield " ".join(filter(None, (role_of(pod), name_of(pod).rpartition("-")[2])))
            else:
                yield f"{'trial' if status.history.trials else 'rank'} {index}"
        if not (attempt.is_main or choice.container):
            yield attempt.container

    def _tell_of_others(self, status: ComponentStatus, earlier: list[Attempt]) -> None:
        """Says which logs are not shown: those that --previous gives, and those that are gone."""
        if earlier:
            self._tell(f"To see {counted(len(earlier), 'earlier attempt')}, add --previous.")
        why = _lost_attempts(status)
        if not why and any(stream.is_gone for stream in self._streams.values()):
            why = "its node no longer has them"
        if why:
            which = "Some logs" if status.pods else "The logs" if status.has_stopped else "The earlier logs"
            cluster, since = self._target.connection.cluster, created_at(status.objects[0])
            link = log_link(cluster, status.namespace, status.name, since)
            where = (
                f"They may be at {link}" if link else f"{cluster.name} names no log store that keeps them."
            )
            self._tell(f"{which} of {status.name} are gone from the cluster, as {why}. {where}")
        elif status.has_stopped and not status.pods:
            self._tell(f"There are no logs, as it never started. {described(status)}")


def _lost_attempts(status: ComponentStatus) -> str | None:
    """Says why the pods of some attempts have been deleted, if any have."""
    if evictions := [eviction for eviction in status.history.evictions if status.has_run]:
        own = {"Deactivated": "it was cancelled"} if status.state.phase == "cancelled" else {}
        causes = dict.fromkeys(own.get(eviction.reason, eviction.message) for eviction in evictions)
        return f"its pods were deleted when {' and when '.join(causes)}"
    gone = "its pods have been deleted"
    if status.state.phase == "failed":
        gone = f"its pods were deleted when it failed: {status.state.message}"
    ended = sum(dig(run, ("status", key), 0) for run in status.runs for key in ("failed", "succeeded"))
    if ended > sum(phase_of(pod) in ("Failed", "Succeeded") for pod in status.pods):
        return gone
    return gone if status.is_over and status.has_run and not status.pods else None
