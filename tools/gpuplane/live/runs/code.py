"""Packs the files of a folder that git does not ignore. The same files always give the same archive."""

import gzip
import hashlib
import logging
import os
import stat
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from gpuplane.git.command import unignored_files
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing
from gpuplane.write.terminal import one_line

log = logging.getLogger(__name__)

MOST_IN_SECRETS = 5 * 2**20
"""Compressed. More needs a volume."""
_MOST_BYTES = 2**30
_MOST_FILES = 100_000
_MODIFIED = 1_600_000_000
"""One time for all files. Zip cannot store a time before 1980, and pip builds wheels with it."""


@dataclass(frozen=True)
class Archive:
    file: IO[bytes]
    size: int
    digest: str
    sizes: dict[str, int]
    """Of each file, before it is compressed."""

    def pieces(self, size: int) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(lambda: self.file.read(size), b"")


def pack(folder: Path) -> Archive:
    """Returns a folder's files as a compressed tar. Links stay links."""
    if not folder.is_dir():
        raise UsageError(f"--code takes a folder, and {folder} is not one")
    found = dict(_files(folder))
    sizes = {name: status.st_size for name, status in found.items()}
    if not found:
        raise UsageError(f"{folder} has no files, or git ignores all of them")
    if len(found) > _MOST_FILES or sum(sizes.values()) > _MOST_BYTES:
        limit = f"--code takes up to {_MOST_FILES:,} files and {amount(_MOST_BYTES)}"
        raise too_large(
            f"{folder} has {len(found):,} files of {amount(sum(sizes.values()))}, and {limit}", sizes
        )
    if outside := [name for name in found if stat.S_ISLNK(found[name].st_mode) and _leads_out(folder, name)]:
        problem = "these links lead out of the code, and what they lead to is not shipped"
        log.warning("warning: %s: %s", problem, one_line(listing(outside)))
    file = SpooledTemporaryFile(2 * MOST_IN_SECRETS)  # noqa: SIM115
    with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w|") as tar:
        for name, status in found.items():
            _add(tar, folder / name, name, status)
    size = file.tell()
    file.seek(0)
    return Archive(file, size, hashlib.file_digest(file, "sha256").hexdigest()[:32], sizes)


def _files(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    names, root = unignored_files(folder), folder.resolve()
    # git still lists the files of a folder that has been replaced by a link, such as one to a dataset.
    parents = {name.rpartition("/")[0] for name in names}
    linked = {parent for parent in parents if Path(os.path.realpath(root / parent)) != root / parent}
    for name in sorted(name for name in names if name.rpartition("/")[0] not in linked):
        # git still lists a file that was deleted, and lists a submodule or another clone as one entry.
        with suppress(FileNotFoundError, NotADirectoryError):
            status = (folder / name).lstat()
            if stat.S_ISDIR(status.st_mode) and (folder / name / ".git").exists():
                yield from ((f"{name.rstrip('/')}/{inner}", own) for inner, own in _files(folder / name))
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                yield name, status


def _leads_out(folder: Path, link: str) -> bool:
    """An absolute link always does, as the code has another path in the pod."""
    target = os.path.normpath(Path(link).parent / (folder / link).readlink())
    return target.partition("/")[0] in ("", "..")


def _add(tar: tarfile.TarFile, path: Path, name: str, status: os.stat_result) -> None:
    entry = tarfile.TarInfo(name)
    entry.mtime, entry.mode = _MODIFIED, 0o775 if status.st_mode & stat.S_IXUSR else 0o664
    if stat.S_ISLNK(status.st_mode):
        entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
        tar.addfile(entry)
        return
    with path.open("rb") as file:
        entry.size = os.fstat(file.fileno()).st_size
        tar.addfile(entry, file)


def too_large(problem: str, sizes: dict[str, int]) -> RefusalError:
    """Returns the error for code that is too large, which names its largest files."""
    largest = sorted(sizes, key=lambda name: -sizes[name])[:5]
    names = listing(f"{name} ({amount(sizes[name])})" for name in largest)
    return RefusalError(
        f"{problem}.\nThe largest are: {names}.\nAdd what the run does not need to .gitignore."
    )


def amount(size: int) -> str:
    """Formats a number of bytes."""
    unit, name = (2**30, "GiB") if size >= 2**30 else (2**20, "MiB") if size >= 2**20 else (2**10, "KiB")
    return f"{max(0.1, size / unit):.1f}".removesuffix(".0") + f" {name}"
