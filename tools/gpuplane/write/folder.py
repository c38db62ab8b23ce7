"""Replaces rendered folders as a whole, and keeps the files in them that gpuplane did not write."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from gpuplane.engines.signals import uninterrupted
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.write.files import locked
from gpuplane.write.manifests import POLICY_DATA

INDEX = ".gpuplane-files"
"""Lists the files that gpuplane wrote into an environment's folder, which are the only ones it removes.
Its first line names the environment, so that somebody's copy of the folder is not taken for a stale one."""
_WORK = ".gpuplane-work"


def write_environments(out: Path, files: Mapping[str, Mapping[str, bytes]], *, remove_others: bool) -> None:
    """Writes each environment's files to its own folder under `out`.

    Each folder is built elsewhere and then swapped in, so a failure or an interrupt leaves the old one.
    `remove_others` also removes what gpuplane wrote there for any other environment.
    """
    try:
        _replace(out, files, remove_others)
    except OSError as error:
        raise OutsideError(f"{out} cannot be written, and is as it was: {error.strerror or error}") from error


def _replace(out: Path, files: Mapping[str, Mapping[str, bytes]], remove_others: bool) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        work = out / _WORK
        _recover(out, work)
        # Only an environment has policy data. Other folders that gpuplane wrote, such as a site, stay.
        others = out.iterdir() if remove_others else ()
        earlier = {folder.name for folder in others if POLICY_DATA in _indexed_files(folder)}
        targets = {env: files.get(env, {}) for env in sorted({*earlier, *files})}
        try:
            for env, content in targets.items():
                _stage(out / env, work / "new" / env, content)
            (work / "old").mkdir(parents=True)
            with uninterrupted(), ExitStack() as undo:
                for env in targets:
                    for source, target in ((out / env, work / "old" / env), (work / "new" / env, out / env)):
                        if source.exists():
                            source.rename(target)
                            undo.callback(target.rename, source)
                undo.pop_all()
        finally:
            _recover(out, work)


def _indexed_files(folder: Path) -> set[str]:
    try:
        lines = (folder / INDEX).read_text("utf-8", "replace").splitlines()
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return set()
    return {INDEX, *lines[1:]} if lines[:1] == [f"# {folder.name}"] else set()


def _stage(current: Path, staged: Path, content: Mapping[str, bytes]) -> None:
    """Builds a folder's replacement, from the new content and the files that are not gpuplane's."""
    if current.is_symlink() or current.is_file():
        raise RefusalError(f"{current} is not a folder. Move it, or render somewhere else.")
    ours = _indexed_files(current)
    for folder in sorted({path.rpartition("/")[0] for path in content}):
        (staged / folder).mkdir(parents=True, exist_ok=True)
    for path, text in content.items():
        (staged / path).write_bytes(text)
    if content:
        lines = (f"# {current.name}", *sorted(content))
        (staged / INDEX).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    for path in _leaves(current, ""):
        source, target = current / path, staged / path
        if path in ours or (path in content and not source.is_dir() and source.read_bytes() == content[path]):
            continue
        if source.is_dir() and not source.is_symlink():
            if not any(name.startswith(f"{path}/") for name in ours):
                target.mkdir(parents=True, exist_ok=True)
        elif os.path.lexists(target):
            raise RefusalError(
                f"{source} is in the way, and gpuplane did not write it. Move it, or render somewhere else."
            )
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target, follow_symlinks=False)


def _leaves(root: Path, prefix: str) -> Iterator[str]:
    """Yields the files, links and empty folders below a folder."""
    with suppress(FileNotFoundError):
        entries = list(os.scandir(root / prefix))
        if prefix and not entries:
            yield prefix.rstrip("/")
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _leaves(root, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name


def _recover(out: Path, work: Path) -> None:
    """Removes the work folder. First puts back any folder that a kill left between its two renames."""
    for old in work.glob("old/*"):
        if (work / "new" / old.name).exists() and not (out / old.name).exists():
            old.rename(out / old.name)
    shutil.rmtree(work, ignore_errors=True)
