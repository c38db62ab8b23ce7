"""What keeps pods from running, and how they ended."""

import re
from collections.abc import Iterator, Sequence

from gpuplane.live.status.results import State
from gpuplane.model.objects import condition
from gpuplane.model.values import Json, dig

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_NO_SECRET = re.compile(r'secrets? "([^"]+)" not found')
_NO_KEY = re.compile(r"couldn't find key (\S+) in Secret \S+/(\S+)|non-existent secret key: (\S+)")


def phase_of(pod: Json) -> str:
    return str(dig(pod, ("status", "phase"), "Pending"))


def is_alive(pod: Json) -> bool:
    return phase_of(pod) not in ("Succeeded", "Failed")


def was_displaced(pod: Json) -> bool:
    cause = condition(pod, "DisruptionTarget").get("reason")
    return cause in ("PreemptionByScheduler", "EvictionByEvictionAPI")


def trouble(pods: Sequence[Json], warnings: Sequence[Json]) -> State | None:
    return next((found for pod in pods for found in _troubles(pod, warnings)), None)


def refusal(holders: Sequence[Json], pods: Sequence[Json], warnings: Sequence[Json]) -> State | None:
    """Why these objects' controllers cannot create pods. An event counts until they have created another."""
    newest = max((pod["metadata"]["creationTimestamp"] for pod in pods), default="")
    for body in holders:
        failure = condition(body, "ReplicaFailure").get("message")
        if words := failure or _latest(warnings, body, "FailedCreate", after=newest):
            return State("starting", "pods-refused", "the cluster refuses its pods", words)
    return None


def cause_of_failure(pod: Json) -> tuple[str, str] | None:
    if dig(pod, ("status", "reason")) == "Evicted":
        return "evicted", f"its node evicted it: {dig(pod, ('status', 'message'), 'no reason is given')}"
    ends = [end for each in _containers(pod) if dig(end := dig(each, ("state", "terminated")), ("exitCode",))]
    if any(end.get("reason") == "OOMKilled" for end in ends):
        return "out-of-memory", "it ran out of memory"
    return ("error", f"it exited with code {ends[0]['exitCode']}") if ends else None


def _containers(pod: Json) -> list[Json]:
    return [
        *dig(pod, ("status", "containerStatuses"), ()),
        *dig(pod, ("status", "initContainerStatuses"), ()),
    ]


def _latest(warnings: Sequence[Json], body: Json, *reasons: str, after: str = "") -> str | None:
    own = [
        (each.get("lastTimestamp") or each["metadata"]["creationTimestamp"], str(each.get("message", "")))
        for each in warnings
        if each.get("reason") in reasons and each["involvedObject"].get("uid") == body["metadata"]["uid"]
    ]
    return max(own)[1] if own and max(own)[0] > after else None


def _troubles(pod: Json, warnings: Sequence[Json]) -> Iterator[State]:
    scheduled = condition(pod, "PodScheduled")
    if scheduled.get("reason") == "Unschedulable":
        words = scheduled.get("message", "")
        if "persistentvolumeclaim" in words.lower():
            yield State("starting", "volume", "one of its volumes is not ready", words)
        else:
            yield State("starting", "no-room", "it has its quota, and no node has room for it", words)
    waits = [(each, wait) for each in _containers(pod) if (wait := dig(each, ("state", "waiting")))]
    for container, wait in waits:
        reason, words = wait.get("reason"), wait.get("message")
        if reason in _PULL_FAILURES:
            yield State("starting", "image-pull", f"the image {container['image']} cannot be pulled", words)
        elif reason == "CrashLoopBackOff":
            last = dig(container, ("lastState", "terminated"), {})
            how = (
                "out of memory" if last.get("reason") == "OOMKilled" else f"exit code {last.get('exitCode')}"
            )
            yield State("starting", "crashing", f"{container['name']} keeps crashing ({how})", words)
        elif reason in ("CreateContainerConfigError", "CreateContainerError", "RunContainerError"):
            message = f"{container['name']} cannot be started"
            yield _missing_secret(words or "") or State("starting", "container-error", message, words)
    # A failed mount shows only in events, which outlast it. No container begins until all mounts are made.
    begun = any(
        each.get("containerID") or "waiting" not in each.get("state", {}) for each in _containers(pod)
    )
    if not begun and (words := _latest(warnings, pod, "FailedMount", "FailedAttachVolume")):
        yield _missing_secret(words) or State("starting", "volume", "a volume cannot be mounted", words)


def _missing_secret(words: str) -> State | None:
    if match := _NO_SECRET.search(words):
        return State("starting", "missing-secret", f"the Secret {match[1]} does not exist: create it", words)
    if match := _NO_KEY.search(words):
        secret = f"the Secret {match[2]}" if match[2] else "a Secret"
        return State("starting", "missing-secret", f"{secret} has no key {match[1] or match[3]}", words)
    return None
