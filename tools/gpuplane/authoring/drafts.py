"""Edits to the sources that a command has drafted, which are written only if the gate passes them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.model import rules
from gpuplane.model.findings import Finding, has_errors
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.change import Change
from gpuplane.workspace.check import check_change
from gpuplane.workspace.codeowners import codeowners_file, existing_file, is_generated, matches
from gpuplane.write.files import write_files


@dataclass(frozen=True)
class Settled:
    files: dict[str, bytes]
    """Those that differ."""
    written: bool
    findings: list[Finding]
    """What the edit brings, and earlier errors as warnings."""


def environment_to_come(sources: Sources) -> Sources:
    """Without the finding that there is no Environment, which an import brings."""
    missing = (rules.MISSING_DOCUMENT, "environments")
    return replace(sources, findings=[f for f in sources.findings if (f.rule, f.origin.file) != missing])


def with_owners(root: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files, and the CODEOWNERS that goes with them. One with rules of its own is not overwritten."""
    tree = FolderTree(root)
    if not ((path := existing_file(tree)) and is_generated(tree, path)):
        return dict(files)
    after = read_sources(OverlayTree(tree, files))
    return {**files, **({} if matches(after, path) else codeowners_file(after))}


def settle(
    root: Path, files: Mapping[str, bytes], today: date, *, force: bool = False, dry_run: bool = False
) -> Settled:
    tree = FolderTree(root)
    changed = {
        path: text for path, text in files.items() if not (root / path).is_file() or tree.read(path) != text
    }
    if not changed:
        return Settled({}, False, [])
    findings = check_change(Change.drafted(root, changed), (), today).findings
    if written := not dry_run and (force or not has_errors(findings)):
        write_files(root, changed)
    return Settled(changed, written, findings)
