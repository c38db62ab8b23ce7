"""Reads and writes a repository's commits. Nothing here changes the working tree or the index."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pygit2
from pygit2 import Commit, GitError, Oid, Signature, Tree
from pygit2.enums import FileMode, SortMode

from gpuplane.git.command import git
from gpuplane.git.trees import UNREADABLE, GitTree, blob_id, unreadable
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.tree import SOURCE_FOLDERS

Changes = Mapping[str, bytes | str | None]
"""Maps a path to its new content, to the id of an existing blob, or to None to remove the file."""


def _open(root: Path) -> pygit2.Repository:
    try:
        if found := pygit2.discover_repository(str(root)):
            return pygit2.Repository(found)
    except GitError as error:
        raise OutsideError(f"the git repository cannot be opened: {error}") from error
    raise UsageError(f"{root} is not in a git repository. Run git init, and commit the sources.")


@contextmanager
def _reading_history() -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        raise unreadable(f"a commit or its files ({error})") from None


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        raise OutsideError(f"git cannot store the release: {error}") from error


class Repository:
    """A git repository that contains gpuplane's sources."""

    def __init__(self, root: Path) -> None:
        """Opens the repository. `root` is the folder of the sources, and may be below its top."""
        self.root = root
        self.git = _open(root)
        self._prefix = "/".join(root.resolve().relative_to(Path(self.git.workdir or root).resolve()).parts)
        self.sources = cache(self._sources)

    def reopen(self) -> None:
        """Opens the repository again. libgit2 reads where a shallow clone's history ends only once."""
        self.git = _open(self.root)

    @_reading_history()
    def commit(self, commit: str) -> Commit:
        with suppress(ValueError):
            if isinstance(found := self.git.get(commit), Commit):
                return found
        raise OutsideError(f"commit {commit[:12]} is not in this clone. Fetch the branch that contains it.")

    def find(self, ref: str) -> str | None:
        """Returns the commit that a ref names, or None."""
        with suppress(KeyError, ValueError, GitError):
            return str(self.git.revparse_single(ref).peel(Commit).id)
        return None

    def resolve(self, ref: str) -> str:
        """Returns the commit that a ref names, or raises UsageError."""
        if not (commit := self.find(ref)):
            hint = "Commit the sources first." if ref == "HEAD" else "Check the name, or fetch it."
            raise UsageError(f"git knows no commit {ref}. {hint}")
        return commit

    @_reading_history()
    def files(self, commit: str | None) -> GitTree:
        """Returns all the files of a commit. `sources` returns only the folder of the sources."""
        return GitTree(self.commit(commit).tree if commit else None)

    def _sources(self, commit: str | None) -> GitTree:
        return GitTree(self.files(commit).folder(self._prefix))

    @_reading_history()
    def contains(self, commit: str, earlier: str) -> bool:
        """Returns whether `earlier` is the commit itself or one of its ancestors."""
        return commit == earlier or (
            commit in self.git and earlier in self.git and self.git.descendant_of(commit, earlier)
        )

    @_reading_history()
    def not_reached(self, commit: str, others: Iterable[str]) -> set[str]:
        """Returns those of `others` that a commit does not contain. It walks the history only until all are found."""
        missing, history = set(others), self.git.walk(self.commit(commit).id)
        while missing and (ancestor := next(history, None)) is not None:
            missing.discard(str(ancestor.id))
        return missing

    @_reading_history()
    def merge_base(self, one: str, other: str) -> str | None:
        found = self.git.merge_base(one, other)
        return str(found) if found else None

    def first_parents(self, commit: str | None) -> Iterator[tuple[str, str | None]]:
        """Yields each commit along the first parents, with its parent, newest first."""
        while commit:
            with _reading_history():
                parents = [str(parent) for parent in self.commit(commit).parent_ids if parent in self.git]
            parent = parents[0] if parents else None
            yield commit, parent
            commit = parent

    @_reading_history()
    def between(self, earlier: str | None, commit: str) -> list[str]:
        """Lists the commits that `commit` contains and `earlier` does not, parents first."""
        history = self.git.walk(self.commit(commit).id, SortMode.TOPOLOGICAL | SortMode.REVERSE)
        if earlier and earlier in self.git:
            history.hide(self.commit(earlier).id)
        return [str(ancestor.id) for ancestor in history]

    def subject(self, commit: str) -> str:
        return self.commit(commit).message.partition("\n")[0] if commit in self.git else ""

    def changed_since(self, commit: str) -> list[str]:
        """Lists the paths whose working copy differs from a commit. Untracked sources count too."""
        tracked = git(self.root, "diff-index", "-z", "--name-only", "--relative", commit, "--")
        others = git(self.root, "ls-files", "-z", "--others", "--", *SOURCE_FOLDERS)
        paths = set((tracked + others).split("\0")) - {""}
        # Without a refreshed index, git also lists files that were only touched.
        return sorted(path for path in paths if self._differs(commit, path))

    def uncommitted_sources(self) -> list[str]:
        """Lists the sources that differ from HEAD. This is only for a warning, so a failure to read lists nothing."""
        with suppress(OutsideError, OSError):
            changed = self.changed_since(self.resolve("HEAD"))
            return [path for path in changed if path.partition("/")[0] in SOURCE_FOLDERS]
        return []

    def left_out_sources(self) -> list[str]:
        """Lists the sources that a sparse checkout keeps out of the working copy."""
        if not Path(self.git.path, "info", "sparse-checkout").exists():
            return []
        listed = git(self.root, "ls-files", "-z", "-t", "--", *SOURCE_FOLDERS).split("\0")
        return [line[2:] for line in listed if line.startswith("S ") and not (self.root / line[2:]).exists()]

    def _differs(self, commit: str, path: str) -> bool:
        file, committed = self.root / path, self.sources(commit).id_of(path)
        return file.is_symlink() or not file.is_file() or blob_id(file.read_bytes()) != committed

    def changed(self, files: GitTree, changes: Changes) -> GitTree:
        """Stores some files with changes made to them."""
        with _storing():
            tree = self._write_tree(files.folder(""), changes) or self.git.TreeBuilder().write()
            return GitTree(self.git[tree].peel(Tree))

    def write_commit(self, parent: str | None, files: GitTree, message: str) -> str:
        """Stores a new commit and returns its id. No branch moves."""
        try:
            author = self.git.default_signature
        except (KeyError, ValueError, GitError):
            author = Signature("gpuplane", "gpuplane@localhost")
        with _storing():
            tree = self.git.TreeBuilder().write() if (root := files.folder("")) is None else root.id
            return str(
                self.git.create_commit(None, author, author, message, tree, [parent] if parent else [])
            )

    def _write_tree(self, base: Tree | None, changes: Changes) -> Oid | None:
        builder = self.git.TreeBuilder() if base is None else self.git.TreeBuilder(base)
        entries: dict[str, tuple[Oid | str | None, FileMode]] = {}
        below: dict[str, dict[str, bytes | str | None]] = {}
        for path, content in changes.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = content
            else:
                blob = self.git.create_blob(content) if isinstance(content, bytes) else content
                entries[name] = blob, FileMode.BLOB
        for name, own in below.items():
            folder = base[name] if base is not None and name in base else None
            tree = self._write_tree(folder if isinstance(folder, Tree) else None, own)
            # When a file replaces a folder, removing the folder's contents must not remove the file.
            if tree is not None or name not in entries:
                entries[name] = tree, FileMode.TREE
        for name, (entry, mode) in entries.items():
            if entry is not None:
                builder.insert(name, entry, mode)
            elif builder.get(name) is not None:
                builder.remove(name)
        return builder.write() if len(builder) else None
