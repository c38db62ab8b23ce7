"""Reads a commit, or folders from several commits, as a source tree."""

from collections.abc import Callable, Collection, Iterator, Mapping

import pygit2
from pygit2 import Blob, GitError, Object, Tree
from pygit2.enums import FileMode

from gpuplane.model.errors import OutsideError
from gpuplane.model.release import TenantRelease
from gpuplane.model.tree import PLATFORM_FOLDERS, TENANT_FILE, EntryKind

_KINDS: dict[int, EntryKind] = {
    FileMode.TREE: "folder",
    FileMode.BLOB: "file",
    FileMode.BLOB_EXECUTABLE: "file",
}


UNREADABLE = (GitError, KeyError, OSError)
"""The errors that pygit2 raises for a missing or damaged object."""


def blob_id(content: bytes) -> str:
    """Returns the id that git gives a file with this content."""
    return str(pygit2.hash(content))


def unreadable(what: str) -> OutsideError:
    """Returns the error to raise for a missing or damaged object."""
    return OutsideError(
        f"git cannot read {what}: it is missing from this clone, or damaged.\n"
        "Run git fetch --refetch --no-filter, or clone again."
    )


def _load(found: Tree | Blob, path: str) -> None:
    """Reads an object now, to find out if it is damaged. pygit2 would read it only when it is first used."""
    try:
        _ = len(found) if isinstance(found, Tree) else found.size
    except UNREADABLE:
        raise unreadable(f"{path} ({str(found.id)[:12]})") from None


class GitTree:
    """The files of one commit, or of one folder in it. It is a SourceTree."""

    def __init__(self, root: Tree | None) -> None:
        self._folders: dict[str, Tree | None] = {"": root}

    def folder(self, path: str) -> Tree | None:
        if path not in self._folders:
            if isinstance(found := self.entry(path), Tree):
                _load(found, path)
            self._folders[path] = found if isinstance(found, Tree) else None
        return self._folders[path]

    def entry(self, path: str) -> Object | None:
        parent, _, name = path.rpartition("/")
        folder = self.folder(parent)
        return folder[name] if folder is not None and name in folder else None

    def id_of(self, path: str) -> str | None:
        """Returns git's id for the file or folder at a path, or None if there is none."""
        found = self.entry(path)
        return None if found is None else str(found.id)

    def entries(self, folder: str) -> dict[str, EntryKind]:
        return {item.name or "": _KINDS.get(item.filemode, "link") for item in self.folder(folder) or ()}

    def read(self, path: str) -> bytes:
        return self._blob(path).data

    def head(self, path: str, size: int) -> bytes:
        return bytes(memoryview(self._blob(path))[:size])

    def _blob(self, path: str) -> Blob:
        found = self.entry(path)
        if not isinstance(found, Blob):
            raise FileNotFoundError(2, "no such file in this commit", path)
        _load(found, path)
        return found

    def starts_with(self, path: str, head: bytes) -> bool:
        return isinstance(self.entry(path), Blob) and self.head(path, len(head)) == head

    def blobs(self, folder: str) -> Iterator[tuple[str, str]]:
        """Yields the path and id of every file below a folder."""
        for item in self.folder(folder) or ():
            path = f"{folder}/{item.name}"
            yield from self.blobs(path) if item.filemode == FileMode.TREE else [(path, str(item.id))]

    def differences(self, other: "GitTree", folder: str = "") -> Iterator[str]:
        """Yields the paths of the files that differ between two trees. Equal folders are not opened."""
        # No recursion, since a tenant's folders may be nested more deeply than Python allows.
        waiting = [(folder, True)]
        while waiting:
            path, is_folder = waiting.pop()
            if not is_folder:
                yield path
                continue
            ours, theirs = (
                {item.name: (item.id, item.filemode) for item in tree.folder(path) or ()}
                for tree in (self, other)
            )
            for name in sorted({str(name) for name, _ in ours.items() ^ theirs.items()}, reverse=True):
                kinds = {side[name][1] == FileMode.TREE for side in (ours, theirs) if name in side}
                waiting += ((f"{path}/{name}".removeprefix("/"), kind) for kind in sorted(kinds))


