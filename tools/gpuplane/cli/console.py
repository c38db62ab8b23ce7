"""What every command needs from its surroundings: the repository, the date and the terminal."""

import json
import logging
import os
import sys
from argparse import Namespace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TextIO

from gpuplane.model.errors import RefusalError, UsageError


def repository(arguments: Namespace) -> Path:
    if root := repository_if_any(arguments):
        return root
    raise UsageError(
        "no folder from here upwards holds platform/. Run this in a repository, or give --repo.\n"
        "To start one: gpuplane init DIR"
    )


def repository_if_any(arguments: Namespace) -> Path | None:
    if arguments.repo is not None:
        if not (Path(arguments.repo) / "platform").is_dir():
            raise UsageError(f"{arguments.repo} holds no platform/ folder")
        return Path(arguments.repo).resolve()
    # A tenant may be called platform, and its parent is then no repository.
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "platform").is_dir() and not (folder / "platform" / "tenant.yaml").exists():
            return folder
    return None


def today() -> date:
    return datetime.now(UTC).date()


def use_colour() -> bool:
    return _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def confirm(question: str) -> None:
    """Raises RefusalError unless someone at a terminal says yes."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise RefusalError(f"nothing was changed, as there is no terminal to ask at:\n{question} Add --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise RefusalError("nothing was changed")


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def show_progress() -> None:
    logger = logging.getLogger("gpuplane")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    passing = logging.getLogger("gpuplane.progress")
    passing.propagate = False
    passing.handlers = [_PassingLine(sys.stderr)] if _is_terminal(sys.stderr) else [logging.NullHandler()]


class _PassingLine(logging.StreamHandler[TextIO]):
    """Each message takes the place of the one before, so an empty one leaves no trace."""

    terminator = ""

    def format(self, record: logging.LogRecord) -> str:
        return f"\r\x1b[K{record.getMessage()}"
