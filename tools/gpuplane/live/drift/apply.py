"""`apply` carries out the actions that `drift` found.

It keeps no state, so the next run finishes an interrupted one.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from gpuplane.cluster.client import in_parallel
from gpuplane.cluster.errors import ApiError, ConflictError, NotFoundError, UnauthorizedError
from gpuplane.live.drift.needs import Failures
from gpuplane.live.drift.results import Action, ActionResult
from gpuplane.live.drift.survey import Survey
from gpuplane.live.ownership import is_kept, is_ours
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.model.objects import identity, is_being_deleted, title
from gpuplane.model.values import Json, dig

# A new ResourceQuota refuses everything that it covers until its controller has counted the usage.
_UNCOUNTED = "status unknown for quota"
# KEDA's webhook reads from a cache, which may still have an autoscaler that was just deleted.
_STILL_SCALED = "is already managed by the"
_RESTORES = ("spec", "advanced", "restoreToOriginalReplicaCount")
_PAUSES = (0.1, 0.2, 0.5, 1, 2, 4, 8, 15)


def carry_out(surveys: Sequence[Survey], env: str) -> list[list[ActionResult]]:
    """Carries out the actions, stage by stage, and returns their results for each cluster.

    Nothing but a replaced autoscaler is deleted before all is written in every cluster. After a failure, what depends
    on it is skipped, so that no workload starts without its isolation, and none that stays loses what it needs.
    """
    failures = Failures()
    results: list[list[ActionResult]] = []
    for survey in surveys:
        left = [action for action in survey.drift.actions if not action.is_automatic]
        results.append([ActionResult(action, "left", action.note) for action in left])
        for action in left:
            if is_being_deleted(survey.live[identity(action.body)]):
                failures.hold_deletions(action.body, f"{title(action.body)} is still being deleted")
    for deleting in (False, True):
        for survey, own in zip(surveys, results, strict=True):
            automatic = (action for action in survey.drift.actions if action.is_automatic)
            actions = (action for action in automatic if action.is_cleanup == deleting)
            for _, stage in groupby(actions, survey.reconciler.stage):
                own += _carry_out_stage(survey, env, list(stage), failures)
    return results


def _carry_out_stage(
    survey: Survey, env: str, actions: Sequence[Action], failures: Failures
) -> list[ActionResult]:
    """Carries out actions that do not depend on each other, and records those that failed or were skipped."""
    cluster = survey.drift.cluster

    def attempt(action: Action) -> ActionResult:
        if cause := failures.obstacle(cluster, action):
            return ActionResult(action, "skipped", cause)
        try:
            _carry_out_one(survey, env, action)
        except UnauthorizedError:
            raise
        except ApiError as error:
            return ActionResult(action, "failed", error.detail)
        except RefusalError as error:
            return ActionResult(action, "failed", str(error))
        return ActionResult(action, "done")

    try:
        results = in_parallel(attempt, actions)
    except OutsideError as error:
        help = "Some actions may have been carried out. Run apply again, to finish."
        raise OutsideError(f"{error}\n{help}") from error
    for outcome in results:
        if outcome.result == "failed":
            failures.add(
                cluster, outcome.action, f"an earlier action, on {title(outcome.action.body)}, failed"
            )
        elif outcome.result == "skipped":
            failures.add(cluster, outcome.action, outcome.reason)
    return results


def _carry_out_one(survey: Survey, env: str, action: Action) -> None:
    """Carries out one action, with retries.

    Each write succeeds only on the object as it was read. If that has changed, it is read and compared again.
    """
    seen = live = survey.live.get(identity(action.body))
    for pause in (*_PAUSES, None):
        try:
            if action.verb == "delete":
                return _delete(survey, env, action.body, live)
            return _write(survey, action, live)
        except ApiError as error:
            may_pass = any(text in error.detail for text in (_UNCOUNTED, _STILL_SCALED))
            if pause is None or not (isinstance(error, ConflictError) or may_pass):
                raise
            time.sleep(pause)
        live = survey.client.find(action.body)
        if seen and live is None and action.verb == "patch":
            raise RefusalError("it was deleted meanwhile")
    return None


def _delete(survey: Survey, env: str, seen: Json, live: Json | None) -> None:
    if live is None:
        return
    if live["metadata"]["uid"] != seen["metadata"]["uid"] or is_kept(live) or not is_ours(live, env):
        raise RefusalError("it is no longer the object that was shown")
    with suppress(NotFoundError):
        survey.client.delete(_without_restoring(survey, live), unchanged=True)


def _without_restoring(survey: Survey, live: Json) -> Json:
    """Keeps KEDA from undoing the number of replicas that `apply` has written, when it finalizes a ScaledObject."""
    if not (live["kind"] == "ScaledObject" and dig(live, _RESTORES)):
        return live
    unchanged = {
        "op": "replace",
        "path": "/metadata/resourceVersion",
        "value": live["metadata"]["resourceVersion"],
    }
    return survey.client.patch(live, [unchanged, {"op": "remove", "path": "/" + "/".join(_RESTORES)}])


def _write(survey: Survey, action: Action, live: Json | None) -> None:
    client, reconciler, wanted = survey.client, survey.reconciler, action.body
    if live is None:
        client.apply(_only_if_absent(wanted))
        return
    for current in reconciler.actions(wanted, live):
        if current.verb == "conflict":
            raise RefusalError(current.note)
        if current.verb == "replace":
            client.delete(live)
            client.apply(_only_if_absent(wanted))
        elif current.verb == "patch":
            found = reconciler.compare(wanted, live)
            # Server-side apply cannot remove another manager's fields, and would set all of a run's. A patch can
            # remove them, and sets only what differs.
            in_part = reconciler.is_run(wanted) or bool(found.manual)
            removes = any(change.wanted is None or isinstance(change.live, list) for change in found.changes)
            if in_part or removes:
                client.patch(live, _json_patch(live, found.repaired))
            if not in_part:
                client.apply(reconciler.applied(wanted, live), force=True)


def _only_if_absent(body: Json) -> Json:
    """Returns a body that can only create an object.

    The server ignores a resourceVersion when it creates. No object has this one, so any that exists is a conflict.
    """
    return body | {"metadata": body["metadata"] | {"resourceVersion": "1"}}


def _json_patch(live: Json, repaired: Json) -> Iterator[Json]:
    """Yields the operations that turn the live object into the repaired one.

    They include its resourceVersion, so the patch fails if the object has changed since it was read.
    """
    metadata = repaired["metadata"] | {"resourceVersion": live["metadata"]["resourceVersion"]}
    for name, value in metadata.items():
        yield {"op": "add", "path": f"/metadata/{name}", "value": value}
    for name in sorted({*live, *repaired} - {"apiVersion", "kind", "metadata", "status"}):
        if name not in repaired:
            yield {"op": "remove", "path": f"/{name}"}
        elif repaired[name] != live.get(name):
            yield {"op": "add", "path": f"/{name}", "value": repaired[name]}