class ComposedTree:
    """A SourceTree with the platform team's files from one commit, and each tenant's Components from its own.

    A component from yet another commit is read from tenants/TENANT@COMMIT/, which `tenants/` does not list.
    Nor does it list the tenants that are not given. Their folders are read from the platform's commit.
    """

    def __init__(
        self,
        tree_of: Callable[[str | None], GitTree],
        platform: str,
        tenants: Mapping[str, TenantRelease],
        kept_files: Mapping[str, str],
        name_at: Callable[[str, str | None], str],
    ) -> None:
        """`kept_files` has the commit of each file of the platform team that does not come from `platform`.

        `name_at` returns the name that a tenant has in a commit.
        """
        self._tree_of, self._platform, self._tenants = tree_of, platform, tenants
        self._kept_files, self._name_at = kept_files, name_at

    def other_folders(self, tenant: str) -> Mapping[str, str]:
        components = self._tenants.get(tenant, TenantRelease()).components
        return {name: f"tenants/{tenant}@{commit[:12]}" for name, commit in components.items()}

    def names_of(self, tenant: str) -> Collection[str]:
        entry = self._tenants.get(tenant, TenantRelease())
        return {self._name_at(tenant, commit) for commit in (entry.commit, *entry.components.values())}

    def entries(self, folder: str) -> Mapping[str, EntryKind]:
        entries = self._entries(folder)
        below = (
            path.removeprefix(f"{folder}/") for path in self._kept_files if path.startswith(f"{folder}/")
        )
        for name in {path.partition("/")[0] for path in below}:
            # A kept file may be missing from either commit, and so may the folders above it.
            entries.pop(name, None)
            if commit := self._kept_files.get(path := f"{folder}/{name}"):
                kind = self._tree_of(commit).entries(folder).get(name)
                entries |= {name: kind} if kind else {}
            elif self.entries(path):
                entries[name] = "folder"
        return entries

    def _entries(self, folder: str) -> dict[str, EntryKind]:
        listed, (top, _, rest) = self._tree_of(self._platform).entries(folder), folder.partition("/")
        if folder == "tenants":
            return {name: kind for name, kind in listed.items() if kind != "folder" or name in self._tenants}
        if top != "tenants":
            return listed
        tree, path = self._components(folder)
        entries = tree.entries(path)
        if "/" not in rest:
            entries.pop(TENANT_FILE, None)
            entries |= {TENANT_FILE: listed[TENANT_FILE]} if TENANT_FILE in listed else {}
        return entries

    def read(self, path: str) -> bytes:
        tree, path = self._find(path)
        return tree.read(path)

    def head(self, path: str, size: int) -> bytes:
        tree, path = self._find(path)
        return tree.head(path, size)

    def _find(self, path: str) -> tuple[GitTree, str]:
        """Returns the tree that has a file, and the file's path there."""
        if owner_of(path):
            return self._components(path)
        return self._tree_of(self._kept_files.get(path, self._platform)), path

    def _components(self, path: str) -> tuple[GitTree, str]:
        """Returns the tree that has a path among a tenant's Components, and the path there."""
        _, folder, *rest = path.split("/")
        tenant, is_other, start = folder.partition("@")
        if entry := self._tenants.get(folder):
            tenant, commit = folder, entry.commit
        elif is_other and (entry := self._tenants.get(tenant)):
            commit = next((commit for commit in entry.components.values() if commit[:12] == start), None)
        else:
            return self._tree_of(self._platform), path
        return self._tree_of(commit), "/".join(("tenants", self._name_at(tenant, commit), *rest))


def owner_of(path: str) -> str | None:
    """Returns the tenant whose Components a path belongs to.

    Returns "" for the platform team's sources, and None for a path that is not a source.
    """
    parts = path.split("/")
    if parts[0] == "tenants":
        return parts[1] if len(parts) > 2 and parts[2:] != [TENANT_FILE] else ""
    return "" if parts[0] in PLATFORM_FOLDERS else None
