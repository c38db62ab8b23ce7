"""Runs `init`, which writes a new repository that passes the gate at once."""

import re
from dataclasses import dataclass
from pathlib import Path

from gpuplane.authoring.drafts import allow_no_environment, content_of
from gpuplane.authoring.editors import editor_files
from gpuplane.authoring.shipping import RECORD, blob_ids, current_files, record_of, starter_files
from gpuplane.authoring.source_edit import set_value
from gpuplane.git.working_copy import origin_of, start_repository
from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.load.positions import located
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.checkout import git_top
from gpuplane.workspace.codeowners import codeowners_file
from gpuplane.write.files import write_files

_PLATFORM_FILE = "platform/platform.yaml"
_SAMPLE_REGISTRY = "nvcr.io/nvidia"
_IF_KEPT = {
    "README.md": "",
    ".gitignore": "Add /rendered/ and /site/ to it, if you write those here.",
    ".pre-commit-config.yaml": "To run the gate at each commit, add a hook that runs: gpuplane check --base HEAD",
}


@dataclass(frozen=True)
class InitResult:
    """The paths that `init` wrote, whether it made a git repository, and notes for the user."""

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
    distribution: str | None = None,
) -> InitResult:
    """Writes the catalogue, policies, workflows and starter sources. Refuses to overwrite a file that differs."""
    nearest = next(folder for folder in (root.absolute(), *root.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is a file. Name a folder to start in.")
    if (root / "platform").exists():
        raise RefusalError(f"{root} already has a platform. To upgrade its catalogue, add --upgrade.")
    shipped, notes = current_files(source)
    own = starter_files(distribution)
    if empty:
        own = {path: content for path, content in own.items() if path == _PLATFORM_FILE or "/" not in path}
    for path in (path for path in _IF_KEPT if (root / path).exists()):
        del own[path]
        notes.append(f"{path} is left as it is. {_IF_KEPT[path]}".rstrip())
    if registries and not empty and _SAMPLE_REGISTRY not in registries:
        registries = [*registries, _SAMPLE_REGISTRY]
        notes.append(f"The registry {_SAMPLE_REGISTRY} is allowed too, for the sample in tenants/example/.")
    origin = origin_of(root)
    given = {"repository": repository or (origin and origin[0]), "owners": owners, "registries": registries}
    for field, value in given.items():
        for path in (path for path in own if value and re.search(rb"(?m)^  %b:" % field.encode(), own[path])):
            own[path] = set_value(own[path], 0, ("spec", field), value)
    if unset := [field for field in ("repository", "owners") if not given[field]]:
        notes.append(f"Set {' and '.join(unset)} in {_PLATFORM_FILE}: the values there are only examples.")
    if distribution:
        notes.append(f"The cluster in platform/ is a sample for {distribution}: read its comments.")

    files = shipped | own | {RECORD: record_of(blob_ids(shipped))}
    files |= codeowners_file(_sources(root, files))
    _refuse(root, [path for path in sorted(files) if _differs(root / path, files[path])])
    for_editors, more = editor_files(root, files)
    write_files(root, files := files | for_editors)
    is_new = start_repository(root)
    if (top := git_top(root.resolve())) not in (None, root.resolve()):
        more.append(f"It is within the git repository {top}, and GitHub reads .github/ only at the top.")
    return InitResult(sorted(files), is_new, notes + more)


def _sources(root: Path, files: dict[str, bytes]) -> Sources:
    """Reads the sources as they would be with these files.

    Refuses wrong flags, and files in the folder that would be mistaken for sources.
    """
    sources = allow_no_environment(read_sources(OverlayTree(FolderTree(root), files)))
    errors = [finding for finding in sources.findings if finding.severity == "error"]
    if wrong := [finding for finding in errors if finding.origin.file == _PLATFORM_FILE]:
        raise UsageError(located(sources.tree, wrong)[0].message)
    foreign = {"/".join(finding.origin.file.split("/")[:2]) for finding in errors}
    _refuse(root, sorted(foreign), ", which gpuplane would read as its own sources")
    return sources


def _refuse(root: Path, taken: list[str], why: str = "") -> None:
    if taken:
        advice = "Move what is in the way, or choose another folder."
        raise RefusalError(f"{root.resolve()} already has {listing(taken)}{why}. {advice}")


def _differs(file: Path, content: bytes) -> bool:
    return file.exists() and content_of(file) != content
