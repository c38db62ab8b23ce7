"""`schemas editor`: the files by which editors check and complete sources."""

from collections.abc import Mapping
from pathlib import Path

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
    """Those that have to change for the catalogue as these drafts would leave it, and notes for the user."""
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
    changed = {path: text for path, text in files.items() if _lines(text) != _lines(_content(root / path))}
    return changed, notes


def schema_line(root: Path, path: str) -> bytes:
    """The comment that points any editor's YAML language server from this source to the schema, if there is one."""
    way = "../" * path.count("/") + SCHEMA_FILE
    return f"# yaml-language-server: $schema={way}\n".encode() if (root / SCHEMA_FILE).is_file() else b""


def _settings(file: Path) -> bytes:
    if file.is_symlink():
        raise ValueError("it is a link")
    return with_schema(_content(file).decode(), SCHEMA_FILE).encode()


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _lines(content: bytes) -> list[bytes]:
    """Git may have checked a file out with other line ends."""
    return content.splitlines()
