"""Checks the edits that a command has drafted, and writes them only if the gate passes them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.model import rules
from gpuplane.model.findings import Finding, has_errors
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.change import Change, check_change
from gpuplane.workspace.codeowners import codeowners_file, existing_file, is_generated, matches
from gpuplane.write.files import Contents, FileChangedError, locked, write_files
from gpuplane.write.files import content_of as content_of

_TRIES = 3


@dataclass(frozen=True)
class DraftResult:
    """What became of drafted edits."""

    files: dict[str, bytes]
    """The drafted files that differ from those on disk."""
    written: bool
    findings: list[Finding]
    """The findings that the edit introduces. Errors that already existed are listed as warnings."""


def allow_no_environment(sources: Sources) -> Sources:
    """Removes the finding that there is no Environment, for a repository in which an import will add one."""
    missing = (rules.MISSING_DOCUMENT, "environments")
    return replace(sources, findings=[f for f in sources.findings if (f.rule, f.origin.file) != missing])


def is_current(file: Path, content: bytes) -> bool:
    """Returns whether a file has this content. Line ends do not count, because git may change them at checkout."""
    return (content_of(file) or b"").splitlines() == content.splitlines()


def with_owners(root: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Returns the files with an updated CODEOWNERS. A CODEOWNERS that has rules of its own is left alone."""
    tree = FolderTree(root)
    if not ((path := existing_file(tree)) and is_generated(tree, path)):
        return dict(files)
    after = read_sources(OverlayTree(tree, files))
    return {**files, **({} if matches(after, path) else codeowners_file(after))}


def edit_sources(
    root: Path, draft: Callable[[], dict[str, bytes]], today: date, *, force: bool
) -> DraftResult:
    """Drafts edits, checks them and writes them, without losing what others write meanwhile.

    Commands take turns. An editor takes no lock, so if it saves one of the files, the edits are drafted again.
    """

    def attempt() -> DraftResult:
        # The first draft only names the files. Their content must be noted before the one that counts reads them.
        before = {path: content_of(root / path) for path in draft()}
        return check_and_write(root, draft(), today, force=force, before=before)

    with locked(root):
        for _ in range(_TRIES - 1):
            with suppress(FileChangedError):
                return attempt()
        return attempt()


def check_and_write(
    root: Path,
    files: Mapping[str, bytes],
    today: date,
    *,
    force: bool = False,
    dry_run: bool = False,
    before: Contents | None = None,
) -> DraftResult:
    """Runs the gate on the edits, and writes them if it passes them or `force` is set.

    Raises FileChangedError if a file changes while the gate runs, or no longer has its content of `before`.
    """
    current = {path: content_of(root / path) for path in files}
    changed = {path: content for path, content in files.items() if current[path] != content}
    if not changed:
        return DraftResult({}, False, [])
    findings = check_change(Change.drafted(root, changed), (), today).findings
    if written := not dry_run and (force or not has_errors(findings)):
        write_files(root, changed, expected={**current, **(before or {})})
    return DraftResult(changed, written, findings)
