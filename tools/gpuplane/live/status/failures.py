"""Finds the failures that a component's pods still show, and the one that is to blame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from gpuplane.live.objects import changed_at, created_at, name_of, time_of
from gpuplane.live.status import causes
from gpuplane.live.status.results import Cause, Failure
from gpuplane.model import labels
from gpuplane.model.findings import listing
from gpuplane.model.values import Json, dig

_INDEX = "batch.kubernetes.io/job-completion-index"
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_RANKS = ("training.kubeflow.org/replica-index", "leaderworkerset.sigs.k8s.io/worker-index")
_STOPPED = (0, 137, 143)
"""The exit codes of a container that was told to stop."""
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def index_of(pod: Json) -> int | None:
    """Returns the number of a pod's rank or trial."""
    given = dig(pod, ("metadata", "annotations", _INDEX)), *(labels.of(pod, key) for key in _RANKS)
    return next((int(text) for text in given if text and text.isdecimal()), None)


def earlier_failures(pod: Json) -> int:
    """Returns how many of its index's retries were used before a Job's pod was made."""
    text = dig(pod, ("metadata", "annotations", _INDEX_FAILURES), "")
    return int(text) if text.isdecimal() else 0


def failures_of(pods: Sequence[Json], warnings: Sequence[Json]) -> list[Failure]:
    """Returns the last failure of each pod or container, the oldest first."""
    return sorted((failure for pod in pods for failure in _of_pod(pod, warnings)), key=_ended)


def _of_pod(pod: Json, warnings: Sequence[Json]) -> Iterator[Failure]:
    status = pod.get("status", {})
    if status.get("phase") == "Succeeded":
        return
    if status.get("phase") == "Failed" and (cause := causes.of_pod(pod)):
        changes = filter(None, map(changed_at, status.get("conditions", ())))
        yield replace(_failure(pod, cause), ended=max(changes, default=created_at(pod)))
        return
    sidecars = {item["name"] for item in pod["spec"].get("initContainers", ()) if item.get("restartPolicy")}
    own = status.get("containerStatuses", ())
    restarts_always = pod["spec"].get("restartPolicy") == "Always"
    # Sidecars are stopped once the others have ended, whatever code they then exit with.
    is_ending = status.get("phase") == "Failed" or (
        not restarts_always and own and all("terminated" in item.get("state", {}) for item in own)
    )
    for container in (*status.get("initContainerStatuses", ()), *own):
        is_sidecar = container["name"] in sidecars
        role = "sidecar" if is_sidecar else "main" if container in own else "init container"
        must_stay = is_sidecar or (restarts_always and role == "main")
        for state in ("lastState",) if is_sidecar and is_ending else ("state", "lastState"):
            end = dig(container, (state, "terminated"))
            if end and (end.get("exitCode") or end.get("reason") == "OOMKilled" or must_stay):
                yield replace(_of_container(pod, container, state, warnings), role=role)
                break


def _of_container(pod: Json, container: Json, state: str, warnings: Sequence[Json]) -> Failure:
    end, user = container[state]["terminated"], causes.user_of(pod, container["name"])
    cause, restarts = causes.of_container(end, user), container.get("restartCount", 0)
    if cause.reason == "error" and end.get("exitCode") in _STOPPED:
        probe = _failed_probe(pod, container["name"], end, warnings)
        cause = causes.of_probe(probe) if probe else cause
    has_run = cause.reason != "container-error"
    words = end.get("message", "").strip() if has_run and not cause.detail else ""
    is_waiting = dig(container, ("state", "waiting", "reason")) in ("CrashLoopBackOff", "RunContainerError")
    is_down = state == "state" or is_waiting
    return replace(
        _failure(pod, causes.with_last_words(cause, words, user)),
        container=container["name"],
        user=user,
        started=time_of(end.get("startedAt")) if has_run else None,
        ended=time_of(end.get("finishedAt")) or created_at(pod),
        exit_code=end.get("exitCode"),
        signal=causes.signal_of(end),
        times=restarts + is_down or 1,
        is_down=is_down,
        last_words=words or None,
        log=("current" if state == "state" else "previous") if has_run and end.get("containerID") else None,
    )


def _failure(pod: Json, cause: Cause) -> Failure:
    node = dig(pod, ("spec", "nodeName"))
    return Failure(cause, name_of(pod), node, rank=index_of(pod), earlier=earlier_failures(pod))


def _failed_probe(pod: Json, container: str, end: Json, warnings: Sequence[Json]) -> str | None:
    """Returns the message of a startup or liveness probe that failed while a container ran."""
    for event in warnings:
        about, message = event["involvedObject"], str(event.get("message", ""))
        if (
            about.get("uid") == pod["metadata"]["uid"]
            and about.get("fieldPath", "").endswith(f"{{{container}}}")
            and message.startswith(("Startup probe", "Liveness probe"))
            and (event.get("firstTimestamp") or "") <= (end.get("finishedAt") or "")
            and (event.get("lastTimestamp") or "") >= (end.get("startedAt") or "")
        ):
            return message
    return None


def _ended(failure: Failure) -> datetime:
    return failure.ended or _LONG_AGO


def to_blame(failures: Sequence[Failure]) -> Failure | None:
    """Returns the failure that ended the latest try: of the ranks that failed together, the first."""
    own = [failure for failure in failures if failure.cause.reason != "displaced"]
    own = [failure for failure in own if failure.role != "sidecar"] or own
    if not own:
        return None
    last = own[-1]
    if last.rank is None:
        return last
    together = {
        failure.rank: failure
        for failure in own
        if (failure.earlier, failure.times) == (last.earlier, last.times)
        and failure.rank is not None
        and _ended(failure) >= (last.started or _ended(last))
    }
    # Times are in whole seconds. A rank that only lost its peers exits with a plain error.
    first, *others = sorted(
        together.values(),
        key=lambda failure: (_ended(failure), failure.cause.reason == "error", not failure.signal),
    )
    tied = [failure.rank for failure in others if _ended(failure) == _ended(first)]
    if tied:
        return replace(first, order=f"in the same second as rank {listing(tied, 3)}")
    return replace(first, order="before the other ranks") if others else first
