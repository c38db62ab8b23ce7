"""A source tree that is a folder on disk."""

import os
from dataclasses import dataclass
from pathlib import Path

from gpuplane.model.tree import EntryKind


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
        return (self.root / path).read_bytes()


def _kind(entry: os.DirEntry[str]) -> EntryKind:
    if entry.is_file(follow_symlinks=False):
        return "file"
    return "folder" if entry.is_dir(follow_symlinks=False) else "link"
