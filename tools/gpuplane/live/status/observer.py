"""Reads how tenants and their components are doing in an environment's clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from pathlib import Path

from gpuplane.cluster.client import in_parallel
from gpuplane.cluster.connections import Connection, Selection, connect, selected_clusters
from gpuplane.cluster.errors import ForbiddenError
from gpuplane.live.desired import Desired, desired_state
from gpuplane.live.objects import age_order
from gpuplane.live.status import reading
from gpuplane.live.status.components import main_objects, tenant_status
from gpuplane.live.status.expected import Expectation
from gpuplane.live.status.last_words import with_log
from gpuplane.live.status.quotas import QuotaUsage
from gpuplane.live.status.results import ComponentStatus, Status, TenantStatus
from gpuplane.live.status.room import Room
from gpuplane.model import labels
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.platform import Tenant

_VOLUMES = ("v1", "PersistentVolumeClaim")


@dataclass(frozen=True)
class Query:
    """The options of `status`, `rerun` and `retire`."""

    root: Path
    selection: Selection
    tenant: str | None
    component: str | None
    fetch: bool


class Observer:
    """Reads the sources once, and the clusters as often as it is asked."""

    def __init__(self, query: Query, today: date, desired: Desired | None = None) -> None:
        self.query, selection, tenant = query, query.selection, query.tenant
        desired = desired or desired_state(
            query.root, selection.env, today, "try" if query.fetch else "never"
        )
        selected_clusters(desired.platform, selection)
        self._expectation = expectation = Expectation(query.root, desired)
        tenants = [expectation.tenant(tenant)] if tenant else list(expectation.tenants.values())
        self.catalogue = desired.catalogue
        by_cluster: dict[str, list[Tenant]] = {}
        for candidate in tenants:
            for cluster in candidate.clusters(expectation.env):
                by_cluster.setdefault(cluster.name, []).append(candidate)
        if tenant and query.component:
            # The tenant's other clusters need not even be reachable.
            by_cluster = {
                name: own
                for name, own in by_cluster.items()
                if query.component in (file.component_name for file in expectation.components(name, tenant))
            } or by_cluster
        self.connections = {c.cluster.name: c for c in connect(desired.platform, selection, by_cluster)}
        if tenant and not self.connections:
            raise UsageError(f"that is in {' and '.join(by_cluster)}, not in {selection.cluster}")
        allowed = in_parallel(self._can_list_all, self.connections)
        self._lists_all = dict(zip(self.connections, allowed, strict=True))
        self._tenants = {name: self._visible(name, by_cluster[name]) for name in self.connections}
        if self.connections and not any(self._tenants.values()):
            raise OutsideError(
                f"you may not list all of {selection.env}, and are in none of its tenants' groups. "
                "If you do have access to a tenant, name it."
            )
        self._expected = {
            (cluster, visible.name): expectation.components(cluster, visible.name)
            for cluster, own in self._tenants.items()
            for visible in own
        }
        self._parameters = {key: expectation.parameters(key[1], own) for key, own in self._expected.items()}

    def observe(self, now: datetime) -> Status:
        """Reads the clusters once, and returns the status of everything that the query selects."""
        merged: dict[str, list[TenantStatus]] = {}
        for found in in_parallel(partial(self._in_cluster, now=now), self.connections.values()):
            for tenant in found:
                merged.setdefault(tenant.name, []).append(tenant)
        tenants = [self._joined(name, merged[name]) for name in sorted(merged)]
        return Status(self.query.selection.env, self._expectation.is_published, now, tenants)

    @property
    def tenant(self) -> Tenant:
        """Returns the tenant that the query names."""
        return self._expectation.tenant(self.query.tenant or "")

    def runs_in(
        self, connection: Connection, now: datetime, only: str | None = None
    ) -> list[ComponentStatus]:
        """Returns the named tenant's components and each of its runs in one cluster. It reads of no other tenant.

        `only` is a value of gpuplane.dev/name.
        """
        own = self.connections[connection.cluster.name]
        return [
            item for tenant in self._in_cluster(own, now, only, each_run=True) for item in tenant.components
        ]

    def own_runs(self, name: str, found: Sequence[ComponentStatus]) -> list[ComponentStatus]:
        """Returns the runs that the user has submitted with this name before their random ending, the oldest first.

        Only the user's own count, so that a short name never cancels a colleague's run.
        """
        alike = [
            item for item in found if item.submitted_by and labels.of(item.runs[0], labels.COMPONENT) == name
        ]
        users = {
            cluster: reading.own_user(self.connections[cluster].client)["username"]
            for cluster in {item.cluster for item in alike}
        }
        own = (item for item in alike if item.submitted_by == users[item.cluster])
        return sorted(own, key=lambda item: age_order(item.runs[0]))

    def _can_list_all(self, cluster: str) -> bool:
        """Returns whether to list across all namespaces: no tenant is named, and the user is allowed to."""
        return not self.query.tenant and reading.may_list_everywhere(self.connections[cluster].client)

    def _visible(self, cluster: str, tenants: Sequence[Tenant]) -> Sequence[Tenant]:
        """Returns the tenants to show. A user who may not list everything gets those whose groups they are in."""
        if self.query.tenant or self._lists_all[cluster]:
            return tenants
        groups = set(reading.own_user(self.connections[cluster].client)["groups"])
        return [tenant for tenant in tenants if groups.intersection(tenant.groups)]

    def _joined(self, name: str, parts: Sequence[TenantStatus]) -> TenantStatus:
        """Merges a tenant's statuses from several clusters, and keeps only the component that was asked for, if any."""
        components = [status for part in parts for status in part.components]
        components.sort(key=lambda status: (status.component, not status.expected, status.name))
        wanted = self.query.component
        chosen = [status for status in components if wanted in (None, status.component)]
        if wanted and not (chosen := chosen or self.own_runs(wanted, components)[-1:]):
            raise self._expectation.unknown(name, wanted, [status.component for status in components])
        if wanted:
            chosen[0] = with_log(chosen[0], self.connections[chosen[0].cluster].client)
        uncounted = [pod for part in parts for pod in part.uncounted if wanted in (None, pod.component)]
        return TenantStatus(name, [quota for part in parts for quota in part.quotas], chosen, uncounted)

    def _in_cluster(
        self, connection: Connection, now: datetime, only: str | None = None, each_run: bool = False
    ) -> list[TenantStatus]:
        env, catalogue = self._expectation.env, self._expectation.catalogue
        cluster, client = connection.cluster, connection.client
        tenants = {tenant.namespace(env.name): tenant for tenant in self._tenants[cluster.name]}
        if not tenants:
            return []
        expected = {namespace: self._expected[cluster.name, tenants[namespace].name] for namespace in tenants}
        if only:
            expected = {key: [item for item in own if item.name == only] for key, own in expected.items()}
        kinds = {
            key
            for key, kind in catalogue.kinds.items()
            if (kind.is_queued or key == _VOLUMES) and kind.is_offered_by(cluster)
        } | {
            (body["apiVersion"], body["kind"])
            for manifests in expected.values()
            for manifest in manifests
            for body in main_objects(manifest.objects, catalogue)
        }
        others = None if each_run else reading.cluster_queues(client, env.name)
        quotas = QuotaUsage(self._expectation.platform, env, others)
        try:
            live = reading.namespaces(
                client, env.name, tenants, sorted(kinds), self._lists_all[cluster.name], only
            )
        except ForbiddenError as error:
            help = "You get access once the tenant is synced and you are in one of its groups."
            raise OutsideError(f"{error}\n{help}") from error
        reading.add_waiting_order(
            client, live, {name: tenants[name].local_queue(env.name) for name in tenants}
        )
        file = self.query.selection.kubeconfig
        kubectl = ["kubectl", *(("--kubeconfig", file) if file else ()), "--context", connection.context]
        room = Room(lambda: reading.nodes_and_pods(client) if quotas.knows_others else None)
        return [
            tenant_status(
                tenant,
                cluster,
                expected[name],
                self._parameters[cluster.name, tenant.name],
                live[name],
                quotas,
                room,
                catalogue,
                kubectl,
                now,
                each_run,
            )
            for name, tenant in tenants.items()
        ]
