"""Finds what an environment's clusters should contain: its published release, or else the working tree's output."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date
from itertools import takewhile
from pathlib import Path
from typing import Literal

from gpuplane.git.branches import environment_branch
from gpuplane.load.folder import FolderTree
from gpuplane.load.one_tenant import OneTenantTree
from gpuplane.load.published import read_manifest
from gpuplane.model.catalogue import KINDS_FILE, Catalogue
from gpuplane.model.errors import OutsideError, RefusalError, UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.manifests import HEADER, Manifest, admin_folder
from gpuplane.model.platform import Platform
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import SourceTree, tenant_folders, walk
from gpuplane.pipeline.build import build
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.checkout import open_branches

log = logging.getLogger(__name__)

Fetch = Literal["never", "try", "must"]


@dataclass(frozen=True)
class Desired:
    """The files that an environment's clusters should match, with the platform that they were built from."""

    env: str
    commit: str | None
    """The commit of the environment's branch, or None for the working tree."""
    platform: Platform
    catalogue: Catalogue
    files: Callable[[str], Iterable[tuple[str, bytes]]]
    """Returns the path and content of each file below a folder."""
    sources: SourceTree
    """What the files were rendered from."""
    published: PublishedState | None = None

    def manifests(self, cluster: str, folder: str) -> list[Manifest]:
        """Returns the generated files below one of a cluster's folders.

        Those for the cluster's administrator are left out, because nothing syncs them.
        """
        return [
            read_manifest(self.env, path, content, self.catalogue)
            for path, content in self.files(folder)
            if content.startswith(HEADER.encode()) and not path.startswith(f"{admin_folder(cluster)}/")
        ]

    @property
    def adopted(self) -> set[str]:
        """Returns the namespaces that existed before, and that tenants have adopted."""
        tenants = self.platform.tenants.values()
        return {name for tenant in tenants if (name := tenant.adopted_namespaces.get(self.env))}


def desired_state(root: Path, env: str, today: date, fetch: Fetch) -> Desired:
    """Returns what the environment has published. If it has published nothing, builds the working tree.

    `fetch` says whether to fetch the branch first, and whether a failure to do so is an error.
    """
    working = read_sources(FolderTree(root))
    return _published(root, env, working.platform, fetch) or _rendered(working, env, today)


def tenant_state(root: Path, env: str, tenant: str, today: date, fetch: bool) -> Desired:
    """Like `desired_state`, with a platform that has only this tenant. Its time does not depend on the others."""
    tree = FolderTree(root)
    working = read_sources(OneTenantTree(tree, tenant)).platform if tree.entries("platform") else None
    desired = _published(root, env, working, "try" if fetch else "never", tenant)
    desired = desired or desired_state(root, env, today, "never")
    if not (found := desired.platform.tenants.get(tenant)) or not found.quota.get(env):
        if working and tenant in working.tenants and working.tenants[tenant].quota.get(env):
            raise UsageError(f"{tenant} is in the working tree, and not yet published to {env}")
        others = [name for name in tenant_folders(desired.sources) if name != tenant]
        help = "it has no quota there" if found else suggestion(tenant, others, "there are")
        raise UsageError(f"{env} has no tenant {tenant}; {help}")
    return desired


def _published(
    root: Path, env: str, working: Platform | None, fetch: Fetch, tenant: str | None = None
) -> Desired | None:
    if (branches := open_branches(root)) is None:
        return None
    branches.complete()
    if fetch != "never" and branches.remote:
        try:
            branches.fetch_release(env) if tenant else branches.fetch()
        except OutsideError as error:
            if fetch == "must":
                message = f"an old release would end newer runs, and the newest cannot be fetched. {error}"
                raise OutsideError(f"{message}\nTo apply what this clone has, give --no-fetch.") from error
            log.warning("warning: this clone's release may not be the newest. %s", error)
    if (published := branches.current(env)) is None:
        if not FolderTree(root).entries("platform"):
            names = [name.partition("/")[2] for name in branches.named(environment_branch(""))]
            raise UsageError(
                f"nothing is published to {env}; {suggestion(env, names, 'releases have gone to')}"
            )
        return None
    tree = published.tree
    sources = read_sources(OneTenantTree(published.sources, tenant) if tenant else published.sources)
    if KINDS_FILE in sources.catalogue.broken:
        raise RefusalError(
            f"this gpuplane cannot read the {KINDS_FILE} of env/{env}. Release to {env} again."
        )

    def files(folder: str) -> Iterable[tuple[str, bytes]]:
        return ((path, tree.read(path)) for path, kind in walk(tree, folder) if kind == "file")

    platform = _with_contexts(sources.platform, working) if working else sources.platform
    return Desired(env, published.commit, platform, sources.catalogue, files, published.sources, published)


def _with_contexts(published: Platform, working: Platform) -> Platform:
    """Returns the published platform with the working tree's contexts, so that a new context needs no release."""
    clusters = {
        name: replace(cluster, context=working.clusters.get(name, cluster).context)
        for name, cluster in published.clusters.items()
    }
    environments = {
        name: replace(env, clusters=[clusters[cluster.name] for cluster in env.clusters])
        for name, env in published.environments.items()
    }
    return replace(published, clusters=clusters, environments=environments)


def _rendered(sources: Sources, env: str, today: date) -> Desired:
    result = build(sources, dict.fromkeys(sources.environments([env])), today)
    if not result.passed:
        raise RefusalError(
            f"{env} has published nothing, and the gate refuses the working tree. Run gpuplane check --env {env}."
        )

    rendered = result.files[env]
    paths = sorted(rendered)

    def files(folder: str) -> Iterable[tuple[str, bytes]]:
        following = paths[bisect_left(paths, f"{folder}/") :]
        return ((path, rendered[path]) for path in takewhile(lambda p: p.startswith(f"{folder}/"), following))

    return Desired(env, None, sources.platform, sources.catalogue, files, sources.tree)
