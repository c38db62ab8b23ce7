"""Deletes the submitted work that Kubernetes does not delete by itself.

A TTL covers only some kinds, and only a run that has finished: a cancelled one stays suspended. There is no controller
for the rest, so each `run` does it for its namespace.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from gpuplane.cluster.client import Client, in_parallel
from gpuplane.cluster.errors import ConflictError, NotFoundError
from gpuplane.live.objects import age_order, created_at, owners
from gpuplane.live.runs.target import Target
from gpuplane.live.status.results import ComponentStatus
from gpuplane.model import labels
from gpuplane.model.submitted import KEPT_DAYS, MOST_OBJECTS, PLAIN_PREFIX
from gpuplane.model.values import Json

_MOST_RUNS = MOST_OBJECTS * 2 // 5
"""Beyond this number, ended runs go early, the oldest first. With the published ones, they then fit the quota."""
_MOST_SECRETS = 500
"""Beyond this number, the code of ended runs goes early."""
_ABANDONED = timedelta(hours=1)
"""A part that has had no run for this long is not waiting for one."""


def clean_up(target: Target, now: datetime) -> None:
    """Deletes what has expired in the target's namespace. It reads only names, unless something may have."""
    client, observer = target.connection.client, target.observer()
    kinds = [
        kind for kind in observer.catalogue.kinds.values() if kind.is_offered_by(target.connection.cluster)
    ]
    of_runs = [("v1", "Pod"), *((kind.api_version, kind.kind) for kind in kinds if kind.is_run)]
    of_parts = [("v1", "Secret"), ("networking.k8s.io/v1", "NetworkPolicy")]
    of_parts += [(kind.api_version, kind.kind) for kind in kinds if kind.part_of_runs]

    def read(kind: tuple[str, str]) -> list[Json]:
        # A run's own pods are left out. They may be many, and go with their run.
        selector = f"{labels.SUBMITTED}=true" + (f",{labels.QUEUE}" if kind[1] == "Pod" else "")
        with suppress(NotFoundError):
            return client.list(*kind, target.namespace, labels=selector, metadata_only=True)
        return []

    found = in_parallel(read, [*of_runs, *of_parts])
    runs, parts = (
        [body for some in half for body in some] for half in (found[: len(of_runs)], found[len(of_runs) :])
    )
    used = {labels.of(run, key) for run in runs for key in (labels.NAME, labels.CODE)}
    _delete(client, [part for part in parts if _is_abandoned(part, used, now)])

    secrets, expiry = [part for part in parts if part["kind"] == "Secret"], now - timedelta(days=KEPT_DAYS)
    is_old = any((created_at(run) or now) < expiry for run in runs)
    if not (is_old or len(runs) > _MOST_RUNS or len(secrets) > _MOST_SECRETS):
        return
    submitted = [status for status in observer.runs_in(target.connection, now) if status.submitted_by]
    ended = sorted((status for status in submitted if status.has_stopped), key=lambda s: age_order(s.runs[0]))
    excess = len(submitted) - _MOST_RUNS
    expired = [
        status for index, status in enumerate(ended) if index < excess or _end_of(status, now) < expiry
    ]
    _delete(client, [run for status in expired for run in status.runs], unchanged=False)
    if len(secrets) > _MOST_SECRETS:
        done = {run["metadata"]["uid"] for status in ended for run in status.runs}
        needed = {labels.of(run, labels.CODE) for run in runs if run["metadata"]["uid"] not in done}
        spent = (part for part in secrets if owners(part) and done.issuperset(owners(part)))
        _delete(client, [part for part in spent if labels.of(part, labels.CODE) not in needed])


def _end_of(status: ComponentStatus, now: datetime) -> datetime:
    return status.state.since or created_at(status.runs[0]) or now


def _is_abandoned(part: Json, used: set[str], now: datetime) -> bool:
    """Says whether a part is left from a `run` that was cut short. What another tool sent is that tool's to delete."""
    name = labels.of(part, labels.CODE) or labels.of(part, labels.NAME)
    is_ours = name and not labels.of(part, labels.TYPE).startswith(PLAIN_PREFIX)
    return bool(
        is_ours and not owners(part) and name not in used and now - (created_at(part) or now) > _ABANDONED
    )


def _delete(client: Client, objects: Sequence[Json], *, unchanged: bool = True) -> None:
    """With `unchanged`, an object that another run has just taken for its own stays."""

    def delete(body: Json) -> None:
        with suppress(NotFoundError, ConflictError):
            client.delete(body, unchanged=unchanged)

    in_parallel(delete, objects)
