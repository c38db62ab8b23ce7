"""Gives a renamed tenant what it has published under its old name.

A tenant is renamed when it is gone from the platform, and a tenant that is new has its namespace. Each environment
decides that by itself, in the release that brings the change.
"""

from collections.abc import Mapping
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

    Only `commit` still leads to the files under their old paths.
    """
    if not (renames := find_renames(published, platform)):
        return published
    release = with_new_names(published.release, renames)
    tenants, env = dict(release.tenants), release.environment
    for old, new in renames.items():
        names = {**tenants[new].renamed_from, old: platform.tenants[new].namespace(env)}
        names.pop(new, None)
        tenants[new] = replace(tenants[new], renamed_from=names)
    return replace(published, release=replace(release, tenants=tenants), tree=_moved(published.tree, renames))


def find_renames(published: PublishedState, platform: Platform) -> Renames:
    """Returns the published tenants that have another name in the platform."""
    release, env = published.release, published.release.environment
    if not (gone := sorted(release.tenants.keys() - platform.tenants.keys())):
        return {}
    added = (tenant for name, tenant in platform.tenants.items() if name not in release.tenants)
    owners = {tenant.namespace(env): tenant.name for tenant in added if tenant.quota.get(env)}
    found = ((name, published_queues(published, name)) for name in gone if owners)
    return {name: owners[queues.namespace] for name, queues in found if queues and queues.namespace in owners}


def with_new_names(release: Release, renames: Renames) -> Release:
    """Returns a release with some of its tenants' entries under other names."""
    tenants = {renames.get(name, name): entry for name, entry in release.tenants.items()}
    return replace(release, tenants=dict(sorted(tenants.items())))


def _moved(tree: SourceTree, renames: Renames) -> SourceTree:
    """Returns a branch's files with those of the renamed tenants at their new paths."""
    patterns = [f"clusters/{cluster}/tenants/{{}}" for cluster in tree.entries("clusters")]
    patterns.append(f"{ARGOCD_FOLDER}/tenants/{{}}.yaml")
    moves = {path.format(old): path.format(new) for old, new in renames.items() for path in patterns}
    return MovedTree(tree, moves)
