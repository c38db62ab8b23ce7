"""What the difference between two sides does to each tenant."""

from collections.abc import Iterator, Mapping, Sequence

from gpuplane.model.manifests import place_of
from gpuplane.model.outcomes import Consequence, FileChange
from gpuplane.model.release import TenantRelease
from gpuplane.plan.access import access_changes
from gpuplane.plan.capacity import exposed_runs, quota_changes, usage_changes
from gpuplane.plan.components import component_changes
from gpuplane.plan.sides import Side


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
    found = list(_shared_changes(before, after, paths.get(None, ())))
    tenants = {name for side in (before, after) for name in side.paths if name}
    for tenant in sorted(tenants):
        own = [path for path in paths.get(tenant, ()) if place_of(path)[2]]
        changes = list(component_changes(before, after, tenant, own, running.get(tenant, TenantRelease())))
        found += access_changes(before, after, tenant)
        found += quota_changes(before, after, tenant)
        found += usage_changes(before, after, tenant, own)
        found += changes
        found += exposed_runs(before, after, tenant, changes)
        if len(own) < len(paths.get(tenant, ())) and before.platform.tenants.get(
            tenant
        ) == after.platform.tenants.get(tenant):
            summary = "its namespace, queue or Argo CD objects change, although its tenant.yaml did not"
            found.append(
                Consequence("tenancy-changed", tenant, None, summary, details={"authorChanged": False})
            )
    return found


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
