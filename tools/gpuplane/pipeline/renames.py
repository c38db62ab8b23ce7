"""Gives a renamed tenant what it has published under its old name.

A tenant is renamed when its whole folder is gone, and a tenant that is new has its namespace. Each environment
decides that by itself, in the release that brings the change.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from gpuplane.load.moved import MovedTree
from gpuplane.load.published_queues import published_queues
from gpuplane.model.manifests import ARGOCD_FOLDER
from gpuplane.model.platform import Platform
from gpuplane.model.release import PublishedState, Release
from gpuplane.model.tree import SourceTree

Renames = Mapping[str, str]
"""Each renamed tenant's new name, by its old one."""


def after_renames(published: PublishedState, platform: Platform) -> PublishedState:
    """Returns the state as if each renamed tenant had always had the name that the platform gives it.

    `commit` and `earlier` still lead to the old names.
    """
    release, env = published.release, published.release.environment

    def namespace_of(tenant: str) -> str | None:
        queues = published_queues(published, tenant)
        return queues.namespace if queues else None

    if not (renames := renames_among(release.tenants, namespace_of, platform, env)):
        return published
    kept = {old: platform.tenants[new].namespace(env) for old, new in renames.items()}
    return replace(
        published,
        release=with_new_names(release, renames, kept),
        tree=MovedTree(published.tree, moved_files(release.clusters, renames)),
        sources=moved_sources(published.sources, renames),
    )


def renames_among(
    tenants: Collection[str], namespace_of: Callable[[str], str | None], platform: Platform, env: str
) -> Renames:
    """Returns those of some tenants that have another name in the platform."""
    if not (gone := sorted({*tenants} - platform.tenants.keys() - platform.other_folders)):
        return {}
    added = (tenant for name, tenant in platform.tenants.items() if name not in tenants)
    owners = {tenant.namespace(env): tenant.name for tenant in added if tenant.quota.get(env)}
    return {old: new for old in gone if owners and (new := owners.get(namespace_of(old) or ""))}


def with_new_names(release: Release, renames: Renames, kept: Mapping[str, str]) -> Release:
    """Returns a release with some tenants' entries under other names. `kept` has their namespaces, by old name."""
    tenants = dict(release.tenants)
    for old, new in renames.items():
        entry = tenants.pop(old)
        names = {name: namespace for name, namespace in entry.renamed_from.items() if name != new}
        tenants[new] = replace(entry, renamed_from=names | {old: kept[old]})
    return replace(release, tenants=dict(sorted(tenants.items())))


def moved_files(clusters: Iterable[str], renames: Renames) -> dict[str, str]:
    """Returns the new path of each of the renamed tenants' files and folders on a branch, by the old one."""
    patterns = [f"{ARGOCD_FOLDER}/tenants/{{}}.yaml", *(f"clusters/{name}/tenants/{{}}" for name in clusters)]
    return {path.format(old): path.format(new) for old, new in renames.items() for path in patterns}


def moved_sources(sources: SourceTree, renames: Renames) -> SourceTree:
    """Returns sources in which the renamed tenants' Components are read under their new names."""
    return MovedTree(sources, {f"tenants/{old}": f"tenants/{new}" for old, new in renames.items()})
