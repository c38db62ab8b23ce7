"""Edits to the sources that a command has drafted, which are written only if the gate passes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.model.findings import Finding, has_errors
from gpuplane.operations.build import read_sources
from gpuplane.operations.change import Change
from gpuplane.operations.codeowners import codeowners_file, existing_file
from gpuplane.operations.planning import check_change
from gpuplane.write.drafts import write_files


@dataclass(frozen=True)
class Settled:
    files: dict[str, bytes]
    """Those that differ."""
    written: bool
    findings: list[Finding]
    """What the edit brings, and earlier errors as warnings."""


def with_owners(root: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files, and the CODEOWNERS that goes with them if the repository keeps one."""
    tree = FolderTree(root)
    owners = codeowners_file(read_sources(OverlayTree(tree, files))) if existing_file(tree) else {}
    return {**files, **owners}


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
