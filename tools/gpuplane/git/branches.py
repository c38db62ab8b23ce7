"""Environment branches, here and on the remote. A branch moves only from the tip that was built on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuplane.git.command import git
from gpuplane.git.repository import Repository
from gpuplane.model.errors import OutsideError, UsageError

log = logging.getLogger(__name__)

_MAIN_NAMES = ("main", "master")


class BranchMovedError(OutsideError):
    """Someone else was quicker, so the release has to be built again."""


def environment_branch(env: str) -> str:
    return f"env/{env}"


@dataclass(frozen=True)
class Branches:
    repository: Repository

    @property
    def remote(self) -> str | None:
        names = [str(name) for name in self.repository.git.remotes.names()]
        return "origin" if "origin" in names else names[0] if len(names) == 1 else None

    def local(self, branch: str) -> str | None:
        return self.repository.find(f"refs/heads/{branch}")

    def fetched(self, branch: str) -> str | None:
        return self.repository.find(f"refs/remotes/{self.remote}/{branch}") if self.remote else None

    def tip(self, branch: str) -> str | None:
        """The later of the local branch and the remote's, as last fetched."""
        local, fetched = self.local(branch), self.fetched(branch)
        if not local or not fetched or self.repository.contains(local, fetched):
            return local or fetched
        if self.repository.contains(fetched, local):
            return fetched
        raise OutsideError(
            f"{branch} has releases both here and on {self.remote} that the other lacks.\n"
            f"To drop the local ones: git branch -D {branch}"
        )

    def main_tips(self, *, remote_only: bool = False) -> list[str]:
        """The main branch as fetched and as it is here, the later first."""
        for name in _MAIN_NAMES:
            tips = [tip for tip in (self.fetched(name), None if remote_only else self.local(name)) if tip]
            if tips:
                return tips[::-1] if self.repository.contains(tips[-1], tips[0]) else tips
        return []

    def named(self, prefix: str) -> list[str]:
        """The branches under a prefix, here or fetched."""
        roots = ("refs/heads/", f"refs/remotes/{self.remote}/")
        refs = self.repository.git.references
        return sorted(
            {ref.removeprefix(root) for ref in refs for root in roots if ref.startswith(root + prefix)}
        )

    def complete(self, *, history: bool = True) -> None:
        """Fetches what a shallow or single-branch clone lacks, which would make it look as if nothing
        had been published."""
        remote, shallow = self.remote, self.repository.git.is_shallow
        specs = self.repository.git.remotes[remote].fetch_refspecs if remote else []
        if shallow or (remote and not any(spec.lstrip("+").startswith("refs/heads/*:") for spec in specs)):
            if not remote:
                raise OutsideError("this is a shallow clone with no remote to complete it from")
            log.info("Fetching what this partial clone lacks from %s", remote)
            self.fetch(history=history)

    def fetch(self, *, history: bool = True) -> None:
        if not (remote := self.remote):
            raise UsageError("this repository has no remote called origin")
        # Patterns, because a branch that is named outright must exist.
        wanted = ["env/*", *(("promote/*", *(f"{name}*" for name in _MAIN_NAMES)) if history else ())]
        specs = [f"+refs/heads/{pattern}:refs/remotes/{remote}/{pattern}" for pattern in wanted]
        deepen = ["--unshallow"] if history and self.repository.git.is_shallow else []
        git(
            self.repository.root,
            "fetch",
            "--quiet",
            "--no-tags",
            "--prune",
            "--no-auto-gc",
            *deepen,
            "--",
            remote,
            *specs,
        )

    def move(self, commits: Mapping[str, str], expected: Mapping[str, str | None], *, push: bool) -> None:
        """All branches move or none does. `expected` has the local tips from before the build."""
        if in_use := self._checked_out(list(commits)):
            raise UsageError(
                f"{in_use} is checked out, and its working tree would be left behind. Switch to main."
            )
        if push:
            self._push(commits)
        for branch, commit in commits.items():
            try:
                git(
                    self.repository.root, "update-ref", f"refs/heads/{branch}", commit, expected[branch] or ""
                )
            except OutsideError:
                # After a push the remote's branch is the one that counts, and it is already fetched.
                if not push and self.local(branch) != expected[branch]:
                    raise BranchMovedError(f"{branch} keeps moving. Try again.") from None
                if not push:
                    raise

    def _push(self, commits: Mapping[str, str]) -> None:
        before = {branch: self.fetched(branch) for branch in commits}
        leases = [f"--force-with-lease=refs/heads/{branch}:{tip or ''}" for branch, tip in before.items()]
        specs = [f"{commit}:refs/heads/{branch}" for branch, commit in commits.items()]
        try:
            git(self.repository.root, "push", "--quiet", "--atomic", *leases, "--", str(self.remote), *specs)
        except OutsideError as error:
            self.fetch()
            if before != {branch: self.fetched(branch) for branch in commits}:
                raise BranchMovedError(
                    f"{', '.join(commits)} keeps moving on {self.remote}. Try again."
                ) from None
            raise OutsideError(
                f"{self.remote} did not take the release, and no branch moved. {error}"
            ) from error
        for branch, commit in commits.items():
            self.repository.git.references.create(f"refs/remotes/{self.remote}/{branch}", commit, force=True)

    def _checked_out(self, branches: Sequence[str]) -> str | None:
        found = (self.repository.git.branches.local.get(branch) for branch in branches)
        return next((each.branch_name for each in found if each is not None and each.is_checked_out()), None)
