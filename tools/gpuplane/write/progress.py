"""Saying how far long work has come."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("gpuplane.progress")

_WORTH_SHOWING = 50


@contextmanager
def progress(doing: str, total: int, things: str) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of things done. The last message is empty."""
    done = 0

    def advance(more: int) -> None:
        nonlocal done
        done += more
        if total >= _WORTH_SHOWING:
            log.info("%s: %s of %s %s", doing, f"{done:,}", f"{total:,}", things)

    advance(0)
    try:
        yield advance
    finally:
        if total >= _WORTH_SHOWING:
            log.info("")
