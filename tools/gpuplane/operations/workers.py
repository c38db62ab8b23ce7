"""Spreading independent work over the machine's cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any, TypeVar

from gpuplane.model.errors import OutsideError

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

_work: Callable[[Any], Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    meanwhile: Callable[[], Other],
    done: Callable[[Item], None] = lambda item: None,
) -> tuple[list[Result], Other]:
    """Results in the order of the items. Workers are forked, so `work` may hold anything and is not copied."""

    def collected(results: Iterable[Result]) -> Iterator[Result]:
        for item, result in zip(items, results, strict=True):
            done(item)
            yield result

    if len(items) < 2 or cores() < 2:
        with ThreadPoolExecutor(1) as thread:
            other = thread.submit(meanwhile)
            return list(collected(map(work, items))), other.result()
    pool = ProcessPoolExecutor(min(cores(), len(items)), multiprocessing.get_context("fork"), _adopt, (work,))
    try:
        results, aside = pool.map(_call, items), meanwhile()
        return list(collected(results)), aside
    except BrokenProcessPool:
        raise OutsideError("a worker process was killed, perhaps for lack of memory") from None
    except BaseException:
        for worker in multiprocessing.active_children():
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)


def _stop(number: int, frame: object) -> None:
    """Unwinds, so that the worker's programs and scratch folders go with it."""
    raise SystemExit(1)


def _call(item: Any) -> Any:
    try:
        return _work(item)
    except SystemExit:
        os._exit(1)
