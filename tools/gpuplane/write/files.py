"""Writing several files of a working copy as one."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gpuplane.write.folder import uninterrupted


def write_files(root: Path, files: Mapping[str, bytes | None]) -> None:
    """None removes a file. All are written aside first, so a full disk or an interrupt changes none."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if content is not None:
                target = root / path
                target.parent.mkdir(parents=True, exist_ok=True)
                # Named as an editor's backup, which no command takes for a source.
                staged[target] = target.with_name(f".{target.name}.{os.getpid()}~")
                staged[target].write_bytes(content)
                with suppress(FileNotFoundError):
                    shutil.copymode(target, staged[target])
        with uninterrupted():
            for target, aside in staged.items():
                aside.replace(target)
            for path, content in files.items():
                if content is None:
                    (root / path).unlink(missing_ok=True)
    finally:
        for aside in staged.values():
            aside.unlink(missing_ok=True)
        for folder in sorted({each for path in files for each in Path(path).parents[:-1]}, reverse=True):
            with suppress(OSError):  # Only empty folders go.
                (root / folder).rmdir()
