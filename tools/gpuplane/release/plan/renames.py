"""Lets a plan compare a renamed tenant with what it was, where it would show one tenant removed and one added."""

from collections.abc import Iterator
from dataclasses import replace

from gpuplane.load.moved import moved
from gpuplane.model.platform import Tenant
from gpuplane.pipeline.renames import Renames, moved_files, moved_sources, renames_among
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot


def renames_between(before: Snapshot, after: Snapshot) -> Renames:
    """Returns the tenants that have another name after the change."""
    old = before.platform.tenants
    return renames_among(
        old,
        lambda name: old[name].namespace(after.env) if before.quotas(name) else None,
        after.platform,
        after.env,
    )


def rename_changes(renames: Renames) -> Iterator[Consequence]:
    for old, new in renames.items():
        summary = f"it is renamed from {old}, and keeps its namespace and volumes; the rename stops no run or service"
        yield Consequence("tenant-renamed", new, None, summary, details={"before": old})


def with_new_names(before: Snapshot, renames: Renames) -> Snapshot:
    """Returns a snapshot as if the tenants had always had their new names."""
    platform, env = before.platform, before.env

    def renamed(tenant: Tenant) -> Tenant:
        if tenant.name not in renames:
            return tenant
        return replace(tenant, name=renames[tenant.name], adopted_namespaces={env: tenant.namespace(env)})

    platform = replace(
        platform,
        tenants={tenant.name: tenant for tenant in map(renamed, platform.tenants.values())},
        waivers=[
            replace(waiver, tenant=renames.get(waiver.tenant, waiver.tenant)) for waiver in platform.waivers
        ],
    )
    moves = moved_files(before.clusters, renames)
    return Snapshot(
        replace(before.sources, platform=platform, tree=moved_sources(before.sources.tree, renames)),
        env,
        {moved(path, moves): content for path, content in before.files.items()},
        {renames.get(name, name): entry for name, entry in before.entries.items()},
    )
