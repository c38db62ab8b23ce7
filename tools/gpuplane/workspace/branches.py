"""Reads what environments have published from their branches."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from gpuplane.git.branches import Branches, environment_branch
from gpuplane.git.repository import Repository
from gpuplane.git.trees import ComposedTree, GitTree
from gpuplane.model.errors import RefusalError
from gpuplane.model.manifests import HEADER, SYNCED_FOLDERS
from gpuplane.model.platform import Environment
from gpuplane.model.release import RELEASE_FILE, PublishedState, TenantRelease
from gpuplane.model.tree import tenant_folders
from gpuplane.model.values import short_hash
from gpuplane.pipeline.sources import Sources, read_sources, require_environment
from gpuplane.workspace.release_file import damaged, read_release


def digest_of(files: GitTree) -> str:
    """Returns the value of `Release.digest` for a branch's files."""
    return short_hash(" ".join(files.id_of(folder) or "" for folder in SYNCED_FOLDERS))


class EnvironmentBranches(Branches):
    """The branches of a clone, with the releases that are on them and the sources that those name."""

    def __init__(self, root: Path) -> None:
        super().__init__(Repository(root))
        self.at = cache(self._at)

    def tip(self, env: str) -> str | None:
        """Returns the newest commit of an environment's branch, local or fetched."""
        return self.later(self.tips(environment_branch(env)))

    def current(self, env: str) -> PublishedState | None:
        """Returns what an environment has published, or None before its first release."""
        return self.at(env, self.tip(env))

    def published(self, envs: Iterable[str]) -> dict[str, PublishedState | None]:
        """Returns what each environment has published, in the form that a build takes."""
        return {env: self.current(env) for env in envs}

    def _at(self, env: str, tip: str | None, ref: str | None = None) -> PublishedState | None:
        """Returns what was published as of a commit of the environment's branch, or None before the first release.

        `ref` names the commit in messages, for one that may be on another branch.
        """
        files, where = self.repository.files, ref or environment_branch(env)
        if tip is None:
            return None
        if (entry := files(tip).entries("").get(RELEASE_FILE)) is None:
            for commit, parent in self.repository.first_parents(tip):
                if files(parent).starts_with(RELEASE_FILE, HEADER.encode()):
                    raise damaged(where, f"commit {commit[:12]} removed it")
            return None
        if entry != "file":
            raise damaged(where, "it is not a file")
        release = read_release(files(tip).read(RELEASE_FILE), where)
        if release.environment != env:
            raise damaged(where, f"it belongs to {release.environment}; never merge environment branches")
        # The first commit with this release.yaml is the one that gpuplane made, unless an edit was squashed into it.
        blob, since = files(tip).id_of(RELEASE_FILE), self.repository.between(release.previous, tip)
        same = [commit for commit in since if files(commit).id_of(RELEASE_FILE) == blob] or [tip]
        made = next(
            (commit for commit in same if release.digest in (None, digest_of(files(commit)))), same[-1]
        )
        sources = self.tree_at(release.platform, release.tenants, release.kept_files)
        return PublishedState(release, made, files(made), sources, lambda: self.at(env, release.previous))

    def tree_at(
        self, platform: str, tenants: Mapping[str, TenantRelease], kept_files: Mapping[str, str] = {}
    ) -> ComposedTree:
        """Returns the platform's files of one commit, and each given tenant's of its own. Others are left out."""
        name_at = cache(lambda name, commit: self._name_at(name, tenants.get(name), commit, platform))
        return ComposedTree(self.repository.sources, platform, tenants, kept_files, name_at)

    def _name_at(self, name: str, entry: TenantRelease | None, commit: str | None, platform: str) -> str:
        """Returns the name that a tenant has in a commit, which may be on the other side of a rename."""
        if not (entry and entry.renamed_from and commit):
            return name
        folders = self.repository.sources(commit).entries("tenants")
        present = [other for other in (name, *entry.renamed_from) if other in folders]
        if len(present) < 2:
            return next(iter(present), name)
        older, newer = (
            (commit, platform) if self.repository.contains(platform, commit) else (platform, commit)
        )
        since = (older, *self.repository.between(older, newer))
        if all(self.repository.sources(other).id_of(f"tenants/{name}") for other in since):
            return name
        # Another tenant has one of its names there. Each is read alone, as they may claim the same namespace.
        kept = set(entry.renamed_from.values())
        for other in present:
            tenant = read_sources(self.tree_at(commit, {other: TenantRelease()})).platform.tenants.get(other)
            if kept & {*map(tenant.namespace, tenant.quota)} if tenant else other == name:
                return other
        return name

    def platform_at(self, commit: str) -> Sources:
        """Reads the platform of a commit, without its tenants."""
        return read_sources(self.tree_at(commit, {}))

    def tenants_at(self, commit: str) -> list[str]:
        """Lists the tenants' folders at a commit of the main branch."""
        return tenant_folders(self.repository.sources(commit))

    def main(self, *, remote_only: bool = False) -> str:
        """Returns the newest commit of the main branch, or HEAD if there is no such branch."""
        tips = self.main_tips(remote_only=remote_only)
        return tips[0] if tips else self.repository.resolve("HEAD")

    def environment(self, name: str, commit: str) -> Environment:
        """Reads an Environment from a commit of the main branch, which decides how it is promoted and approved.

        If it cannot be read there, the one that was last published is used, so that it can still be rolled back.
        """
        platform = self.platform_at(commit).platform
        require_environment(platform, name, f"commit {commit[:12]} has")
        if name not in platform.environments and (current := self.current(name)):
            platform = read_sources(current.sources).platform
        if name not in platform.environments:
            raise RefusalError(
                f"the environment {name} cannot be read from commit {commit[:12]}. Run gpuplane check."
            )
        return platform.environments[name]
