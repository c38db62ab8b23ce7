"""Finds the run or component that a user names, whether it was submitted or published."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from gpuplane.cluster.connections import Connection
from gpuplane.live.objects import age_order, owners
from gpuplane.live.status.observer import Observer
from gpuplane.live.status.results import ComponentStatus
from gpuplane.model import labels
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing, suggestion
from gpuplane.model.platform import Cluster
from gpuplane.model.submitted import KEPT_DAYS, KEPT_SECONDS
from gpuplane.model.values import Json

log = logging.getLogger(__name__)


class DeletedError(RefusalError):
    """What was being watched is no longer in the cluster."""


@dataclass(frozen=True)
class Target:
    """A run or a service that is in a cluster."""

    observer: Callable[[], Observer]
    connection: Connection
    namespace: str
    name: str
    label: str
    """Its value of gpuplane.dev/name. All the runs of a schedule have the same."""
    owner: str | None = None
    """For one of a schedule's runs, its uid."""

    @property
    def status(self) -> ComponentStatus:
        return self.observe()

    def observe(self, *, with_others: bool = False) -> ComponentStatus:
        """Reads how it is doing. Only `with_others` can tell which other work it waits for."""
        only = None if with_others else self.label
        found = self.observer().runs_in(self.connection, datetime.now(UTC), only)
        if status := next((item for item in found if item.name == self.name and item.objects), None):
            return status
        raise DeletedError(f"{self.name} has been deleted")

    def runs_pods(self, status: ComponentStatus) -> bool:
        """Returns whether it is a run, a schedule or a service, and not a volume or the like."""
        kinds = filter(None, map(self.observer().catalogue.kind_of, status.objects))
        return bool(status.runs or status.pods or any(kind.is_queued for kind in kinds))

    def pods(self) -> list[Json]:
        """Lists its pods, the oldest first."""
        found = self.connection.client.list("v1", "Pod", self.namespace, labels={labels.NAME: self.label})
        return sorted((pod for pod in found if self.owner in (None, *owners(pod))), key=age_order)


def find_target(observer: Observer, name: str) -> Target:
    """Returns the run of that name, else a component's current run, else the user's last run whose name starts so.

    For a schedule, the current run is its newest.
    """
    now, tenant = datetime.now(UTC), observer.query.tenant
    found = [item for own in observer.connections.values() for item in observer.runs_in(own, now)]
    if not (named := _named(observer, name, found)):
        raise UsageError(_unknown(observer, name, found))
    if not (live := [item for item in named if item.objects]):
        raise RefusalError(f"{tenant}/{name} is not in the cluster: {named[0].state.message}")
    status = max(
        live,
        key=lambda item: (
            bool(item.runs),
            item.name == name,
            item.expected,
            not item.is_over,
            age_order(item.objects[0]),
        ),
    )
    first, connection = status.objects[0], observer.connections[status.cluster]
    owner = first["metadata"]["uid"] if status.is_scheduled else None
    return Target(
        lambda: observer, connection, status.namespace, status.name, labels.of(first, labels.NAME), owner
    )


def _named(observer: Observer, name: str, found: list[ComponentStatus]) -> list[ComponentStatus]:
    """Returns what a name stands for, and says what else the user may have meant."""
    named = [item for item in found if name in (item.name, item.component)]
    if published := [item for item in named if not item.submitted_by and item.objects]:
        for run in (item.runs[0] for item in named if item.submitted_by):
            log.info("A submitted %s is also called %s. Use kubectl for that one.", run["kind"], name)
        return published
    if named:
        return named
    own = observer.own_runs(name, found)
    if others := [item.name for item in own[:-1] if not item.has_stopped]:
        log.info("Your last %s is %s. These earlier ones go on: %s", name, own[-1].name, listing(others))
    return own[-1:]


def _unknown(observer: Observer, name: str, found: list[ComponentStatus]) -> str:
    tenant, env = observer.tenant, observer.query.selection.env
    help = suggestion(name, {item.component for item in found}, "it has")
    lines = [f"{tenant.name} has no run or component {name} in {env}; {help}"]
    if env in tenant.submit:
        lines.append(f"A submitted run is deleted {KEPT_DAYS} days after it has ended.")
    links = (
        log_link(own.cluster, tenant.namespace(env), name, None) for own in observer.connections.values()
    )
    return "\n".join([*lines, *(f"Older logs may be at {link}" for link in links if link)])


def log_link(cluster: Cluster, namespace: str, name: str, since: datetime | None) -> str | None:
    """Returns the address of a run's logs in the cluster's log store, if it has one."""
    now = datetime.now(UTC).timestamp()
    start = since.timestamp() if since else now - 4 * KEPT_SECONDS
    link = cluster.log_store
    for slot, value in {
        "namespace": namespace,
        "run": name,
        "from": int(start * 1000),
        "to": int(now * 1000),
    }.items():
        link = link and link.replace(f"{{{slot}}}", quote(str(value), safe=""))
    return link
