"""Reads a folder on disk as a source tree."""

import os
from dataclasses import dataclass
from pathlib import Path

from gpuplane.model.tree import MAX_FILE_BYTES, YAML_ENDINGS, EntryKind


@dataclass(frozen=True)
class FolderTree:
    root: Path

    def entries(self, folder: str) -> dict[str, EntryKind]:
        try:
            with os.scandir(self.root / folder) as entries:
                return {entry.name: _kind(entry) for entry in entries}
        except (FileNotFoundError, NotADirectoryError):
            return {}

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
