"""`status`: how tenants and their components are doing in an environment's clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path

from gpuplane.cluster.client import in_parallel
from gpuplane.cluster.connections import Connection, Selection, connect, selected_clusters
from gpuplane.cluster.errors import ForbiddenError
from gpuplane.live.desired import desired_state
from gpuplane.live.status import requests as observing
from gpuplane.live.status.components import telling, tenant_status
from gpuplane.live.status.expected import Expectation
from gpuplane.live.status.quotas import Ledger
from gpuplane.live.status.results import Status, TenantStatus
from gpuplane.live.status.usage import is_waiting
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.platform import Tenant

_VOLUMES = ("v1", "PersistentVolumeClaim")


@dataclass(frozen=True)
class Query:
    root: Path
    selection: Selection
    tenant: str | None
    component: str | None
    fetch: bool


class Observer:
    """Reads the sources once, and the clusters as often as it is asked."""

    def __init__(self, query: Query, today: date) -> None:
        self.query, selection, tenant = query, query.selection, query.tenant
        desired = desired_state(query.root, selection.env, today, "try" if query.fetch else "never")
        selected_clusters(desired.platform, selection)
        self._expectation = expectation = Expectation(query.root, desired)
        tenants = [expectation.tenant(tenant)] if tenant else list(expectation.tenants.values())
        homes: dict[str, list[Tenant]] = {}
        for each in tenants:
            for cluster in each.clusters(expectation.env):
                homes.setdefault(cluster.name, []).append(each)
        if tenant and query.component:
            # The tenant's other clusters need not even be reachable.
            homes = {
                name: own
                for name, own in homes.items()
                if query.component in (each.component_name for each in expectation.components(name, tenant))
            } or homes
        self.connections = {c.cluster.name: c for c in connect(desired.platform, selection, homes)}
        if tenant and not self.connections:
            raise UsageError(f"that is in {' and '.join(homes)}, not in {selection.cluster}")
        self._across = dict(zip(self.connections, in_parallel(self._sees_all, self.connections), strict=True))
        self._homes = {name: self._visible(name, homes[name]) for name in self.connections}
        if self.connections and not any(self._homes.values()):
            raise OutsideError(
                f"you may not list all of {selection.env}, and are in none of its tenants' groups. "
                "If you have access all the same, name the tenant."
            )
        self._expected = {
            cluster: {
                each.namespace(selection.env): expectation.components(cluster, each.name) for each in own
            }
            for cluster, own in self._homes.items()
        }

    def observe(self, now: datetime) -> Status:
        merged: dict[str, list[TenantStatus]] = {}
        for found in in_parallel(lambda each: self._in_cluster(each, now), self.connections.values()):
            for each in found:
                merged.setdefault(each.name, []).append(each)
        tenants = [self._joined(name, merged[name]) for name in sorted(merged)]
        return Status(self.query.selection.env, self._expectation.is_published, now, tenants)

    def _sees_all(self, cluster: str) -> bool:
        return not self.query.tenant and observing.may_list_everywhere(self.connections[cluster].client)

    def _visible(self, cluster: str, tenants: Sequence[Tenant]) -> Sequence[Tenant]:
        if self.query.tenant or self._across[cluster]:
            return tenants
        groups = observing.own_groups(self.connections[cluster].client)
        return [each for each in tenants if groups.intersection(each.groups)]

    def _joined(self, name: str, parts: Sequence[TenantStatus]) -> TenantStatus:
        components = [each for part in parts for each in part.components]
        components.sort(key=lambda each: (each.component, not each.expected, each.name))
        wanted = self.query.component
        chosen = [each for each in components if wanted in (None, each.component)]
        if wanted and not chosen:
            raise self._expectation.unknown(name, wanted, [each.component for each in components])
        return TenantStatus(name, [each for part in parts for each in part.quotas], chosen)

    def _in_cluster(self, connection: Connection, now: datetime) -> list[TenantStatus]:
        env, catalogue = self._expectation.env, self._expectation.catalogue
        cluster, client = connection.cluster, connection.client
        tenants = {each.namespace(env.name): each for each in self._homes[cluster.name]}
        if not tenants:
            return []
        expected = self._expected[cluster.name]
        kinds = {
            key
            for key, kind in catalogue.kinds.items()
            if (kind.is_queued or key == _VOLUMES) and kind.is_offered_by(cluster)
        } | {
            (body["apiVersion"], body["kind"])
            for manifests in expected.values()
            for manifest in manifests
            for body in telling(manifest.objects, catalogue)
        }
        ledger = Ledger(self._expectation.platform, env, observing.cluster_queues(client, env.name))
        try:
            live = observing.observe(
                client, env.name, tenants, sorted(kinds), at_once=self._across[cluster.name]
            )
        except ForbiddenError as error:
            help = "Members may, once their tenant is synced and they are in one of its groups."
            raise OutsideError(f"{error}\n{help}") from error
        busy = {
            name: tenants[name].local_queue for name in live if any(map(is_waiting, live[name].workloads))
        }
        lines, file = observing.lines(client, busy), self.query.selection.kubeconfig
        kubectl = ["kubectl", *(("--kubeconfig", file) if file else ()), "--context", connection.context]
        return [
            tenant_status(
                each,
                cluster,
                expected[name],
                replace(live[name], line=lines.get(name)),
                ledger,
                catalogue,
                kubectl,
                now,
            )
            for name, each in tenants.items()
        ]
