"""Gives `init` what it needs from git for a working folder."""

import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pygit2

from gpuplane.git.command import git
from gpuplane.model.errors import OutsideError


def open_repository(folder: Path) -> pygit2.Repository | None:
    found = pygit2.discover_repository(str(folder)) if folder.is_dir() else None
    return pygit2.Repository(found) if found else None


def start_repository(folder: Path) -> bool:
    """Creates a git repository in a folder. Returns False, and does nothing, if it is already in one."""
    if is_new := open_repository(folder) is None:
        pygit2.init_repository(str(folder), initial_head="main")
    return is_new


def origin_of(folder: Path) -> tuple[str, str | None] | None:
    """Returns the URL of `origin`, without credentials, and the commit at HEAD.

    Returns None unless the folder is the top of a repository that has this remote.
    """
    repository = open_repository(folder) if (folder / ".git").exists() else None
    if repository is None or "origin" not in repository.remotes.names():
        return None
    url = re.sub(r"^(https?://)[^/]*@", r"\1", repository.remotes["origin"].url or "")
    return url, None if repository.head_is_unborn else str(repository.head.target)


def merged(folder: Path, base: str, ours: bytes, theirs: bytes) -> bytes | None:
    """Merges two edits of the blob `base`. Returns None if they conflict, or if the repository lacks that blob."""
    repository = open_repository(folder)
    blob = repository.get(base) if repository is not None else None
    if not isinstance(blob, pygit2.Blob):
        return None
    with TemporaryDirectory(prefix="gpuplane-") as name, suppress(OutsideError):
        for file, content in (("ours", ours), ("base", blob.data), ("theirs", theirs)):
            Path(name, file).write_bytes(content)
        git(Path(name), "merge-file", "ours", "base", "theirs")
        return Path(name, "ours").read_bytes()
    return None
