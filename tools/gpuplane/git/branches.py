"""Reads and moves environment branches, locally and on the remote.

A branch moves only if it is still at the tip that the release was built on.
"""

import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from gpuplane.git.command import git
from gpuplane.git.repository import Repository
from gpuplane.model.errors import OutsideError, RefusalError, UsageError

log = logging.getLogger(__name__)

_MAIN_NAMES = ("main", "master")
_OWN_BRANCHES = ("env/", "promote/")
_FETCH_OPTIONS = ("--quiet", "--no-tags", "--no-auto-gc")


class BranchMovedError(OutsideError):
    """Someone else moved the branch first, so the release has to be built again."""


def environment_branch(env: str) -> str:
    return f"env/{env}"


@dataclass(frozen=True)
class Tips:
    """A branch's local and fetched commits at one moment. Any fetch in this clone can change them during a build."""

    branch: str
    local: str | None
    fetched: str | None


@dataclass(frozen=True)
class Branches:
    """The branches of one clone and of its remote."""

    repository: Repository

    @property
    def remote(self) -> str | None:
        """Returns "origin", or else the name of the only remote, or else None."""
        names = [str(name) for name in self.repository.git.remotes.names()]
        return "origin" if "origin" in names else names[0] if len(names) == 1 else None

    def local(self, branch: str) -> str | None:
        return self.repository.find(f"refs/heads/{branch}")

    def fetched(self, branch: str) -> str | None:
        return self.repository.find(f"refs/remotes/{self.remote}/{branch}") if self.remote else None

    def resolve(self, ref: str) -> str:
        """Returns the commit that a ref names. A branch that is only on the remote needs no remote's name."""
        return self.repository.find(ref) or self.fetched(ref) or self.repository.resolve(ref)

    def tips(self, branch: str) -> Tips:
        return Tips(branch, self.local(branch), self.fetched(branch))

    def later(self, tips: Tips) -> str | None:
        """Returns the later of the local and the fetched tip. Raises OutsideError if they have diverged."""
        branch, local, fetched = tips.branch, tips.local, tips.fetched
        if not local or not fetched or self.repository.contains(local, fetched):
            return local or fetched
        if self.repository.contains(fetched, local):
            return fetched
        raise OutsideError(
            f"{branch} has releases both here and on {self.remote} that the other lacks.\n"
            f"To drop the local ones: git branch -D {branch}"
        )

    def main_name(self, *, remote_only: bool = False) -> str | None:
        """Returns the remote's default branch. Where the clone does not know it, main or master counts."""
        names = filter(None, (self._known_default(), *_MAIN_NAMES))
        return next(
            (name for name in names if self.fetched(name) or (not remote_only and self.local(name))), None
        )

    def main_tips(self, *, remote_only: bool = False) -> list[str]:
        """Lists the fetched and the local tip of the main branch, the later one first."""
        if not (name := self.main_name(remote_only=remote_only)):
            return []
        tips = [tip for tip in (self.fetched(name), None if remote_only else self.local(name)) if tip]
        return tips[::-1] if self.repository.contains(tips[-1], tips[0]) else tips

    def reviewed_tips(self, *, remote_only: bool = False) -> list[str]:
        """Returns `main_tips`, and asks the remote if there are none. Raises RefusalError if there still are none."""
        if self.remote and not self.main_tips(remote_only=remote_only):
            self.fetch()
        if tips := self.main_tips(remote_only=remote_only):
            return tips
        fix = f"Push it to {self.remote}, and make it the default branch there"
        raise RefusalError(
            "there is no main branch, so no commit counts as reviewed.\n"
            f"{fix if self.remote else 'Call it main (git branch -m main), or add a remote'}."
        )

    def _known_default(self) -> str | None:
        """Returns the remote's default branch, as this clone last heard."""
        root = f"refs/remotes/{self.remote}/"
        head = self.repository.git.references.get(f"{root}HEAD")
        name = head.target.removeprefix(root) if head and isinstance(head.target, str) else None
        return None if name is None or name.startswith(_OWN_BRANCHES) else name

    def _learn_default(self, remote: str) -> None:
        """Asks the remote for its default branch, and records it as `git clone` does. A CI checkout does not."""
        listed = git(self.repository.root, "ls-remote", "--symref", "--", remote, "HEAD")
        if (found := re.match(r"ref: refs/heads/(\S+)\tHEAD", listed)) and found[1] != self._known_default():
            root = f"refs/remotes/{remote}/"
            git(self.repository.root, "symbolic-ref", f"{root}HEAD", f"{root}{found[1]}")

    def named(self, prefix: str) -> list[str]:
        """Lists the local and fetched branches whose names start with a prefix."""
        roots = ("refs/heads/", f"refs/remotes/{self.remote}/")
        refs = self.repository.git.references
        names = {ref.removeprefix(root) for ref in refs for root in roots if ref.startswith(root + prefix)}
        return sorted(names)

    @property
    def is_filtered(self) -> bool:
        """Returns whether the clone was made with --filter, and so has commits without their files."""
        return f"remote.{self.remote}.promisor" in self.repository.git.config

    def complete(self, *, history: bool = True) -> None:
        """Fetches what a shallow, single-branch or filtered clone lacks.

        Such a clone would otherwise look as if nothing had been published.
        """
        remote, shallow = self.remote, self.repository.git.is_shallow
        specs = self.repository.git.remotes[remote].fetch_refspecs if remote else []
        if shallow or (remote and not any(spec.lstrip("+").startswith("refs/heads/*:") for spec in specs)):
            if not remote:
                raise OutsideError("this is a shallow clone with no remote to complete it from")
            log.info("Fetching what this partial clone lacks from %s", remote)
            self.fetch(history=history)
        else:
            self._fetch_filtered(history)

    def fetch(self, *, history: bool = True) -> None:
        """Fetches the environment branches. With `history`, also fetches proposals and the whole main branch."""
        if not (remote := self.remote):
            raise UsageError("this repository has no remote called origin. Run git remote add origin URL.")
        # These are patterns, because git fails if a branch that is named exactly does not exist.
        wanted = ["env/*"]
        if history:
            self._learn_default(remote)
            wanted += [
                "promote/*",
                *(f"{name}*" for name in sorted({self._known_default() or "main", *_MAIN_NAMES})),
            ]
        specs = [f"+refs/heads/{pattern}:refs/remotes/{remote}/{pattern}" for pattern in wanted]
        deepen = ["--unshallow"] if history and self.repository.git.is_shallow else []
        git(self.repository.root, "fetch", *_FETCH_OPTIONS, "--prune", *deepen, "--", remote, *specs)
        if deepen:
            self.repository.reopen()
        self._fetch_filtered(history)

    def fetch_release(self, env: str) -> None:
        """Fetches an environment's branch and the commits that it names, with one request."""
        remote, names = str(self.remote), sorted({self._known_default() or "main", *_MAIN_NAMES})
        specs = [
            f"+refs/heads/{name}*:refs/remotes/{remote}/{name}*" for name in (environment_branch(env), *names)
        ]
        git(self.repository.root, "fetch", *_FETCH_OPTIONS, "--", remote, *specs)
        self._fetch_filtered(history=True)

    def _fetch_filtered(self, history: bool) -> None:
        """Fetches the files that a filtered clone lacks. git would do that on demand, but libgit2 does not."""
        if not self.is_filtered:
            return
        root, remote = self.repository.root, str(self.remote)
        tips = ["--all"] if history else ["--branches=env", f"--remotes={remote}/env"]
        if missing := git(root, "rev-list", "--objects", "--quiet", "--missing=print", *tips):
            log.info("Fetching the files that this filtered clone lacks from %s", remote)
            options = [*_FETCH_OPTIONS, "--no-filter", "--no-write-fetch-head", "--stdin"]
            # If the remote learnt which commits are here, it would assume that their files are here too.
            settings = {"fetch.negotiationAlgorithm": "noop"}
            git(root, "fetch", *options, "--", remote, stdin=missing.replace("?", ""), settings=settings)

    def move(self, commits: Mapping[Tips, str], *, push: bool) -> None:
        """Moves each branch from where it was before the build to its new commit. All move, or none does."""
        self._refuse_checked_out(tips.branch for tips in commits)
        updates = [
            f"update refs/heads/{tips.branch} {commit} {tips.local}"
            if tips.local
            else f"create refs/heads/{tips.branch} {commit}"
            for tips, commit in commits.items()
        ]
        if push:
            self._push(commits)
            tracking = [f"update refs/remotes/{self.remote}/{t.branch} {new}" for t, new in commits.items()]
            # The push succeeded. If the local refs cannot be updated now, the next fetch catches up.
            for transaction in (tracking, updates):
                with suppress(OutsideError):
                    self._update(transaction)
            return
        try:
            self._update(updates)
        except OutsideError as error:
            if moved := [tips.branch for tips in commits if self.local(tips.branch) != tips.local]:
                raise BranchMovedError(f"{moved[0]} keeps changing. Try again.") from None
            raise OutsideError(f"no branch moved. {error}") from error

    def _update(self, commands: Iterable[str]) -> None:
        # Without "start" and "commit", git would apply the lines that it had read if this process died.
        lines = ("start", *commands, "commit")
        git(self.repository.root, "update-ref", "--stdin", stdin="".join(f"{line}\n" for line in lines))

    def _push(self, commits: Mapping[Tips, str]) -> None:
        leases = [f"--force-with-lease=refs/heads/{tips.branch}:{tips.fetched or ''}" for tips in commits]
        specs = [f"{commit}:refs/heads/{tips.branch}" for tips, commit in commits.items()]
        try:
            git(self.repository.root, "push", "--quiet", "--atomic", *leases, "--", str(self.remote), *specs)
        except OutsideError as error:
            self.fetch()
            now = {tips: self.fetched(tips.branch) for tips in commits}
            if all(tip and self.repository.contains(tip, commits[tips]) for tips, tip in now.items()):
                return  # The push worked, and only the remote's answer was lost.
            if moved := [tips.branch for tips, tip in now.items() if tip != tips.fetched]:
                raise BranchMovedError(f"{moved[0]} keeps changing on {self.remote}. Try again.") from None
            message = f"{self.remote} did not accept the release, and no branch moved. {error}"
            raise OutsideError(message) from error

    def _refuse_checked_out(self, branches: Iterable[str]) -> None:
        for name in branches:
            branch = self.repository.git.branches.local.get(name)
            if branch is not None and branch.is_checked_out():
                raise UsageError(
                    f"{name} is checked out, and its working tree would be left behind. Check out main there."
                )
