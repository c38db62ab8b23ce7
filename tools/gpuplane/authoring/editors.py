"""Drafts the files of `schemas editor`, with which editors check and complete sources."""

from collections.abc import Mapping
from pathlib import Path

from gpuplane.authoring.drafts import content_of, is_current
from gpuplane.authoring.editor_schema import editor_schema
from gpuplane.authoring.editor_settings import with_schema
from gpuplane.engines.cue_outline import Outline
from gpuplane.engines.cue_schema import schema_of
from gpuplane.load.catalogue import load_catalogue
from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.shapes import document_schema
from gpuplane.load.source_kinds import SOURCE_KINDS
from gpuplane.model.errors import RefusalError

SCHEMA_FILE = ".gpuplane/schemas/sources.json"
SETTINGS_FILE = ".vscode/settings.json"


def editor_files(
    root: Path, drafts: Mapping[str, bytes | None] | None = None, *, with_settings: bool = True
) -> tuple[dict[str, bytes], list[str]]:
    """Returns the files for editors that must change, and notes for the user.

    They describe the catalogue as it would be after `drafts` is written.
    """
    catalogue, findings = load_catalogue(OverlayTree(FolderTree(root), drafts or {}))
    if catalogue.broken and findings:
        raise RefusalError(f"{findings[0].origin.file}: {findings[0].message}. Run gpuplane check.")
    contracts = {}
    for definition in (*catalogue.types.values(), *catalogue.traits.values()):
        contracts[definition.folder] = schema_of(Outline(catalogue.files, definition.folder).parameters)
    kinds = {kind: document_schema(kind) for kind in SOURCE_KINDS}
    files, notes = {SCHEMA_FILE: editor_schema(kinds, catalogue, contracts)}, []
    try:
        if with_settings:
            files[SETTINGS_FILE] = _settings(root / SETTINGS_FILE)
    except ValueError as error:
        reason = getattr(error, "msg", error)
        notes.append(f"{SETTINGS_FILE} is left as it is ({reason}). Add {SCHEMA_FILE} to yaml.schemas there.")
    return {path: content for path, content in files.items() if not is_current(root / path, content)}, notes


def schema_line(root: Path, path: str) -> bytes:
    """Returns the comment that points an editor's YAML language server to the schema, if the repository has one."""
    way = "../" * path.count("/") + SCHEMA_FILE
    return f"# yaml-language-server: $schema={way}\n".encode() if (root / SCHEMA_FILE).is_file() else b""


def _settings(file: Path) -> bytes:
    if file.is_symlink():
        raise ValueError("it is a link")
    return with_schema((content_of(file) or b"").decode(), SCHEMA_FILE).encode()
