"""Cutting a large batch into pieces that an engine works through side by side."""

import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from threading import Event
from typing import TypeVar

from gpuplane.engines.groups import kill_open_groups, side_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_PIECE = 1200
"""A share of ordinary tenants stays whole, since the other cores have shares of their own."""
_STOP_SECONDS = 0.02


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_pieces(work: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> list[Result]:
    """One result for each piece, in order. `work` runs in threads, so it should mostly wait for a process."""
    if len(items) <= _LARGEST_PIECE:
        return [work(items)]
    # Each piece pays for a start of the engine, so many cores do not make them ever smaller.
    size = max(math.ceil(len(items) / rounded_to(cores(), len(items), _LARGEST_PIECE)), _LARGEST_PIECE // 4)
    stopped, begun = Event(), set[int]()

    def unless_stopped(start: int) -> Result:
        begun.add(start)
        try:
            if stopped.is_set():
                raise CancelledError
            return work(items[start : start + size])
        finally:
            begun.discard(start)

    with side_threads(cores()) as threads:
        try:
            return list(threads.map(unless_stopped, range(0, len(items), size)))
        except KeyboardInterrupt:
            # It can come while a piece is handed to the threads, which then has no future to cancel.
            stopped.set()
            # Again and again, since a thread may have yet to start its process.
            while begun:
                kill_open_groups()
                time.sleep(_STOP_SECONDS)
            raise


def rounded_to(workers: int, whole: int, size: int) -> int:
    """The fewest parts of at most this size that are a multiple of the workers, so that all finish together."""
    return workers * math.ceil(whole / (size * workers))
