"""Lists what the difference between two snapshots does to the platform and to each tenant."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model.manifests import Manifest, guard_path, is_network, place_of
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import Json
from gpuplane.release.plan.access import access_changes, dns_changes
from gpuplane.release.plan.capacity import quota_changes, usage_changes
from gpuplane.release.plan.components import component_changes
from gpuplane.release.plan.losses import losses
from gpuplane.release.plan.network import lost_callees, network_changes
from gpuplane.release.plan.preemption import exposed_runs
from gpuplane.release.plan.results import Consequence, FileChange
from gpuplane.release.plan.snapshot import Snapshot, paths_by_tenant
from gpuplane.release.plan.submitted import submitted_work


def consequences(
    before: Snapshot, after: Snapshot, changed: Sequence[FileChange], published: Mapping[str, TenantRelease]
) -> list[Consequence]:
    """Lists the consequences in one environment. What is `published` there may be older than both snapshots."""
    if before.env in before.platform.environments and before.env not in after.platform.environments:
        summary = "the environment is no longer published; its branch and its work stay until deleted by hand"
        return [Consequence("environment-removed", None, None, summary, risky=True)]
    paths = paths_by_tenant(change.path for change in changed)
    found = [
        *_moved_clusters(before, after),
        *_shared_changes(before, after, paths.get(None, ())),
        *dns_changes(before, after),
    ]
    for tenant in sorted({name for snapshot in (before, after) for name in snapshot.paths if name}):
        entry = published.get(tenant, TenantRelease())
        found += _tenant_changes(before, after, tenant, paths.get(tenant, ()), entry)
    return [*found, *lost_callees(before, after, [change.path for change in changed], published)]


def _tenant_changes(
    before: Snapshot, after: Snapshot, tenant: str, paths: Sequence[str], published: TenantRelease
) -> Iterator[Consequence]:
    networks = [path for path in paths if is_network(path)]
    workloads = [path for path in paths if place_of(path)[2] and path not in networks]
    changes = list(component_changes(before, after, tenant, workloads, published))
    yield from access_changes(before, after, tenant)
    yield from network_changes(before, after, tenant, networks)
    yield from quota_changes(before, after, tenant)
    if workloads:
        yield from usage_changes(before, after, tenant)
    yield from changes
    yield from exposed_runs(before, after, tenant, changes, published)
    yield from losses(before, after, tenant, published)
    yield from submitted_work(before, after, tenant, changes)
    if tenant not in after.paths:
        # An environment that lags behind the base has runs that neither snapshot renders.
        for component, run in published.runs.items():
            if run.path(tenant) not in before.files:
                summary = f"the published run {run.name} stops, if it has not finished"
                details = {"authorChanged": False, "before": run.name, "after": None}
                yield Consequence("run-stops", tenant, component, summary, True, details)
    is_same_tenant = before.platform.tenants.get(tenant) == after.platform.tenants.get(tenant)
    if is_same_tenant and len(workloads) + len(networks) < len(paths):
        summary = "its namespace, queue or Argo CD objects change, although its tenant.yaml did not"
        yield Consequence("tenancy-changed", tenant, None, summary, details={"authorChanged": False})


def _moved_clusters(before: Snapshot, after: Snapshot) -> Iterator[Consequence]:
    """Yields the clusters whose address changes. That is risky, as no source says whether it is the same cluster."""
    for name in sorted(before.clusters.keys() & after.clusters.keys()):
        old, new = before.clusters[name].server, after.clusters[name].server
        if old != new:
            summary = (
                f"the cluster {name} moves from {old} to {new}; "
                "if that is another cluster, its volumes start empty there and its Secrets are missing"
            )
            yield Consequence("shared-changed", None, None, summary, risky=True)
            yield from _moved_work(before, after, name, new)


def _moved_work(before: Snapshot, after: Snapshot, cluster: str, server: str) -> Iterator[Consequence]:
    """Yields the services and volumes that follow a cluster to its new address. Their files do not show that."""
    for tenant in filter(None, after.paths):
        for work in after.components(tenant):
            if work.cluster == cluster and work.lifecycle != "run" and work.path in before.files:
                effect = "starts empty" if work.lifecycle == "data" else "starts anew"
                summary = f"the {work.noun} moves to {server}, and {effect} if that is another cluster"
                yield Consequence(f"{work.noun}-moves", tenant, work.component_name, summary, risky=True)


def _shared_changes(before: Snapshot, after: Snapshot, paths: Sequence[str]) -> Iterator[Consequence]:
    """Yields the changes to objects that belong to no tenant."""
    guards = {guard_path(name): name for name in sorted({*before.clusters, *after.clusters})}
    others = [path for path in paths if path not in guards]
    old, new = _objects(before.manifests(others)), _objects(after.manifests(others))
    if new and not before.files:
        yield Consequence("environment-added", None, None, "the environment is rendered for the first time")
        return
    for path in (path for path in guards if path in paths):
        verb = "restarts with this change's rules and grants; running work is not judged again"
        verb = "is added" if path not in before.files else "is removed" if path not in after.files else verb
        yield Consequence("shared-changed", None, None, f"the guard in {guards[path]} {verb}")
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            verb = "is added" if key not in old else "is removed" if key not in new else "changes"
            yield Consequence("shared-changed", None, None, f"the {key[0]} {key[1]} {verb}")


def _objects(manifests: Sequence[Manifest]) -> dict[tuple[str, str], Json]:
    """Returns the manifests' objects, by kind and name."""
    return {(body["kind"], body["metadata"]["name"]): body for file in manifests for body in file.objects}
