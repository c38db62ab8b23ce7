"""`init`: a new repository that passes the gate at once."""

import re
from dataclasses import dataclass
from pathlib import Path

from gpuplane.git.working_copy import origin_of, start_repository
from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.positions import located
from gpuplane.load.shipped import starter_files
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing
from gpuplane.operations.build import read_sources
from gpuplane.operations.codeowners import codeowners_file
from gpuplane.operations.editors import editor_files
from gpuplane.operations.shipping import RECORD, current_files, record_of
from gpuplane.write.drafts import write_files
from gpuplane.write.source_edit import set_value

_PLATFORM_FILE = "platform/platform.yaml"
_SAMPLE_REGISTRY = "nvcr.io/nvidia"
_OFTEN_THERE = ("README.md", ".gitignore", ".pre-commit-config.yaml")


@dataclass(frozen=True)
class Started:
    files: list[str]
    new_repository: bool
    notes: list[str]


def start(
    root: Path,
    *,
    repository: str | None,
    owners: list[str],
    registries: list[str],
    source: str | None,
    empty: bool,
) -> Started:
    if (root / "platform").exists():
        raise RefusalError(
            f"{root} already has a platform. To bring its catalogue up to date, add --upgrade."
        )
    shipped, notes = current_files(source)
    own = {
        path: content
        for path, content in starter_files().items()
        if not (empty and path != _PLATFORM_FILE and "/" in path)
        and not (path in _OFTEN_THERE and (root / path).exists())
    }
    if registries and not empty and _SAMPLE_REGISTRY not in registries:
        registries = [*registries, _SAMPLE_REGISTRY]
        notes.append(f"The registry {_SAMPLE_REGISTRY} is allowed too, for the sample in tenants/example/.")
    origin = origin_of(root)
    stated = {"repository": repository or (origin and origin[0]), "owners": owners, "registries": registries}
    for field, value in stated.items():
        for path in (path for path in own if value and re.search(rb"(?m)^  %b:" % field.encode(), own[path])):
            own[path] = set_value(own[path], 0, ("spec", field), value)
    if unset := [field for field in ("repository", "owners") if not stated[field]]:
        notes.append(f"Set {' and '.join(unset)} in {_PLATFORM_FILE}: what is there is an example.")

    files = shipped | own | {RECORD: record_of(shipped)}
    sources = read_sources(OverlayTree(FolderTree(root), files))
    findings = located(sources.tree, sources.findings)
    if wrong := [each for each in findings if each.origin.file == _PLATFORM_FILE]:
        raise UsageError(wrong[0].message)
    files |= codeowners_file(sources)
    existing = (path for path in sorted(files) if (root / path).exists())
    if taken := [path for path in existing if _differs(root / path, files[path])]:
        raise RefusalError(
            f"{root} already has {listing(taken)}. Move what is in the way, or choose another folder."
        )
    for_editors, more = editor_files(root, files)
    write_files(root, files := files | for_editors)
    return Started(sorted(files), start_repository(root), notes + more)


def _differs(file: Path, content: bytes) -> bool:
    return not file.is_file() or file.read_bytes() != content
