"""Drafts `init --upgrade`, which updates a repository's catalogue, policies and workflows to this gpuplane's."""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gpuplane import __version__
from gpuplane.authoring.drafts import content_of, is_current
from gpuplane.authoring.editors import SCHEMA_FILE, editor_files
from gpuplane.authoring.shipping import RECORD, REQUIREMENTS, blob_ids, current_files, is_reachable, record_of
from gpuplane.git.trees import blob_id
from gpuplane.git.working_copy import merged
from gpuplane.model.errors import RefusalError
from gpuplane.release.plan.compare import plan_change
from gpuplane.release.plan.results import Plan
from gpuplane.workspace.change import Change

_NEW = ".new"


@dataclass(frozen=True)
class Upgrade:
    """A drafted upgrade: the files to write or remove, the plan of that change, and notes for the user."""

    actions: dict[str, str]
    """The action for each path: add, update, merge, remove or conflict. A conflict puts the new file beside it."""
    files: dict[str, bytes | None]
    plan: Plan | None
    notes: list[str]


def draft_upgrade(root: Path, today: date, source: str | None) -> Upgrade:
    """Works out what an upgrade changes, keeping local edits. It writes nothing."""
    (shipped, notes), earlier = current_files(source), _recorded(root)
    kept = {}
    if source is None and _keeps_requirements(root, shipped):
        del shipped[REQUIREMENTS]
        kept = {path: earlier.pop(path) for path in list(earlier) if path.endswith((REQUIREMENTS, ".whl"))}
        notes = [
            f"{REQUIREMENTS} is left as it is, because this gpuplane was installed from a local path. "
            f"If it installs another version than {__version__}, give --source."
        ]
    # A type or trait that the platform team deleted stays deleted, whatever files it has gained.
    dropped = tuple(
        f"{path.rpartition('/')[0]}/"
        for path in earlier
        if path.endswith("/definition.yaml") and not (root / path).exists()
    )
    actions: dict[str, str] = {}
    files: dict[str, bytes | None] = {}
    for path in sorted({*shipped, *earlier}):
        new, base = shipped.get(path), earlier.get(path)
        local = content_of(root / path)
        if local and not path.endswith(".whl"):
            local = local.replace(b"\r\n", b"\n")  # Git may have changed the line ends at checkout.
        if path.startswith(dropped) or local == new or (new is not None and blob_id(new) == base):
            continue
        if local is None:
            if base is None:
                actions[path], files[path] = "add", new
        elif blob_id(local) == base:
            actions[path], files[path] = "remove" if new is None else "update", new
        elif new is None:
            notes.append(f"{path} is no longer shipped. It has local edits, so it stays.")
        elif base and (both := merged(root, base, local, new)) is not None:
            actions[path], files[path] = "merge", both
        else:
            if (root / f"{path}{_NEW}").exists():
                raise RefusalError(
                    f"{path}{_NEW} is left from an earlier upgrade. Take what you need of it, and delete it."
                )
            actions[path], files[path + _NEW] = "conflict", new
            notes.append(f"{path} keeps its local edits. Compare it with {path}{_NEW}, then delete that.")
    plan = plan_change(Change.drafted(root, files), (), today) if files else None
    for path, content in _for_editors(root, files, notes).items():
        actions[path], files[path] = "update" if (root / path).exists() else "add", content
    record = record_of(kept | blob_ids(shipped))
    if not is_current(root / RECORD, record):
        files[RECORD] = record
    return Upgrade(actions, files, plan, notes)


def _keeps_requirements(root: Path, shipped: dict[str, bytes]) -> bool:
    """Returns whether the workflows can reach the gpuplane that they install now, and could not reach this one."""
    file = root / REQUIREMENTS
    return file.is_file() and is_reachable(file.read_bytes()) and not is_reachable(shipped[REQUIREMENTS])


def _for_editors(root: Path, drafts: dict[str, bytes | None], notes: list[str]) -> dict[str, bytes]:
    """Returns the editors' files that must change, and adds to `notes`.

    The settings are added only with the first schema, so that they do not come back after someone removes them.
    """
    try:
        files, more = editor_files(root, drafts, with_settings=not (root / SCHEMA_FILE).exists())
    except RefusalError as error:
        files, more = {}, [f"{SCHEMA_FILE} is left as it is. {error}"]
    notes += more
    return files


def _recorded(root: Path) -> dict[str, str]:
    """Returns the recorded blob id of each shipped file. Without a record, every file that differs counts as edited."""
    try:
        record = json.loads((root / RECORD).read_bytes())
        version, files = record["gpuplane"], {str(path): str(blob) for path, blob in record["files"].items()}
        is_newer = _numbers(version) > _numbers(__version__)
        if any(Path(path).is_absolute() or ".." in Path(path).parts for path in files):
            raise ValueError("it names a file outside the repository")
        bytes.fromhex("".join(files.values()))
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RefusalError(f"{RECORD} is damaged ({error}). Restore it from git.") from None
    if is_newer:
        raise RefusalError(
            f"this repository has the catalogue of gpuplane {version}, and this is only {__version__}."
        )
    return files


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:3] if part.isdigit()]
