"""Process groups that do not outlive the command, even if it is killed outright.

Each is led by a shell that waits for the end of a pipe, which the command's death closes.
"""

import os
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_LEADER = 'read -r _; [ -z "$1" ] || command -p rm -rf -- "$1"; kill -KILL 0'
_open: set[int] = set()


@dataclass(frozen=True)
class Group:
    id: int
    lifeline: int
    """The pipe's descriptor, which a fork must close."""


@contextmanager
def process_group(scratch_folder: str = "") -> Iterator[Group]:
    """All its members are killed on leaving. If the command dies instead, the folder is removed too."""
    command = ["/bin/sh", "-c", _LEADER, "gpuplane", scratch_folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0, env={}
    ) as leader:
        assert leader.stdin
        try:
            _open.add(leader.pid)
            yield Group(leader.pid, leader.stdin.fileno())
        finally:
            _open.discard(leader.pid)
            kill_group(leader.pid)


def kill_group(group: int) -> None:
    # macOS answers PermissionError where only zombies are left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def side_threads(count: int) -> ThreadPoolExecutor:
    """They leave Ctrl-C to the main thread. One that starts a process could otherwise take the signal, and
    Python would not act on it until the main thread next woke."""
    return ThreadPoolExecutor(
        count,
        initializer=signal.pthread_sigmask,
        initargs=(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM}),
    )


def kill_open_groups() -> None:
    """Ctrl-C reaches only the main thread. This ends what the others are waiting for."""
    for group in list(_open):
        kill_group(group)


os.register_at_fork(after_in_child=_open.clear)
