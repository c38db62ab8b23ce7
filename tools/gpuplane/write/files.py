"""Writes several files of a working copy, all or none."""

import fcntl
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuplane.engines.signals import uninterrupted
from gpuplane.model.errors import RefusalError

Contents = Mapping[str, bytes | None]
"""The content of files by path. None means that there is no such file."""


class FileChangedError(RefusalError):
    """Someone else changed a file after a command had read it."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} was changed while this command ran, so nothing was written. Run it again.")


def content_of(file: Path) -> bytes | None:
    """Returns a file's bytes, or None if there is no such file."""
    return file.read_bytes() if file.is_file() else None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits until no other command has locked a folder, and locks it. A disk without such locks is not locked."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_files(root: Path, files: Contents, expected: Contents | None = None) -> None:
    """Writes files, and removes those whose content is None.

    All go to temporary names first, so a full disk or an interrupt changes none. If a file no longer has its
    `expected` content, none is written, and FileChangedError is raised.
    """
    staged: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if content is not None:
                target = root / path
                target.parent.mkdir(parents=True, exist_ok=True)
                # It is named like an editor's backup, so that no command reads it as a source.
                staged[target] = target.with_name(f".{target.name}.{os.getpid()}~")
                staged[target].write_bytes(content)
                with suppress(FileNotFoundError):
                    shutil.copymode(target, staged[target])
        for path, content in (expected or {}).items():
            if content_of(root / path) != content:
                raise FileChangedError(path)
        with uninterrupted():
            for target, aside in staged.items():
                aside.replace(target)
            for path, content in files.items():
                if content is None:
                    (root / path).unlink(missing_ok=True)
    finally:
        for aside in staged.values():
            aside.unlink(missing_ok=True)
        for folder in sorted({parent for path in files for parent in Path(path).parents[:-1]}, reverse=True):
            with suppress(OSError):  # Only empty folders are removed.
                (root / folder).rmdir()
