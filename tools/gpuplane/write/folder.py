"""Replacing rendered folders whole, while leaving alone whatever else is in them."""

import fcntl
import os
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuplane.model.errors import RefusalError

INDEX = ".gpuplane-files"
"""Lists the files that gpuplane wrote into an environment's folder, which are the only ones it removes."""
_WORK = ".gpuplane-work"


def write_environments(out: Path, files: Mapping[str, Mapping[str, bytes]], *, remove_others: bool) -> None:
    """Each folder is built aside and then swapped in, so a failure or an interrupt leaves the earlier one."""
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out):
        work = out / _WORK
        _recover(out, work)
        gone = (
            {path.parent.name for path in out.glob(f"*/{INDEX}")} - files.keys() if remove_others else set()
        )
        targets: dict[str, Mapping[str, bytes]] = {env: files.get(env, {}) for env in {*gone, *files}}
        try:
            for env, content in targets.items():
                _stage(out / env, work / "new" / env, content)
            (work / "old").mkdir(parents=True)
            with _uninterrupted():
                for env in targets:
                    with suppress(FileNotFoundError):
                        (out / env).rename(work / "old" / env)
                    if (work / "new" / env).exists():
                        (work / "new" / env).rename(out / env)
        finally:
            _recover(out, work)


def _stage(current: Path, staged: Path, content: Mapping[str, bytes]) -> None:
    if current.is_symlink() or current.is_file():
        raise RefusalError(f"{current} is not a folder. Move it, or render somewhere else.")
    index = current / INDEX
    ours = {INDEX, *index.read_text("utf-8").splitlines()} if index.exists() else set()
    for folder in sorted({path.rpartition("/")[0] for path in content}):
        (staged / folder).mkdir(parents=True, exist_ok=True)
    for path, text in content.items():
        (staged / path).write_bytes(text)
    if content:
        (staged / INDEX).write_text("".join(f"{path}\n" for path in sorted(content)), "utf-8")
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
    """Files, links and empty folders."""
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
    """Puts back a folder whose replacement never arrived, as after a kill between the two renames."""
    for old in work.glob("old/*"):
        if (work / "new" / old.name).exists() and not (out / old.name).exists():
            old.rename(out / old.name)
    shutil.rmtree(work, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
