"""Reports the progress of long work."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("gpuplane.progress")

_MIN_TOTAL_TO_SHOW = 50


@contextmanager
def progress(doing: str, total: int, things: str) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the number of things just done. At the end, it logs an empty message."""
    done = 0

    def advance(more: int) -> None:
        nonlocal done
        done += more
        if total >= _MIN_TOTAL_TO_SHOW:
            log.info("%s: %s of %s %s", doing, f"{done:,}", f"{total:,}", things)

    advance(0)
    try:
        yield advance
    finally:
        if total >= _MIN_TOTAL_TO_SHOW:
            log.info("")
