"""Runs `cue` or `opa` on files in a temporary folder, since neither can read a source tree."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from gpuplane.engines.limits import TICK_SECONDS, Limits, OverrunError, memory_limit
from gpuplane.engines.processes import needing_room, process_group
from gpuplane.engines.programs import engine
from gpuplane.model.errors import OutsideError

_LEAST_HEAP_MIB = 256


def run_engine(
    name: str,
    arguments: Sequence[str],
    files: Mapping[str, bytes],
    *,
    heap_bytes: int = 0,
    within: str = "",
    env: Mapping[str, str] = {},
) -> subprocess.CompletedProcess[bytes]:
    """Writes the files, and runs the program in their folder `within`, under the limits on time and memory.

    The caller checks the exit code. `heap_bytes` is the memory that the program is expected to need.
    """
    program = engine(name)
    # The input stays live throughout, so collecting garbage before the heap is full takes a third of the time
    # and frees little. Go must still collect before the heap counts against the limit.
    heap = min(max(_LEAST_HEAP_MIB, heap_bytes >> 20), memory_limit() * 3 // 4)
    variables = {**os.environ, "GOGC": "off", "GOMEMLIMIT": f"{heap}MiB", "GOMAXPROCS": "1", **env}
    # OPA writes a line for each object. A pipe would wake this process for each, and slow both down.
    with process_group() as group, _scratch_file(group.folder) as errors:
        folder = group.folder / os.urandom(8).hex()
        _write(folder, within, files)
        try:
            process = subprocess.Popen(
                [program, *arguments],
                cwd=folder / within,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=variables,
                process_group=group.leader.pid,
            )
        except OSError as error:
            raise OutsideError(
                f"{program} does not start: {error.strerror}. Remove or reinstall it."
            ) from error
        with process:
            try:
                stdout = _wait(process, Limits(name, process.pid))
            except OverrunError as overrun:
                process.kill()
                process.wait()
                raise OverrunError(name, overrun.excess, _read(errors)) from None
            finally:
                process.kill()
        stderr = _read(errors)
        shutil.rmtree(folder, ignore_errors=True)
    if process.returncode < 0:
        raise OutsideError(
            f"{program} was killed by signal {-process.returncode}\n"
            "If the machine had memory left and nobody killed it, remove or reinstall it."
        )
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def _wait(process: "subprocess.Popen[bytes]", limits: Limits) -> bytes:
    while True:
        try:
            return process.communicate(timeout=TICK_SECONDS)[0]
        except subprocess.TimeoutExpired:
            limits.check()


def _scratch_file(folder: Path) -> IO[bytes]:
    with needing_room():
        return TemporaryFile(dir=folder)


def _read(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _write(folder: Path, within: str, files: Mapping[str, bytes]) -> None:
    with needing_room():
        for parent in {within, *(path.rpartition("/")[0] for path in files)}:
            (folder / parent).mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            (folder / path).write_bytes(content)
