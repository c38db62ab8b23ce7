"""Keeps a copy of a repository in the user's cache, for people who have only its URL."""

import hashlib
import logging
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from gpuplane.git.command import git
from gpuplane.model.errors import UsageError

log = logging.getLogger(__name__)

_FOLDER = "gpuplane-sources"
"""A file in the copy's git folder. It has the path of the sources within the repository."""


def is_url(text: str) -> bool:
    """Says whether git would take a text for a remote, such as https://…, git@host:path or a bare repository."""
    is_bare = Path(text, "objects").is_dir() and Path(text, "HEAD").is_file()
    return is_bare or bool(re.match(r"[^/]+:", text) and not Path(text).exists())


def copy_of(url: str, cache: Path) -> Path:
    """Returns the folder of the sources in a clone without a working tree. It is cloned on first use."""
    if Path(url).is_dir():
        # The same relative path names another repository in another folder.
        url = str(Path(url).resolve())
    clone = cache / hashlib.sha256(os.fsencode(url)).hexdigest()[:16]
    if not (clone / ".git" / _FOLDER).exists():
        _clone(url, clone)
    root = clone / (clone / ".git" / _FOLDER).read_text("utf-8")
    root.mkdir(parents=True, exist_ok=True)
    return root


def _clone(url: str, clone: Path) -> None:
    log.info("Copying the repository, which is needed only once.")
    clone.parent.mkdir(parents=True, exist_ok=True)
    new = Path(mkdtemp(dir=clone.parent))
    try:
        git(Path.cwd(), "clone", "--quiet", "--no-checkout", "--no-tags", "--template=", "--", url, str(new))
        (new / ".git" / _FOLDER).write_text(_sources_in(new), "utf-8")
        # Another command may have made the same copy meanwhile.
        with suppress(OSError):
            new.rename(clone)
    finally:
        shutil.rmtree(new, ignore_errors=True)


def _sources_in(clone: Path) -> str:
    """Returns the topmost folder that has platform/ and environments/."""
    has_commit = git(clone, "branch", "--list")
    folders = set(git(clone, "ls-tree", "-rdz", "--name-only", "HEAD").split("\0")) if has_commit else set()
    paths = (PurePosixPath(folder) for folder in folders)
    roots = [p.parent for p in paths if p.name == "platform" and str(p.with_name("environments")) in folders]
    if not roots:
        raise UsageError("that repository has no platform/ and environments/ on its default branch")
    return str(min(roots, key=lambda root: (len(root.parts), root)))
