"""Shows a source tree with edits that are not written yet."""

from collections.abc import Mapping

from gpuplane.model.tree import EntryKind, SourceTree


class OverlayTree:
    def __init__(self, base: SourceTree | None, files: Mapping[str, bytes | None]) -> None:
        """Lays `files` over `base`, if there is one. A file whose content is None is removed."""
        self._base, self._files = base or _NoFiles(), files
        self._entries: dict[str, dict[str, EntryKind | None]] = {}
        for path, content in files.items():
            folder, _, name = path.rpartition("/")
            self._entries.setdefault(folder, {})[name] = None if content is None else "file"
            while folder and content is not None:
                folder, _, name = folder.rpartition("/")
                self._entries.setdefault(folder, {})[name] = "folder"

    def entries(self, folder: str) -> dict[str, EntryKind]:
        both = {**self._base.entries(folder), **self._entries.get(folder, {})}
        return {name: kind for name, kind in both.items() if kind}

    def read(self, path: str) -> bytes:
        content = self._files.get(path)
        return self._base.read(path) if content is None else content

    def head(self, path: str, size: int) -> bytes:
        content = self._files.get(path)
        return self._base.head(path, size) if content is None else content[:size]


class _NoFiles:
    def entries(self, folder: str) -> dict[str, EntryKind]:
        return {}

    def read(self, path: str) -> bytes:
        raise FileNotFoundError(2, "no such file", path)

    def head(self, path: str, size: int) -> bytes:
        return self.read(path)
