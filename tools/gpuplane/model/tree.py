"""Defines the interface through which every stage reads sources, whether from a folder or from git commits."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, Protocol, runtime_checkable

EntryKind = Literal["file", "folder", "link"]
PLATFORM_FOLDERS = ("platform", "environments", "components", "traits", "policies")
SOURCE_FOLDERS = (*PLATFORM_FOLDERS, "tenants")
TENANT_FILE = "tenant.yaml"
YAML_ENDINGS = (".yaml", ".yml")
MAX_FILE_BYTES = 16 * 2**20


class SourceTree(Protocol):
    """A tree of source files. Paths are relative to the repository, and use forward slashes."""

    def entries(self, folder: str) -> Mapping[str, EntryKind]:
        """Returns the kind of each entry in a folder, by name. A folder that does not exist is empty.

        Whatever is neither a plain file nor a folder, such as a symbolic link or a submodule, is a "link".
        """

    def read(self, path: str) -> bytes:
        """Returns the content of an entry whose kind is "file".

        A YAML file of more than MAX_FILE_BYTES is refused unread, so it may be cut short past that size.
        """

    def head(self, path: str, size: int) -> bytes:
        """Returns the first bytes of a file."""


@runtime_checkable
class MixedTree(Protocol):
    """A source tree in which single components can come from other commits than the rest of their tenant."""

    def other_folders(self, tenant: str) -> Mapping[str, str]:
        """Returns the folder to read each such component from, by its name."""

    def names_of(self, tenant: str) -> Collection[str]:
        """Returns the names that a tenant has in the commits that its components come from."""


def walk(tree: SourceTree, folder: str) -> Iterator[tuple[str, EntryKind]]:
    """Yields every file and link below a folder, sorted by name. Links are never followed."""
    # No recursion, since a tenant's folders may be nested more deeply than Python allows.
    waiting: list[tuple[str, EntryKind]] = [(folder, "folder")]
    while waiting:
        path, kind = waiting.pop()
        if kind == "folder":
            entries = sorted(tree.entries(path).items(), reverse=True)
            waiting += ((f"{path}/{name}", entry_kind) for name, entry_kind in entries)
        else:
            yield path, kind


def tenant_folders(tree: SourceTree) -> list[str]:
    return sorted(name for name, kind in tree.entries("tenants").items() if kind == "folder")


def is_file(tree: SourceTree, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return tree.entries(folder).get(name) == "file"
