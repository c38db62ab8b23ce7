"""What the difference between two sides does to each tenant."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model.manifests import is_network, place_of
from gpuplane.model.release import TenantRelease
from gpuplane.release.plan.access import access_changes, dns_changes
from gpuplane.release.plan.capacity import exposed_runs, quota_changes, usage_changes
from gpuplane.release.plan.components import component_changes
from gpuplane.release.plan.network import network_changes
from gpuplane.release.plan.results import Consequence, FileChange
from gpuplane.release.plan.sides import Side


def consequences(
    before: Side, after: Side, changed: Sequence[FileChange], running: Mapping[str, TenantRelease]
) -> list[Consequence]:
    """`running` is what the environment has published, which may lag behind both sides."""
    if before.env in before.platform.environments and before.env not in after.platform.environments:
        summary = "the environment is no longer published; its branch and its work stay until deleted by hand"
        return [Consequence("environment-removed", None, None, summary, risky=True)]
    paths: dict[str | None, list[str]] = {}
    for change in changed:
        paths.setdefault(place_of(change.path)[1], []).append(change.path)
    found = [
        *_moved_clusters(before, after),
        *_shared_changes(before, after, paths.get(None, ())),
        *dns_changes(before, after),
    ]
    for tenant in sorted({name for side in (before, after) for name in side.paths if name}):
        published = running.get(tenant, TenantRelease())
        found += _tenant_changes(before, after, tenant, paths.get(tenant, ()), published)
    return found


def _tenant_changes(
    before: Side, after: Side, tenant: str, paths: Sequence[str], published: TenantRelease
) -> Iterator[Consequence]:
    networks = [path for path in paths if is_network(path)]
    workloads = [path for path in paths if place_of(path)[2] and path not in networks]
    changes = list(component_changes(before, after, tenant, workloads, published))
    yield from access_changes(before, after, tenant)
    yield from network_changes(before, after, tenant, networks)
    yield from quota_changes(before, after, tenant)
    yield from usage_changes(before, after, tenant, workloads)
    yield from changes
    yield from exposed_runs(before, after, tenant, changes)
    if tenant not in after.paths:
        # An environment that lags behind the base has runs that neither side renders.
        for component, run in published.runs.items():
            if run.path(tenant) not in before.files:
                summary = f"the published run {run.name} stops, if it has not finished"
                details = {"authorChanged": False, "before": run.name, "after": None}
                yield Consequence("run-stops", tenant, component, summary, True, details)
    declared_alike = before.platform.tenants.get(tenant) == after.platform.tenants.get(tenant)
    if declared_alike and len(workloads) + len(networks) < len(paths):
        summary = "its namespace, queue or Argo CD objects change, although its tenant.yaml did not"
        yield Consequence("tenancy-changed", tenant, None, summary, details={"authorChanged": False})


def _moved_clusters(before: Side, after: Side) -> Iterator[Consequence]:
    """No source says whether a new address leads to the same cluster."""
    old, new = (
        {cluster.name: cluster.server for cluster in env.clusters} if env else {}
        for env in (side.platform.environments.get(side.env) for side in (before, after))
    )
    for name in sorted(old.keys() & new.keys()):
        if old[name] != new[name]:
            summary = (
                f"the cluster {name} moves from {old[name]} to {new[name]}; "
                "if that is another cluster, its volumes start empty there and its Secrets are missing"
            )
            yield Consequence("shared-changed", None, None, summary, risky=True)


def _shared_changes(before: Side, after: Side, paths: Sequence[str]) -> Iterator[Consequence]:
    old, new = (
        {
            (body["kind"], body["metadata"]["name"]): body
            for path in paths
            if path in side.files
            for body in side.manifest(path).objects
        }
        for side in (before, after)
    )
    if new and not before.files:
        yield Consequence("environment-added", None, None, "the environment is rendered for the first time")
        return
    for key in sorted(old.keys() | new.keys()):
        if old.get(key) != new.get(key):
            verb = "is added" if key not in old else "is removed" if key not in new else "changes"
            yield Consequence("shared-changed", None, None, f"the {key[0]} {key[1]} {verb}")
