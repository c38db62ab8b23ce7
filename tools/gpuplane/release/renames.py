"""Follows a tenant from one release to another in which it has another name."""

from gpuplane.model.release import PublishedState, Release
from gpuplane.pipeline.renames import after_renames, with_new_names
from gpuplane.pipeline.sources import read_sources
from gpuplane.release.requests import ReleaseRequest
from gpuplane.workspace.branches import EnvironmentBranches


def renamed_for(
    branches: EnvironmentBranches, published: PublishedState, request: ReleaseRequest
) -> PublishedState:
    """Returns what is published, under the names that a request's platform gives the tenants."""
    old, new = published.release.tenants.keys(), request.tenants.keys()
    if old <= new or new <= old:
        return published
    tree = branches.tree_at(request.platform, request.tenants, request.kept_files)
    return after_renames(published, read_sources(tree).platform)


def as_named_in(release: Release, other: Release) -> Release:
    """Returns a release with its tenants under the names that they have in an earlier or later one."""
    renames = {old: new for new, old in _other_names(other, release).items()} | _other_names(release, other)
    kept = {old: _kept_namespace(release, other, old, new) for old, new in renames.items()}
    return with_new_names(release, renames, kept) if renames else release


def _other_names(release: Release, other: Release) -> dict[str, str]:
    """Returns the name that each tenant has in `other`, where `release` records that it was renamed."""
    return {
        name: earlier
        for name, entry in release.tenants.items()
        for earlier, namespace in entry.renamed_from.items()
        if namespace in other.tenant(earlier).namespaces
        and name not in other.tenants
        and earlier not in release.tenants
    }


def _kept_namespace(release: Release, other: Release, old: str, new: str) -> str:
    return release.tenants[old].renamed_from.get(new) or other.tenants[new].renamed_from[old]
