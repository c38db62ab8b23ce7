"""Finds what an environment's clusters should contain: its published release, or else the working tree's output."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date
from itertools import takewhile
from pathlib import Path
from typing import Literal

from gpuplane.load.folder import FolderTree
from gpuplane.load.published import read_manifest
from gpuplane.model.catalogue import KINDS_FILE, Catalogue
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.model.manifests import HEADER, Manifest, admin_folder
from gpuplane.model.platform import Platform
from gpuplane.model.tree import SourceTree, walk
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


def _published(root: Path, env: str, working: Platform, fetch: Fetch) -> Desired | None:
    if (branches := open_branches(root)) is None:
        return None
    branches.complete()
    if fetch != "never" and branches.remote:
        try:
            branches.fetch()
        except OutsideError as error:
            if fetch == "must":
                message = f"an old release would end newer runs, and the newest cannot be fetched. {error}"
                raise OutsideError(f"{message}\nTo apply what this clone has, give --no-fetch.") from error
            log.warning("warning: this clone's release may not be the newest. %s", error)
    if (published := branches.current(env)) is None:
        return None
    sources, tree = read_sources(published.sources), published.tree
    if KINDS_FILE in sources.catalogue.broken:
        raise RefusalError(
            f"this gpuplane cannot read the {KINDS_FILE} of env/{env}. Release to {env} again."
        )

    def files(folder: str) -> Iterable[tuple[str, bytes]]:
        return ((path, tree.read(path)) for path, kind in walk(tree, folder) if kind == "file")

    platform = _with_contexts(sources.platform, working)
    return Desired(env, published.commit, platform, sources.catalogue, files, published.sources)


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
