"""`shell` opens a shell in one of a run's pods."""

from collections.abc import Sequence

from gpuplane.cluster.exec import Session
from gpuplane.live.runs.log_streams import role_of
from gpuplane.live.runs.target import Target
from gpuplane.live.runs.waiting import described
from gpuplane.live.status.failures import index_of
from gpuplane.live.status.pods import phase_of
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing
from gpuplane.model.pods import containers
from gpuplane.model.values import Json

_SHELL = ("sh", "-c", "command -v bash > /dev/null && exec bash || exec sh")


def pod_to_enter(target: Target, index: int | None) -> Json:
    """Returns the running pod with that rank or trial. By default that is the first, or a Ray job's head."""
    status = target.observe(with_others=True)
    if not (running := [pod for pod in status.pods if phase_of(pod) == "Running"]):
        raise RefusalError(
            f"there is no running pod to enter. {described(status)}\nFor a new pod, add --gpus N."
        )
    if not (chosen := [pod for pod in running if index in (None, index_of(pod) or 0)]):
        numbers = listing(sorted({index_of(pod) or 0 for pod in running}))
        raise UsageError(f"{status.name} has no running pod with the number {index}; it has: {numbers}")
    return min(chosen, key=lambda pod: (role_of(pod) != "head", index_of(pod) or 0))


def open_session(
    target: Target, pod: Json, container: str | None, command: Sequence[str], *, is_terminal: bool
) -> Session:
    """Starts a command in a pod. Without one, that is bash, or sh in an image that has no bash."""
    names = [item["name"] for item in containers(pod["spec"])]
    if container and container not in names:
        raise UsageError(f"{target.name} has no container {container}; it has: {listing(names)}")
    name = container or pod["spec"]["containers"][0]["name"]
    return Session(
        target.connection.client, pod, name, command or _SHELL, has_input=True, is_terminal=is_terminal
    )
