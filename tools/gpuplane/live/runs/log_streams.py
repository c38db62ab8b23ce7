"""Reads containers' logs line by line, and goes on where a broken connection left off."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gpuplane.cluster.client import Client
from gpuplane.cluster.errors import InvalidError, NotFoundError
from gpuplane.http_client import SilenceError
from gpuplane.live.objects import name_of
from gpuplane.live.status.failures import index_of
from gpuplane.live.status.pods import phase_of
from gpuplane.model.errors import OutsideError
from gpuplane.model.values import Json, dig

_STAMP = re.compile(rb"\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+]\d\d:\d\d) ")
_RAY_NODE = "ray.io/node-type"
_ROLES = ("training.kubeflow.org/replica-type", _RAY_NODE, "jobset.sigs.k8s.io/replicatedjob-name")


@dataclass(frozen=True)
class Attempt:
    """One start of one container."""

    key: str
    pod: Json
    container: str
    is_main: bool
    has_ended: bool
    is_previous: bool
    """Whether the container has been started again since."""


def attempts_of(pod: Json, container: str | None) -> Iterator[Attempt]:
    """Yields what has a log in a pod: the named container, or else the first one and any that failed to start it.

    Ray's head and workers write only about Ray, and end with a traceback even after a success. The job's own output is
    the submitter's. So their first container is left out too, unless it has failed.
    """
    main = pod["spec"]["containers"][0]["name"]
    is_ray = _RAY_NODE in pod["metadata"].get("labels", {})
    wanted = container or (None if is_ray else main)
    if_failed = {
        item["name"] for item in pod["spec"].get("initContainers", ()) if not item.get("restartPolicy")
    }
    if is_ray and "deletionTimestamp" not in pod["metadata"]:
        if_failed.add(main)
    statuses = (
        item
        for key in ("initContainerStatuses", "containerStatuses")
        for item in dig(pod, ("status", key), ())
    )
    for status in statuses:
        name, state = status["name"], status.get("state", {})
        last, end = dig(status, ("lastState", "terminated"), {}), state.get("terminated", {})
        has_failed = name in if_failed and bool((end or last).get("exitCode"))
        if name != wanted and (container or not has_failed):
            continue
        is_waiting = not (end or "running" in state)
        if key := last.get("containerID"):
            # While a container waits to start again, its last log is still its current one.
            yield Attempt(key, pod, name, name == main, has_ended=True, is_previous=not is_waiting)
        if not is_waiting and (key := status.get("containerID")):
            yield Attempt(key, pod, name, name == main, has_ended=bool(end), is_previous=False)


def role_of(pod: Json) -> str:
    """Returns what a pod is within its run, such as a launcher, if its operator says so."""
    own = pod["metadata"].get("labels", {})
    otherwise = "submitter" if own.get("ray.io/originated-from-crd") == "RayJob" else ""
    return next((str(own[key]) for key in _ROLES[:2] if key in own), otherwise)


def replaced(pods: list[Json]) -> set[str]:
    """Returns the names of the pods that have failed, and whose place a later one has taken. The oldest come first."""

    def place(pod: Json) -> tuple[object, ...]:
        return index_of(pod), *map(pod["metadata"].get("labels", {}).get, _ROLES)

    last = {place(pod): name_of(pod) for pod in pods}
    return {name_of(pod) for pod in pods if phase_of(pod) == "Failed" and last[place(pod)] != name_of(pod)}


class LogStream:
    """One attempt's log. `write` gets each line once, with its ending, and a progress bar in pieces that end in \\r."""

    def __init__(self, client: Client, write: Callable[[bytes], None], tail: int | None) -> None:
        self._client, self._write, self._tail = client, write, tail
        self._stamp, self._count = b"", 0
        """The time of the last line, and how many lines with that time have been written."""
        self._silent_since = 0.0
        """When a request began that got no line. Asking for the tail again would skip what has come since."""
        self._begun = 0
        """How many bytes of the next line have been written."""
        self._thread: threading.Thread | None = None
        self.is_done = self.is_gone = False
        self.error: Exception | None = None

    @property
    def is_open(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def follow(self, attempt: Attempt) -> None:
        """Reads in the background, unless it is doing so or is done. A stream can end while its container runs."""

        def read() -> None:
            try:
                self.read(attempt, follow=True)
            except (OutsideError, OSError) as error:
                self.error = error

        if not (self.is_done or self.is_open):
            self._thread, self.error = threading.Thread(target=read, daemon=True), None
            self._thread.start()

    def read(self, attempt: Attempt, *, follow: bool = False) -> None:
        """Writes the lines that have not been written yet."""
        query = {"container": attempt.container, "timestamps": "true"}
        query |= {"follow": "true"} if follow and not attempt.has_ended else {}
        query |= {"previous": "true"} if attempt.is_previous else {}
        if self._stamp:
            query["sinceTime"] = self._stamp.decode().strip()
        elif self._silent_since:
            query["sinceSeconds"] = str(max(1, int(time.monotonic() - self._silent_since)))
        elif self._tail is not None:
            query["tailLines"] = str(self._tail)
        resume, skip, rest, began = self._stamp, self._count, b"", time.monotonic()

        def is_new(stamp: bytes) -> bool:
            return stamp > resume or (stamp == resume and skip <= 0)

        def take(line: bytes) -> None:
            nonlocal resume, skip
            # The kubelet answers with a sentence, and no error, for a container that it has removed.
            if not (match := _STAMP.match(line)):
                self.is_gone = not self._stamp
                return
            stamp = match[0]
            if not is_new(stamp):
                skip -= stamp == resume
                return
            resume = b""
            self._stamp, self._count = stamp, self._count + 1 if stamp == self._stamp else 1
            self._write(line[match.end() + self._begun :] + b"\n")
            self._begun = 0

        def take_start(line: bytes) -> None:
            """A progress bar can be redrawn for hours before its line ends."""
            if (match := _STAMP.match(line)) and is_new(match[0]):
                start = match.end() + self._begun
                if end := line.rfind(b"\r", start, -1) + 1:
                    self._write(line[start:end])
                    self._begun += end - start

        try:
            for piece in self._client.transport.stream(
                "read a log", f"{self._client.path(attempt.pod)}/log", query
            ):
                *lines, rest = (rest + piece).split(b"\n")
                for line in lines:
                    take(line)
                take_start(rest)
        except SilenceError:
            self._silent_since = self._silent_since or began
            return
        except (NotFoundError, InvalidError):
            self.is_gone = not self._stamp
        if rest:
            take(rest)
        self.is_done = attempt.has_ended
