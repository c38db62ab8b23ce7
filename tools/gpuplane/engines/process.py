"""Running an outside program in a scratch folder, within limits, and leaving neither behind."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpuplane.engines.groups import Group, process_group
from gpuplane.engines.limits import OverrunError, memory_limit, watched
from gpuplane.model.errors import OutsideError

_LEAST_HEAP_MIB = 256


@dataclass(frozen=True)
class Scratch:
    folder: Path
    group: Group

    def write(self, files: Mapping[str, bytes]) -> None:
        with _needing_room():
            for path, content in files.items():
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_bytes(content)

    def run(
        self,
        program: Path,
        arguments: Sequence[str],
        *,
        within: str = "",
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
    ) -> subprocess.CompletedProcess[bytes]:
        """The caller judges the exit code. Not starting, being killed and passing a limit are raised."""
        # Go then collects its garbage before that counts against the limit.
        settings = {"GOMEMLIMIT": f"{memory_limit() * 768}KiB"}
        try:
            process = subprocess.Popen(
                [program, *arguments],
                cwd=self.folder / within,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, **settings, **env},
                process_group=self.group.id,
            )
        except OSError as error:
            message = f"{program} does not start: {error.strerror}. Remove or reinstall it."
            raise OutsideError(message) from error
        with process:
            try:
                with watched(process.pid) as watch:
                    output, said = process.communicate(stdin)
            finally:
                process.kill()
                process.wait()
        if watch.excess:
            raise OverrunError(program.name, watch.excess, said)
        if process.returncode < 0:
            raise OutsideError(
                f"{program} was killed by signal {-process.returncode}\n"
                "If the machine had memory left and nobody killed it, remove or reinstall it."
            )
        return subprocess.CompletedProcess(process.args, process.returncode, output, said)


def go_settings(heap_bytes: int) -> dict[str, str]:
    """For a Go program that evaluates on one thread, with a heap of about this size.

    Its input stays live throughout, so collecting garbage before the heap is full takes a third of the time
    and frees little.
    """
    heap = min(max(_LEAST_HEAP_MIB, heap_bytes >> 20), memory_limit() * 3 // 4)
    return {"GOGC": "off", "GOMEMLIMIT": f"{heap}MiB", "GOMAXPROCS": "1"}


@contextmanager
def scratch_folder(files: Mapping[str, bytes]) -> Iterator[Scratch]:
    """A temporary folder that holds these files, for programs that cannot read a source tree."""
    # The name comes first, so that the folder never exists without a group that would remove it.
    with _needing_room():
        folder = Path(tempfile.gettempdir(), f"gpuplane-{os.urandom(12).hex()}")
    with process_group(str(folder)) as group:
        try:
            with _needing_room():
                folder.mkdir(mode=0o700)
            scratch = Scratch(folder, group)
            scratch.write(files)
            yield scratch
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" in {tempfile.tempdir}" if tempfile.tempdir else ""
        raise OutsideError(
            f"scratch files cannot be written{where}: {error.strerror}\nMake room, or set TMPDIR to another folder."
        ) from error
