"""`cancel` deactivates a run's Workload. Kueue then ends its pods, and nothing that git or Argo CD owns changes."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from gpuplane.cluster.errors import ForbiddenError, NotFoundError
from gpuplane.live.objects import true_condition
from gpuplane.live.runs.target import Target
from gpuplane.live.status.reading import own_user
from gpuplane.live.status.results import ComponentStatus
from gpuplane.model import labels
from gpuplane.model.errors import OutsideError, RefusalError

_KUEUE_SECONDS = 5.0
"""How long to wait for the Workload of a run that has just been created."""


@dataclass(frozen=True)
class Cancellation:
    run: ComponentStatus
    """Its status before."""
    outcome: Literal["cancelled", "deleted", "ended"]
    """"ended" if it had ended or been cancelled already."""


def cancel(target: Target) -> Cancellation:
    """Ends a run, so that it does not start again."""
    client, status, deadline = target.connection.client, target.status, time.monotonic() + _KUEUE_SECONDS
    if not status.runs:
        if status.state.reason == "scheduled":
            raise RefusalError(
                f"{status.name} has no run under way. To end its schedule, set stopped: true in git."
            )
        help = " Set stopped: true in git." * target.runs_pods(status)
        raise RefusalError(f"{status.name} has the type {status.type}, and is no run.{help}")
    while not (status.has_stopped or status.is_scheduled or status.workloads) and time.monotonic() < deadline:
        time.sleep(0.2)
        status = target.status
    if status.is_over or (status.has_stopped and not status.is_scheduled):
        return Cancellation(status, "ended")
    # A schedule starts no run while the last one is there, even if that is suspended for good.
    if status.is_scheduled or (status.submitted_by and not status.workloads):
        for run in status.runs:
            with suppress(NotFoundError):
                client.delete(run)
        return Cancellation(status, "deleted")
    if not status.workloads:
        raise OutsideError(
            f"Kueue has not seen {status.name}, so it cannot be cancelled yet. Is Kueue running?"
        )
    changes = {
        "metadata": {"annotations": {labels.CANCELLED_BY: own_user(client)["username"]}},
        "spec": {"active": False},
    }
    for workload in status.workloads:
        if workload["spec"].get("active") is not False and not true_condition(workload, "Finished"):
            try:
                client.merge(workload, changes)
            except ForbiddenError as error:
                help = "Members may cancel once the platform team has run gpuplane init --upgrade, and released that."
                raise OutsideError(f"{error}\n{help}") from error
    return Cancellation(status, "cancelled")
