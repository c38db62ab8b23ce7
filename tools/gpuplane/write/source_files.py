"""Replacing a file that people write."""

import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile


def replace_file(path: Path, content: bytes) -> None:
    """A failure or an interrupt leaves the earlier content. The file keeps its mode."""
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as staged:
        try:
            staged.write(content)
            staged.flush()
            shutil.copymode(path, staged.name)
            Path(staged.name).replace(path)
        finally:
            Path(staged.name).unlink(missing_ok=True)
