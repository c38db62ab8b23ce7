"""`rerun` deletes a run's object, so that whatever syncs the cluster creates it again."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from gpuplane.cluster.errors import ConflictError, NotFoundError
from gpuplane.live.objects import name_of
from gpuplane.live.ownership import application_of
from gpuplane.live.status.observer import Observer, Query
from gpuplane.live.status.results import ComponentStatus
from gpuplane.model.errors import RefusalError


@dataclass(frozen=True)
class Rerun:
    """The run that was deleted, and what will create it again."""

    run: ComponentStatus
    """Its status before it was deleted."""
    by_argocd: bool
    """Whether Argo CD creates it again. If not, `apply` does."""


def rerun(query: Query, now: datetime, before_ending: Callable[[ComponentStatus], None]) -> Rerun:
    """Deletes the live objects of one run.

    `before_ending` is called first if the run is still under way, and may raise an error to stop this.
    """
    observer = Observer(query, now.date())
    run, name = observer.observe(now).components[0], f"{query.tenant}/{query.component}"
    if run.submitted_by:
        raise RefusalError(
            f"{name} was submitted. To run the same again: gpuplane run {name} --env {query.selection.env}"
        )
    if not run.expected:
        raise RefusalError(f"{name} is stopped or removed in git, so nothing would start it again")
    if run.state.phase == "not-synced":
        raise RefusalError(f"{name} cannot be run again: {run.state.message}")
    if not run.runs:
        raise RefusalError(f"{name} has the type {run.type}, and only a run can be run again")
    is_deactivated, is_cancelled = run.state.reason == "deactivated", run.state.phase == "cancelled"
    if not (run.is_over or is_deactivated):
        before_ending(run)
    client = observer.connections[run.cluster].client
    for body in run.runs:
        try:
            # The user did not confirm ending a deactivated run, and someone may have activated it since.
            # Its pods may still be writing a checkpoint, so it must not be created again before they have ended.
            client.delete(body, unchanged=is_deactivated, pods_first=not run.is_over or is_cancelled)
        except (ConflictError, NotFoundError):
            problem = f"{body['kind']} {name_of(body)} has just changed, and was not deleted"
            raise RefusalError(f"{problem}. See gpuplane status.") from None
    return Rerun(run, any(map(application_of, run.runs)))
