"""Finds what keeps pods from running, and how they ended."""

import re
from collections.abc import Iterator, Sequence

from gpuplane.live.objects import age_order, name_of, true_condition
from gpuplane.live.status import causes
from gpuplane.live.status.failures import failures_of
from gpuplane.live.status.results import Cause, Failure, State
from gpuplane.model.objects import condition
from gpuplane.model.topology import HOSTNAME
from gpuplane.model.values import Json, dig

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_NO_SECRET = re.compile(r'secrets? "([^"]+)" not found')
_NO_KEY = re.compile(r"couldn't find key (\S+) in Secret \S+/(\S+)|non-existent secret key: (\S+)")


def phase_of(pod: Json) -> str:
    return str(dig(pod, ("status", "phase"), "Pending"))


def is_alive(pod: Json) -> bool:
    """Returns whether a pod has not finished."""
    return phase_of(pod) not in ("Succeeded", "Failed")


def first_problem(pods: Sequence[Json], warnings: Sequence[Json]) -> State | None:
    """Returns the first problem that keeps one of these pods from running, if there is one."""
    return next((found for pod in pods for found in _problems(pod, warnings)), None)


def creation_error(owners: Sequence[Json], pods: Sequence[Json], warnings: Sequence[Json]) -> State | None:
    """Returns why these objects' controllers cannot create pods, if they cannot.

    A FailedCreate event counts only until a newer pod exists.
    """
    newest = max((pod["metadata"]["creationTimestamp"] for pod in pods), default="")
    for body in owners:
        failure = condition(body, "ReplicaFailure").get("message")
        if detail := failure or _latest(warnings, body, "FailedCreate", after=newest):
            return State("starting", "pods-refused", "the cluster refuses its pods", detail)
    return None


def pinned(pods: Sequence[Json]) -> State | None:
    """Returns why a run has no pod, if Kueue failed its newest for the node that it had chosen.

    Any pod of the namespace keeps the run on that node. See `hasProgressingPods` in Kueue's
    pkg/controller/tas/node_controller.go, whose filter by node replaces the one by Workload.
    """
    newest = max(pods, key=age_order, default=None)
    if not newest or any(map(is_alive, pods)) or not (ended := true_condition(newest, "TerminatedByKueue")):
        return None
    node = dig(newest, ("spec", "nodeSelector", HOSTNAME), "a node")
    message = f"Kueue pinned its last pod to {node}, which is cordoned or tainted"
    help = f"it moves once none of your pods runs there. If it stays, ask the platform team to drain {node}"
    return State("starting", "pinned", message, ended.get("message"), help=help)


def last_warning(run: Json, warnings: Sequence[Json]) -> str | None:
    """Returns the newest warning about a run's pods. Events outlast the pods, whose names begin with the run's."""
    prefix, created = f"{name_of(run)}-", run["metadata"]["creationTimestamp"]
    own = [
        (time, str(event.get("message", "")))
        for event in warnings
        if event["involvedObject"].get("kind") == "Pod"
        and event["involvedObject"].get("name", "").startswith(prefix)
        and (time := _time(event)) >= created
        and str(event.get("message")).removeprefix("Error: ") not in _PULL_FAILURES
    ]
    return max(own)[1] if own else None


def _time(event: Json) -> str:
    return str(event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])


def _containers(pod: Json) -> list[Json]:
    return [
        *dig(pod, ("status", "containerStatuses"), ()),
        *dig(pod, ("status", "initContainerStatuses"), ()),
    ]


def _latest(warnings: Sequence[Json], body: Json, *reasons: str, after: str = "") -> str | None:
    """Returns the message of an object's newest event with one of these reasons, if that is later than `after`."""
    own = [
        (_time(event), str(event.get("message", "")))
        for event in warnings
        if event.get("reason") in reasons and event["involvedObject"].get("uid") == body["metadata"]["uid"]
    ]
    return max(own)[1] if own and max(own)[0] > after else None


def _problems(pod: Json, warnings: Sequence[Json]) -> Iterator[State]:
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("reason") == "Unschedulable":
        detail = scheduled.get("message", "")
        if "persistentvolumeclaim" in detail.lower():
            yield State("starting", "volume", "one of its volumes is not ready", detail)
        else:
            yield State("starting", "no-room", "it has its quota, and no node has room for it", detail)
    waits = [
        (container, wait) for container in _containers(pod) if (wait := dig(container, ("state", "waiting")))
    ]
    for container, wait in waits:
        reason, detail = wait.get("reason"), wait.get("message")
        if reason in _PULL_FAILURES:
            yield State("starting", "image-pull", f"the image {container['image']} cannot be pulled", detail)
        elif reason in ("CreateContainerConfigError", "CreateContainerError", "RunContainerError"):
            cause = causes.of_start(detail or "", causes.user_of(pod, container["name"]))
            yield _missing_secret(detail or "") or _cannot_start(container["name"], cause)
    for failure in failures_of([pod], warnings):
        # A run's pod whose container has ended is about to fail, and nothing restarts in it.
        if failure.is_down and (failure.role == "sidecar" or pod["spec"].get("restartPolicy") != "Never"):
            yield _crashing(failure)
    # A failed mount shows only in events, which outlast it. No container begins until all mounts are made.
    begun = any(
        container.get("containerID") or "waiting" not in container.get("state", {})
        for container in _containers(pod)
    )
    if not begun and (detail := _latest(warnings, pod, "FailedMount", "FailedAttachVolume")):
        yield _missing_secret(detail) or State("starting", "volume", "a volume cannot be mounted", detail)


def _crashing(failure: Failure) -> State:
    cause = failure.cause
    name = str(failure.container) if failure.role == "main" else f"the {failure.role} {failure.container}"
    if cause.reason == "container-error":
        return _cannot_start(name, cause)
    message = f"{name} {'keeps crashing' if failure.times > 1 else 'has crashed'} ({cause.brief})"
    return State("starting", "crashing", message, cause.detail, help=cause.help, tells_failure=True)


def _cannot_start(name: str, cause: Cause) -> State:
    message = ": ".join(filter(None, (f"{name} cannot be started", cause.brief)))
    return State("starting", "container-error", message, cause.detail, help=cause.help, tells_failure=True)


def _missing_secret(detail: str) -> State | None:
    if match := _NO_SECRET.search(detail):
        return State("starting", "missing-secret", f"the Secret {match[1]} does not exist: create it", detail)
    if match := _NO_KEY.search(detail):
        secret = f"the Secret {match[2]}" if match[2] else "a Secret"
        return State("starting", "missing-secret", f"{secret} has no key {match[1] or match[3]}", detail)
    return None
