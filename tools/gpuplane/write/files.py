"""Writes several files of a working copy, all or none."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gpuplane.engines.signals import uninterrupted


def write_files(root: Path, files: Mapping[str, bytes | None]) -> None:
    """Writes files, and removes those whose content is None.

    All go to temporary names first, so a full disk or an interrupt changes none.
    """
    staged: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if content is not None:
                target = root / path
                target.parent.mkdir(parents=True, exist_ok=True)
                # It is named like an editor's backup, so that no command reads it as a source.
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
        for folder in sorted({parent for path in files for parent in Path(path).parents[:-1]}, reverse=True):
            with suppress(OSError):  # Only empty folders are removed.
                (root / folder).rmdir()
