"""Spreads independent work over the machine's cores."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

from gpuplane.engines.processes import in_forks

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER = "a worker process"
_LARGEST_PIECE = 1200
"""A batch of ordinary tenants is smaller, and so stays whole: the other cores have batches of their own."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], done: Callable[[Item], None] = lambda item: None
) -> list[Result]:
    """Returns the result for each item, in order. Only results are pickled, so `work` may refer to anything."""
    count = max(1, min(cores(), len(items)))

    def job(first: int) -> Iterator[tuple[int, Result]]:
        return ((index, work(items[index])) for index in range(first, len(items), count))

    results, jobs = {}, [partial(job, first) for first in range(count)]
    with in_forks(WORKER, jobs) if count > 1 else nullcontext(job(0)) as finished:
        for index, result in finished:
            results[index] = result
            done(items[index])
    return [results[index] for index in range(len(items))]


def in_pieces(work: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> list[Result]:
    """Cuts a long list into pieces, works on them in parallel, and returns one result for each piece."""
    if len(items) <= _LARGEST_PIECE:
        return [work(items)]
    # Each piece pays for a start of the engine, so many cores do not make them ever smaller.
    size = max(math.ceil(len(items) / count_parts(len(items), _LARGEST_PIECE)), _LARGEST_PIECE // 4)
    return parallel_map(work, [items[start : start + size] for start in range(0, len(items), size)])


def count_parts(total: int, largest: int) -> int:
    """Returns the fewest parts of at most this size that give each core the same number."""
    return cores() * math.ceil(total / (largest * cores()))
