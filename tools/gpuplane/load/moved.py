"""Shows a tree with some of its files and folders under other names."""

from collections.abc import Mapping

from gpuplane.model.tree import EntryKind, SourceTree


class MovedTree:
    def __init__(self, base: SourceTree, moves: Mapping[str, str]) -> None:
        """`moves` has each new path by the old one. The two are in the same folder."""
        self._base, self._moves = base, moves
        self._origins = {new: old for old, new in moves.items()}
        self._folders = {old.rpartition("/")[0] for old in moves}

    def entries(self, folder: str) -> Mapping[str, EntryKind]:
        if folder not in self._folders:
            return {} if _below(folder, self._moves) else self._base.entries(self._origin(folder))
        paths = {f"{folder}/{name}": kind for name, kind in self._base.entries(folder).items()}
        kept = (path for path in paths if path not in self._origins)
        return {self._moves.get(path, path).rpartition("/")[2]: paths[path] for path in kept}

    def read(self, path: str) -> bytes:
        return self._base.read(self._origin(path))

    def head(self, path: str, size: int) -> bytes:
        return self._base.head(self._origin(path), size)

    def _origin(self, path: str) -> str:
        """Returns the path that something has in the base."""
        moved = _below(path, self._origins)
        return self._origins[moved] + path.removeprefix(moved) if moved else path


def _below(path: str, tops: Mapping[str, str]) -> str:
    """Returns the key of `tops` that is the path or a folder above it, or ""."""
    while path and path not in tops:
        path = path.rpartition("/")[0]
    return path
