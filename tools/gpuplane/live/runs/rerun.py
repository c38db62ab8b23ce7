"""`rerun`: deleting a run's object, so that whatever syncs the cluster creates it afresh."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from gpuplane.cluster.errors import ConflictError, NotFoundError
from gpuplane.live.ownership import application_of
from gpuplane.live.status.observer import Observer, Query
from gpuplane.live.status.results import ComponentStatus
from gpuplane.model.errors import RefusalError


@dataclass(frozen=True)
class Rerun:
    run: ComponentStatus
    """As it was before."""
    by_argocd: bool


def rerun(query: Query, now: datetime, before_ending: Callable[[ComponentStatus], None]) -> Rerun:
    """`before_ending` is called for a run that is under way, and may refuse."""
    observer = Observer(query, now.date())
    run, name = observer.observe(now).components[0], f"{query.tenant}/{query.component}"
    if not run.expected:
        raise RefusalError(f"{name} is stopped or removed in git, so nothing would start it again")
    if run.state.phase == "not-synced":
        raise RefusalError(f"{name} cannot be run again: {run.state.message}")
    if not run.runs:
        raise RefusalError(f"{name} has the type {run.type}, and only a run can be run again")
    is_deactivated = run.state.reason == "deactivated"
    if not (run.is_over or is_deactivated):
        before_ending(run)
    client = observer.connections[run.cluster].client
    for body in run.runs:
        try:
            # Nobody was asked about a deactivated run, which may have been switched on again since.
            client.delete(body, unchanged=is_deactivated)
        except (ConflictError, NotFoundError):
            what = f"{body['kind']} {body['metadata']['name']}"
            raise RefusalError(
                f"{what} has just changed, and was not deleted. See gpuplane status."
            ) from None
    return Rerun(run, any(map(application_of, run.runs)))
