"""Spreading independent work over the machine's cores."""

import os
import selectors
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from gpuplane.engines.forks import Fork, forked
from gpuplane.engines.groups import kill_open_groups, side_threads
from gpuplane.engines.pieces import cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

_INDEX_BYTES = 4


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    meanwhile: Callable[[], Other],
    done: Callable[[Item], None] = lambda item: None,
) -> tuple[list[Result], Other]:
    """Results in the order of the items. Workers are forked, so `work` may hold anything and is not copied."""
    results: dict[int, Result] = {}
    with side_threads(1) as thread, ExitStack() as workers:
        if len(items) < 2 or cores() < 2:
            finished: Iterator[tuple[int, Result]] = enumerate(map(work, items))
        else:
            finished = _start(workers, lambda index: work(items[index]), len(items))
        try:
            # Only now, so that the workers are copies of a process with one thread.
            other = thread.submit(meanwhile)
            for index, result in finished:
                results[index] = result
                done(items[index])
            return [results[index] for index in range(len(items))], other.result()
        except KeyboardInterrupt:
            kill_open_groups()
            raise


def _start(stack: ExitStack, work: Callable[[int], Any], count: int) -> Iterator[tuple[int, Any]]:
    """Whichever worker is free takes the next index from a pipe that all of them read."""
    taking, giving = os.pipe()
    stack.callback(os.close, taking)
    stack.callback(os.close, giving)

    def serve() -> Iterator[tuple[int, Any]]:
        while True:
            index = int.from_bytes(os.read(taking, _INDEX_BYTES))
            yield index, work(index)

    forks = [
        stack.enter_context(forked("a worker process", serve, keep_files=True))
        for _ in range(min(cores(), count))
    ]
    return _results(forks, giving, count)


def _results(forks: Sequence[Fork], giving: int, count: int) -> Iterator[tuple[int, Any]]:
    waiting = iter(range(count))

    def give() -> None:
        if (index := next(waiting, None)) is not None:
            os.write(giving, index.to_bytes(_INDEX_BYTES))

    with selectors.DefaultSelector() as selector:
        for fork in forks:
            selector.register(fork.pipe, selectors.EVENT_READ, fork)
            give()
        for _ in range(count):
            ready, _events = selector.select()[0]
            give()
            yield ready.data.receive()
