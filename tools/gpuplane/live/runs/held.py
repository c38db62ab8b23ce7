"""Keeps a pod running only for as long as this command needs it, even if the command is killed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gpuplane.cluster.exec import execute
from gpuplane.live.runs.cancel import cancel
from gpuplane.live.runs.target import Target
from gpuplane.live.runs.waiting import Watcher, described
from gpuplane.live.status.pods import phase_of
from gpuplane.model.errors import GpuplaneError, OutsideError, RefusalError
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.values import Json

SILENCE_SECONDS = 120
"""A held pod ends once it has heard nothing for between once and twice this time."""
_SIGN = "/tmp/.gpuplane-held"


def held_command() -> list[str]:
    """Returns the command of a pod that waits for as long as signs of life come."""
    wait = f"sleep {SILENCE_SECONDS} & wait $!"
    return [
        "sh",
        "-c",
        f"trap 'exit 0' USR1; trap 'exit 143' TERM; {wait}; while rm {_SIGN} 2>&-; do {wait}; done",
    ]


def running_pod(target: Target, tell: Callable[[str], None], choose: Callable[[Json], bool] = bool) -> Json:
    """Waits until a chosen pod of a run is running, and returns it."""
    watcher = Watcher(target, tell)
    while True:
        status = watcher.observe()
        if status.has_stopped:
            raise RefusalError(described(status))
        running = (pod for pod in status.pods if phase_of(pod) == "Running" and not is_being_deleted(pod))
        if pod := next(filter(choose, running), None):
            return pod
        watcher.sleep()


@contextmanager
def holding(target: Target, tell: Callable[[str], None]) -> Iterator[Json]:
    """Waits for the pod of a run with `held_command`, keeps it alive, and then ends the run."""
    client, is_over, pod = target.connection.client, threading.Event(), None

    def keep_alive(pod: Json) -> None:
        while True:
            with suppress(OutsideError):
                execute(client, pod, ["sh", "-c", f": > {_SIGN}"])
            if is_over.wait(SILENCE_SECONDS / 4):
                return

    try:
        pod = running_pod(target, tell)
        threading.Thread(target=keep_alive, args=[pod], daemon=True).start()
        yield pod
    finally:
        is_over.set()
        # It then counts as succeeded. Its end also ends this command, whose exit code so means nothing.
        with suppress(GpuplaneError):
            if pod is None or not _end(target, pod):
                before = cancel(target).run
                if pod and before.state.phase not in ("running", "succeeded"):
                    tell(described(before))


def _end(target: Target, pod: Json) -> bool:
    """Ends a held pod. Returns False if it cannot, or something else is ending it."""
    client = target.connection.client
    with suppress(OutsideError):
        if (live := client.find(pod)) and not is_being_deleted(live):
            execute(client, pod, ["sh", "-c", "kill -USR1 1"])
            return True
    return False
