"""Cutting a large batch into pieces that an engine works through side by side."""

import math
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from gpuplane.engines.groups import kill_open_groups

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
    with ThreadPoolExecutor(cores()) as threads:
        futures = []
        try:
            for start in range(0, len(items), size):
                futures.append(threads.submit(work, items[start : start + size]))
            return [future.result() for future in futures]
        except BaseException as error:
            begun = [future for future in futures if not future.cancel()]
            # Again and again, since a thread may have yet to start its process.
            while isinstance(error, KeyboardInterrupt) and wait(begun, _STOP_SECONDS).not_done:
                kill_open_groups()
            raise


def rounded_to(workers: int, whole: int, size: int) -> int:
    """The fewest parts of at most this size that are a multiple of the workers, so that all finish together."""
    return workers * math.ceil(whole / (size * workers))
