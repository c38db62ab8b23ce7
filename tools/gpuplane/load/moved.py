"""Shows a tree with some of its files and folders under other names."""

from collections.abc import Collection, Mapping

from gpuplane.model.tree import EntryKind, MixedTree, SourceTree


class MovedTree:
    def __init__(self, base: SourceTree, moves: Mapping[str, str]) -> None:
        """`moves` has each new path by the old one. The two are in the same folder."""
        self._base, self._moves = base, moves
        self._origins = {new: old for old, new in moves.items()}
        self._folders = {old.rpartition("/")[0] for old in moves}

    def entries(self, folder: str) -> Mapping[str, EntryKind]:
        if folder not in self._folders:
            is_gone = moved(folder, self._moves) != folder
            return {} if is_gone else self._base.entries(moved(folder, self._origins))
        paths = {f"{folder}/{name}": kind for name, kind in self._base.entries(folder).items()}
        kept = (path for path in paths if path not in self._origins)
        return {self._moves.get(path, path).rpartition("/")[2]: paths[path] for path in kept}

    def read(self, path: str) -> bytes:
        return self._base.read(moved(path, self._origins))

    def head(self, path: str, size: int) -> bytes:
        return self._base.head(moved(path, self._origins), size)

    def other_folders(self, tenant: str) -> Mapping[str, str]:
        return self._base.other_folders(self._was(tenant)) if isinstance(self._base, MixedTree) else {}

    def names_of(self, tenant: str) -> Collection[str]:
        was = self._was(tenant)
        return {was, *self._base.names_of(was)} if isinstance(self._base, MixedTree) else {was}

    def _was(self, tenant: str) -> str:
        return moved(f"tenants/{tenant}", self._origins).removeprefix("tenants/")


def moved(path: str, moves: Mapping[str, str]) -> str:
    """Returns where a path is after some files and folders have moved."""
    top = path
    while top and top not in moves:
        top = top.rpartition("/")[0]
    return moves[top] + path.removeprefix(top) if top else path
