"""Sends gpuplane's log messages and its progress line to standard error."""

import logging
import sys
from typing import TextIO

from gpuplane.cli.console import is_terminal


def start_logging() -> None:
    logger = logging.getLogger("gpuplane")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    progress = logging.getLogger("gpuplane.progress")
    progress.propagate = False
    progress.handlers = [_ProgressLine(sys.stderr) if is_terminal(sys.stderr) else logging.NullHandler()]


class _ProgressLine(logging.StreamHandler[TextIO]):
    """Writes each message over the one before, so an empty message clears the line."""

    terminator = ""

    def format(self, record: logging.LogRecord) -> str:
        return f"\r\x1b[K{record.getMessage()}"
