"""Reads a folder on disk as a source tree."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpuplane.git.command import git
from gpuplane.model.errors import OutsideError
from gpuplane.model.tree import MAX_FILE_BYTES, SOURCE_FOLDERS, YAML_ENDINGS, EntryKind

_SUBMODULE_MODE = "160000 "


@dataclass(frozen=True)
class FolderTree:
    root: Path

    def entries(self, folder: str) -> dict[str, EntryKind]:
        try:
            with os.scandir(self.root / folder) as entries:
                found = {entry.name: _kind(entry) for entry in entries}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        return found | dict.fromkeys(self._submodules.get(folder, set()) & found.keys(), "link")

    @cached_property
    def _submodules(self) -> dict[str, set[str]]:
        """Returns the names of the submodules in each folder. On disk they are folders, and in a commit links."""
        names: dict[str, set[str]] = {}
        if any((folder / ".git").exists() for folder in (self.root, *self.root.absolute().parents)):
            with suppress(OutsideError):
                listed = git(self.root, "ls-files", "-z", "--stage", "--", *SOURCE_FOLDERS)
                for line in (line for line in listed.split("\0") if line.startswith(_SUBMODULE_MODE)):
                    folder, _, name = line.partition("\t")[2].rpartition("/")
                    names.setdefault(folder, set()).add(name)
        return names

    def read(self, path: str) -> bytes:
        with (self.root / path).open("rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES and path.lower().endswith(YAML_ENDINGS):
                return self.head(path, MAX_FILE_BYTES + 1)
            return file.readall()

    def head(self, path: str, size: int) -> bytes:
        with (self.root / path).open("rb") as file:
            return file.read(size)


def _kind(entry: os.DirEntry[str]) -> EntryKind:
    if entry.is_file(follow_symlinks=False):
        return "file"
    return "folder" if entry.is_dir(follow_symlinks=False) else "link"
