"""Finding the outside programs, and installing pinned builds of those that are missing."""

import fcntl
import logging
import os
import re
import shutil
import subprocess
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from gpuplane.model.errors import OutsideError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    version: str
    minimum: str | None = None
    """The oldest version on PATH that will do, as `NAME version` prints it. None never looks on PATH."""


def read_pins(file: Path) -> dict[str, Program]:
    return {name: Program(name, **pin) for name, pin in tomllib.loads(file.read_text("utf-8")).items()}


def engine(name: str) -> Path:
    """The path of `cue` or `opa`."""
    return locate(read_pins(Path(__file__).with_name("programs.toml"))[name])


@cache
def locate(program: Program) -> Path:
    on_path = shutil.which(program.name)
    if on_path and program.minimum and _version_of(on_path) >= _numbers(program.minimum):
        return Path(on_path)
    cache_dir = Path(os.environ.get("GPUPLANE_CACHE") or user_cache_path("gpuplane")).absolute()
    prefix = cache_dir / f"{program.package}-{program.version}"
    path = prefix / "bin" / program.name
    complete = prefix / ".complete"
    if not (complete.exists() and path.exists()):
        try:
            cache_dir.mkdir(parents=True, exist_ok=True)
            with (cache_dir / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not (complete.exists() and path.exists()):
                    _install(program, prefix)
                    complete.touch()
        except Exception as error:  # rattler's exceptions share no base class
            wanted = f"{program.minimum} or newer on PATH" if program.minimum else program.version
            reason = str(error).strip().partition("\n")[0]
            raise OutsideError(
                f"{program.name} is needed, and could not be installed into {cache_dir}: {reason}\n"
                f"Install {program.name} {wanted} (conda-forge's package is {program.package}), "
                "or run this again with network access."
            ) from error
    return path


def _numbers(text: str) -> tuple[int, ...]:
    match = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def _version_of(path: str) -> tuple[int, ...]:
    try:
        return _numbers(subprocess.run([path, "version"], capture_output=True, text=True, timeout=20).stdout)
    except (OSError, subprocess.TimeoutExpired):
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
    shutil.rmtree(prefix, ignore_errors=True)
    asyncio.run(fetch())
