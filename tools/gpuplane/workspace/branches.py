"""Opening what environments have published."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpuplane.git.branches import Branches, environment_branch
from gpuplane.git.repository import Repository
from gpuplane.git.trees import GitTree, tenants_in
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.manifests import HEADER
from gpuplane.model.platform import Environment, Platform
from gpuplane.model.release import RELEASE_FILE, PublishedState, Release
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.release_file import damaged, read_release


@dataclass(frozen=True)
class ReleaseCommit:
    commit: str
    """The commit that gpuplane made. Whatever later ones change, merges included, is an edit by hand."""
    release: Release
    files: GitTree


class EnvironmentBranches:
    def __init__(self, root: Path) -> None:
        self.repository = Repository(root)
        self.branches = Branches(self.repository)
        self.at = cache(self._at)

    def tip(self, env: str) -> str | None:
        return self.branches.later(self.branches.tips(environment_branch(env)))

    def current(self, env: str) -> ReleaseCommit | None:
        return self.at(env, self.tip(env))

    def published(self, envs: Iterable[str]) -> dict[str, PublishedState | None]:
        releases = {env: self.current(env) for env in envs}
        return {
            env: PublishedState(each.release, each.files) if each else None for env, each in releases.items()
        }

    def _at(self, env: str, tip: str | None, ref: str | None = None) -> ReleaseCommit | None:
        """The release in force at a commit of the environment's branch; None before the first.

        `ref` names the commit in messages, where it may be on another branch.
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
            raise damaged(where, f"it is that of {release.environment}, and environments are never merged")
        blob, since = files(tip).id_of(RELEASE_FILE), self.repository.between(release.previous, tip)
        made = next((commit for commit in since if files(commit).id_of(RELEASE_FILE) == blob), tip)
        return ReleaseCommit(made, release, files(made))

    def lineage(self, env: str) -> Iterator[ReleaseCommit]:
        """The current release and those before it."""
        released = self.current(env)
        while released:
            yield released
            released = self.at(env, released.release.previous)

    def sources_of(self, release: Release) -> Sources:
        commits = {name: entry.commit for name, entry in release.tenants.items()}
        return read_sources(self.repository.composed(release.platform, commits))

    def tenants_at(self, commit: str) -> list[str]:
        return tenants_in(self.repository.sources(commit))

    def main(self, *, remote_only: bool = False) -> str:
        tips = self.branches.main_tips(remote_only=remote_only)
        return tips[0] if tips else self.repository.resolve("HEAD")

    def declared(self, commit: str) -> Platform:
        """The platform without its tenants, which is enough to know the environments."""
        return read_sources(self.repository.composed(commit, {})).platform

    def environment(self, name: str, commit: str) -> Environment:
        """How an environment is promoted and approved follows the main branch. If that is broken, what the
        environment last published stands in, so that it can still be rolled back."""
        platform = self.declared(commit)
        known = platform.environment_names
        if known and name not in known:
            raise UsageError(
                f"commit {commit[:12]} has no environment {name}; {suggestion(name, known, 'there are')}"
            )
        if name not in platform.environments and (current := self.current(name)):
            platform = self.declared(current.release.platform)
        if name not in platform.environments:
            raise RefusalError(
                f"the environment {name} cannot be read from commit {commit[:12]}. Run gpuplane check."
            )
        return platform.environments[name]
