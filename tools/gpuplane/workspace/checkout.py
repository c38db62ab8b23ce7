"""What git knows of a working folder, which need not be in a repository at all."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gpuplane.model.errors import OutsideError
from gpuplane.model.release import PublishedState

if TYPE_CHECKING:
    from gpuplane.workspace.branches import EnvironmentBranches

log = logging.getLogger(__name__)


def git_top(root: Path) -> Path | None:
    """The top of the repository that holds this folder."""
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)


def environments_of(root: Path) -> "EnvironmentBranches | None":
    """None for a platform that git has no commit of, which has published nothing."""
    if git_top(root) is None:
        return None
    # Imported here because a plain folder needs no git, which is slow to import.
    from gpuplane.workspace.branches import EnvironmentBranches

    environments = EnvironmentBranches(root)
    head = environments.repository.find("HEAD")
    return environments if head and environments.repository.sources(head).entries("platform") else None


def published_in(root: Path, envs: Sequence[str]) -> dict[str, PublishedState | None]:
    if (environments := environments_of(root)) is None:
        return dict.fromkeys(envs)
    warn_of_sparse_checkout(environments)
    try:
        environments.branches.complete(history=False)
    except OutsideError as error:
        log.warning("warning: what is published is not known, so runs are judged as if new. %s", error)
        if environments.branches.is_filtered:
            return dict.fromkeys(envs)
    return environments.published(envs)


def warn_of_sparse_checkout(environments: "EnvironmentBranches") -> None:
    if paths := environments.repository.left_out_sources():
        more = f" and {len(paths) - 1} more" if paths[1:] else ""
        message = "warning: a sparse checkout leaves out sources, which count as removed: %r%s"
        log.warning(message, paths[0], more)


def before_first_commit(root: Path) -> bool:
    """Whether the sources are in a git repository that has yet to commit them."""
    return git_top(root) is not None and environments_of(root) is None
