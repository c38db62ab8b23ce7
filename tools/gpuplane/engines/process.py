"""Running an outside program to its end, with a time limit and without leaving it behind."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuplane.model.errors import OutsideError

TIME_LIMIT_SECONDS = 120


def run_program(
    program: Path, arguments: Sequence[str], *, cwd: Path, stdin: bytes = b"", env: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[bytes]:
    """The caller judges the exit code. Not starting, being killed and running too long are raised."""
    try:
        result = subprocess.run(
            [program, *arguments],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            timeout=TIME_LIMIT_SECONDS,
            env={**os.environ, **env},
        )
    except subprocess.TimeoutExpired:
        raise OutsideError(f"{program.name} was stopped after {TIME_LIMIT_SECONDS} seconds") from None
    except OSError as error:
        raise OutsideError(f"{program} does not start: {error.strerror}. Remove or reinstall it.") from error
    if result.returncode < 0:
        raise OutsideError(f"{program} was killed by signal {-result.returncode}")
    return result


@contextmanager
def scratch_folder(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A temporary folder that holds these files, for programs that cannot read a source tree."""
    with TemporaryDirectory(prefix="gpuplane-") as name:
        folder = Path(name)
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        yield folder
