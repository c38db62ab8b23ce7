"""Finds the outside programs, and installs pinned builds of those that are missing."""

import fcntl
import hashlib
import json
import logging
import os
import re
import shutil
import subprocess
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from gpuplane.engines.processes import in_background
from gpuplane.model.errors import OutsideError

log = logging.getLogger(__name__)

_COMPLETE = ".complete"
_LITTLE_ROOM_MIB = 200
"""Below this, an error also gives the free space. The installer's errors do not say when a disk is full."""


@dataclass(frozen=True)
class Program:
    """A program, and the conda-forge package and version that provide it."""

    name: str
    package: str
    version: str
    minimum: str | None = None
    """The oldest version on PATH that is accepted, as `NAME version` prints it. With None, PATH is not searched."""


def read_pins(file: Path) -> dict[str, Program]:
    """Reads a TOML file of pinned programs, by name."""
    return {name: Program(name, **pin) for name, pin in tomllib.loads(file.read_text("utf-8")).items()}


def pinned(name: str) -> Program:
    """Returns the pin of `cue` or `opa`."""
    return read_pins(Path(__file__).with_name("programs.toml"))[name]


def engine(name: str) -> Path:
    """Returns the path of `cue` or `opa`."""
    return locate(pinned(name))


def cache_folder() -> Path:
    return Path(os.environ.get("GPUPLANE_CACHE") or user_cache_path("gpuplane")).absolute()


@cache
def locate(program: Program) -> Path:
    """Returns a program's path: on PATH if that one is new enough, or else in the cache, installing it if needed."""
    on_path = shutil.which(program.name)
    if on_path and program.minimum and _version_of(on_path) >= _numbers(program.minimum):
        return Path(on_path)
    prefix = cache_folder() / f"{program.package}-{program.version}"
    if not _is_intact(program, prefix):
        # The installer starts threads, and would hang in any fork of a process that has used it.
        with in_background("the installer", lambda: _install_once(program, prefix)) as installed:
            installed()
    return prefix / "bin" / program.name


def _install_once(program: Program, prefix: Path) -> None:
    """Installs a program, unless another process does so first."""
    cache_dir = prefix.parent
    try:
        cache_dir.mkdir(parents=True, exist_ok=True)
        with (cache_dir / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_intact(program, prefix):
                _install(program, prefix)
                (prefix / _COMPLETE).touch()
    except Exception as error:  # rattler's exceptions share no base class
        wanted = f"{program.minimum} or newer on PATH" if program.minimum else program.version
        reason = str(error).strip().partition("\n")[0]
        with suppress(OSError):
            if (free := shutil.disk_usage(cache_dir).free >> 20) < _LITTLE_ROOM_MIB:
                reason += f" (its disk has {free} MiB left)"
        raise OutsideError(
            f"{program.name} is needed, and could not be installed into {cache_dir}: {reason}\n"
            f"Install {program.name} {wanted} (conda-forge's package is {program.package}), "
            "or run this again with network access and a GPUPLANE_CACHE that has room."
        ) from error


def _is_intact(program: Program, prefix: Path) -> bool:
    """Says whether a program is completely installed and unchanged.

    Hashing takes a tenth of a second, so it is done only if the file's size or date has changed.
    """
    path = prefix / "bin" / program.name
    try:
        installed, found = (prefix / _COMPLETE).stat().st_mtime, path.stat()
        (record,) = prefix.glob(f"conda-meta/{program.package}-{program.version}-*.json")
        for entry in json.loads(record.read_bytes())["paths_data"]["paths"]:
            if entry["_path"] == f"bin/{program.name}" and entry["path_type"] == "hardlink":
                if found.st_size == entry["size_in_bytes"] and found.st_mtime <= installed:
                    break
                digest = hashlib.sha256(path.read_bytes()).hexdigest()
                if digest not in (entry["sha256"], entry.get("sha256_in_prefix")):
                    return False
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return os.access(path, os.X_OK)


def _numbers(text: str) -> tuple[int, ...]:
    match = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def _version_of(path: str) -> tuple[int, ...]:
    try:
        return _numbers(subprocess.run([path, "version"], capture_output=True, text=True, timeout=20).stdout)
    except (OSError, UnicodeDecodeError, subprocess.TimeoutExpired):
        return ()


def _install(program: Program, prefix: Path) -> None:
    # Imported here because it is slow to import and needed once on a machine.
    import asyncio

    from rattler import Gateway, VirtualPackage, install, solve

    async def fetch() -> None:
        records = await solve(
            ["conda-forge"],
            [f"{program.package} =={program.version}"],
            gateway=Gateway(cache_dir=prefix.parent / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        log.info("  downloading %d MB", sum(record.size or 0 for record in records) // 10**6)
        await install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=os.isatty(2))

    log.info("Installing %s %s from conda-forge into %s", program.package, program.version, prefix)
    if prefix.exists():
        # Installed files are hard links into the unpacked package, which is therefore damaged too.
        for folder in (*prefix.parent.glob(f"packages/{prefix.name}-*"), prefix):
            shutil.rmtree(folder, ignore_errors=True)
    asyncio.run(fetch())
