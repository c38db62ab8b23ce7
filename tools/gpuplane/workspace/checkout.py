"""Finds what git knows of a working folder, which need not be in a repository at all."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from gpuplane.git.command import git
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.model.findings import listing
from gpuplane.model.release import PublishedState

if TYPE_CHECKING:
    from gpuplane.workspace.branches import EnvironmentBranches

log = logging.getLogger(__name__)


def git_top(root: Path) -> Path | None:
    """Returns the top folder of the repository that contains `root`, or None if there is none."""
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)


def open_branches(root: Path) -> "EnvironmentBranches | None":
    """Opens the environment branches. Returns None if the platform is not committed, as nothing is published."""
    if git_top(root) is None:
        return None
    # Imported here because a plain folder needs no git, which is slow to import.
    from gpuplane.workspace.branches import EnvironmentBranches

    branches = EnvironmentBranches(root)
    head = branches.repository.find("HEAD")
    return branches if head and branches.repository.sources(head).entries("platform") else None


def published_in(root: Path, envs: Sequence[str]) -> dict[str, PublishedState | None]:
    """Returns what each environment has published. It only warns if a partial clone cannot be completed."""
    if (branches := open_branches(root)) is None:
        return dict.fromkeys(envs)
    warn_of_sparse_checkout(branches)
    try:
        branches.complete(history=False)
        # The gate also reads the sources that were published.
        if any(map(branches.tip, envs)):
            branches.complete()
    except OutsideError as error:
        log.warning("warning: what is published is not known, so runs are checked as if new. %s", error)
        if branches.is_filtered:
            return dict.fromkeys(envs)
    return branches.published(envs)


def warn_of_sparse_checkout(branches: "EnvironmentBranches") -> None:
    """Warns of sources that differ from what a release would read. Without a policy, the gate cannot run."""
    paths = branches.repository.left_out_sources()
    if policies := [path for path in paths if path.endswith(".rego") and not path.endswith("_test.rego")]:
        raise RefusalError(
            f"a sparse checkout leaves out {listing(policies, 1)}, so nothing would be checked against it. "
            "Run git sparse-checkout add policies."
        )
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--", "policies/*.rego")
    with suppress(OutsideError):  # A check needs no git program.
        if ignored := git(branches.repository.root, "ls-files", *options).split("\0")[:-1]:
            log.warning("warning: git ignores %s, so CI and releases do not enforce it", listing(ignored, 1))
    if paths:
        message = "warning: a sparse checkout leaves out sources, which count as removed: %s"
        log.warning(message, listing(map(repr, paths), 1))


def before_first_commit(root: Path) -> bool:
    """Returns whether the sources are in a git repository, but have never been committed."""
    return git_top(root) is not None and open_branches(root) is None
