"""Creates a run's objects, so that either the whole run is in the cluster or none of it."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from gpuplane.cluster.client import Client, in_parallel
from gpuplane.cluster.errors import (
    ApiError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    guard_failure,
    guard_refusal,
)
from gpuplane.http_client import UnreachableError
from gpuplane.live.objects import name_of
from gpuplane.model.errors import GpuplaneError, OutsideError, RefusalError
from gpuplane.model.values import Json

log = logging.getLogger(__name__)

_UNSURE = "{} may have been created, and is then whole. See gpuplane runs."


def create_run(
    client: Client, runs: Sequence[Json], parts: Sequence[Json], shared: Sequence[Json]
) -> list[Json]:
    """Creates a run after its parts, which it then owns. Returns the live `runs`.

    `shared` are parts that other runs have created. A run never exists without its parts, whenever this is cut short.
    Parts that are left without a run do nothing, and `cleanup.py` deletes them.
    """
    sent: list[Json] = []
    try:
        for outcome in in_parallel(lambda body: _try_to_create(client, body, sent), parts):
            if isinstance(outcome, GpuplaneError):
                raise outcome
        live = [_create_surely(client, body, sent) for body in runs]
        _hand_over(client, [*parts, *shared], live)
    except GpuplaneError as error:
        raise _explained(error, runs[0], is_undone=_undo(client, sent, runs)) from None
    except KeyboardInterrupt:
        if not _undo(client, [*parts, *runs], runs):
            log.warning(_UNSURE.format(name_of(runs[0])))
        raise
    return live


def _hand_over(client: Client, parts: Sequence[Json], live: Sequence[Json]) -> None:
    """Makes runs the owners of their parts."""
    references = [
        {
            "apiVersion": run["apiVersion"],
            "kind": run["kind"],
            "name": name_of(run),
            "uid": run["metadata"]["uid"],
        }
        for run in live
    ]
    try:
        in_parallel(lambda body: _give_to(client, body, references), parts)
    except OutsideError as error:
        log.warning("warning: the run is submitted, and its parts will not be deleted with it. %s", error)


def _try_to_create(client: Client, body: Json, sent: list[Json]) -> Json | GpuplaneError:
    """Returns a failure instead of raising it, so that no request is still under way when the others are undone."""
    sent.append(body)
    try:
        return client.create(body)
    except GpuplaneError as error:
        # What has this name already is someone else's.
        if isinstance(error, ApiError):
            sent.remove(body)
        return error


def _create_surely(client: Client, body: Json, sent: list[Json]) -> Json:
    """Creates an object. If only the answer was lost, it finds that out."""
    outcome = _try_to_create(client, body, sent)
    if isinstance(outcome, UnreachableError):
        # Looking would not do: the first request may still be under way, and be stored after the parts are undone.
        try:
            return client.create(body)
        except ConflictError:
            if live := client.find(body):
                return live
    if isinstance(outcome, GpuplaneError):
        raise outcome
    return outcome


def _undo(client: Client, sent: Sequence[Json], runs: Sequence[Json]) -> bool:
    """Deletes what may have been created, the runs first. Returns whether no run can be left."""

    def delete(body: Json) -> None:
        with suppress(NotFoundError):
            client.delete(body)

    try:
        in_parallel(delete, [body for body in sent if body in runs])
    except OutsideError:
        return False
    with suppress(OutsideError):
        in_parallel(delete, [body for body in sent if body not in runs])
    return True


def _give_to(client: Client, body: Json, references: Sequence[Json]) -> None:
    owned = {"ownerReferences": references}
    try:
        # Only a strategic patch adds to a shared Secret's owners, and only built-in kinds take one.
        client.merge(body, {"metadata": owned}, is_strategic=body["kind"] == "Secret")
    except NotFoundError:
        # The last run that shared it has just expired.
        with suppress(ConflictError):
            client.create(body | {"metadata": body["metadata"] | owned})


def _explained(error: GpuplaneError, run: Json, *, is_undone: bool) -> GpuplaneError:
    name, detail = name_of(run), error.detail if isinstance(error, ApiError) else ""
    if not is_undone:
        return OutsideError(f"{error}\n{_UNSURE.format(name)}")
    if denied := guard_refusal(error):
        return RefusalError(f"the cluster's guard refuses {name}, and nothing was submitted:\n{denied}")
    if guard_failure(error):
        help = "Running work goes on. The platform team can see why with gpuplane doctor."
        return OutsideError(
            f"the cluster's guard does not answer, so nothing was submitted. {help}\n{detail}"
        )
    if isinstance(error, ForbiddenError) and "exceeded quota" in detail:
        help = "Delete runs that have ended, or wait for some to end."
        return RefusalError(f"the namespace has too many objects, so nothing was submitted. {help}\n{detail}")
    if isinstance(error, ForbiddenError) and "cannot create resource" in detail:
        help = "You may submit once you are in one of the tenant's groups, and the grant has been synced."
        return OutsideError(f"{error}\nNothing was submitted. {help}")
    return OutsideError(f"{error}\nNothing was submitted.")
