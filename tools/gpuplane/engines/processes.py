"""Starts child processes, and makes sure that none of them outlives the command.

A build's parallel work, and all that must be stoppable, runs in child processes and never in threads. The process
that starts a child also waits for it, and so Ctrl-C is an ordinary exception.
"""

import multiprocessing
import os
import signal
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

from gpuplane.engines.limits import TICK_SECONDS, Limits
from gpuplane.engines.signals import STOP_SIGNALS, uninterrupted
from gpuplane.model.errors import GpuplaneError, OutsideError

T = TypeVar("T")

# The members are ended before their folder is removed, so that none can write to it again.
_CLEAN_UP = 'trap "" TERM; read -r _; kill -TERM 0; command -p rm -rf -- "$1"; kill -KILL 0'


@dataclass(frozen=True)
class Group:
    """The process group of all the children of a build, with a folder for their scratch files."""

    leader: "subprocess.Popen[bytes]"
    folder: Path


_group: ContextVar[Group | None] = ContextVar("group", default=None)


@contextmanager
def process_group() -> Iterator[Group]:
    """Opens a group, or joins the one that is open. Leaving the outermost ends every member and removes the folder.

    The leader is a shell that cleans up when its input ends. So it does that even if the command is killed.
    """
    if group := _group.get():
        yield group
        return
    # The name comes first, so that the folder never exists without a leader that would remove it.
    with needing_room():
        folder = Path(tempfile.gettempdir(), f"gpuplane-{os.urandom(12).hex()}")
    command = ["/bin/sh", "-c", _CLEAN_UP, "gpuplane", str(folder)]
    leader = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0, env={}
    )
    try:
        with needing_room():
            folder.mkdir(mode=0o700)
        _group.set(group := Group(leader, folder))
        yield group
    finally:
        _group.set(None)
        leader.communicate(b"\n")


@contextmanager
def needing_room() -> Iterator[None]:
    """Turns a failure to write scratch files into an error that says what to do."""
    try:
        yield
    except OSError as error:
        where = f" in {tempfile.tempdir}" if tempfile.tempdir else ""
        raise OutsideError(
            f"scratch files cannot be written{where}: {error.strerror}\nMake room, or set TMPDIR to another folder."
        ) from error


@contextmanager
def in_forks(
    name: str, jobs: Sequence[Callable[[], Iterable[T]]], *, limited: bool = False
) -> Iterator[Iterator[T]]:
    """Starts each job in a copy of this process, and gives what the jobs yield, as it arrives.

    What a job raises is raised here. With `limited`, each value must be made within the limits on time and memory.
    `name` is for messages.
    """
    with process_group() as group, ExitStack() as stack:
        forks: dict[Connection, tuple[BaseProcess, Limits | None]] = {}
        for job in jobs:
            receiver, sender = Pipe(duplex=False)
            process = multiprocessing.get_context("fork").Process(target=_serve, args=(job, sender, group))
            with uninterrupted(), sender:
                stack.enter_context(receiver)
                process.start()
                stack.callback(process.join)
                stack.callback(process.kill)
            assert process.pid
            forks[receiver] = process, Limits(name, process.pid, is_fork=True) if limited else None
        yield _receive(name, forks)


@contextmanager
def in_background(name: str, work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Starts one function in a fork, and gives a function that waits for its result."""
    with in_forks(name, [lambda: [work()]]) as results:
        yield results.__next__


def _receive(name: str, forks: dict[Connection, tuple[BaseProcess, Limits | None]]) -> Iterator[Any]:
    killed = OutsideError(f"{name} was killed, perhaps for lack of memory")
    while forks:
        wait(list(forks), TICK_SECONDS)
        for pipe, (process, limits) in list(forks.items()):
            # The pipe of a killed fork does not end while a fork of its own still has it open.
            is_alive = process.is_alive()
            if not pipe.poll():
                if not is_alive:
                    raise killed
                if limits:
                    limits.check()
                continue
            try:
                value = pipe.recv()
            except (EOFError, OSError):
                raise killed from None
            if isinstance(value, StopIteration):
                del forks[pipe]
            elif isinstance(value, Exception):
                raise value
            else:
                if limits:
                    limits.restart()
                yield value


def _serve(job: Callable[[], Iterable[Any]], pipe: Connection, group: Group) -> None:
    """Runs in the fork. It sends each value, and then StopIteration or the exception that ended the job."""
    os.setpgid(0, group.leader.pid)
    assert group.leader.stdin
    group.leader.stdin.close()
    # Ctrl-C is the parent's to handle. Outside the terminal's own group, writing to it would suspend the process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    try:
        for value in job():
            pipe.send(value)
        pipe.send(StopIteration())
    except (GpuplaneError, OSError, MemoryError) as error:
        pipe.send(error)
    except Exception as error:
        # Not every exception survives pickling, and no traceback does.
        portable = RuntimeError(repr(error))
        portable.add_note(traceback.format_exc())
        pipe.send(portable)
