"""Stopping a process that works too long or takes too much memory."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpuplane.model.errors import OutsideError, UsageError

_TICK_SECONDS = 0.1
_IDLE_SECONDS = 600
"""Allowed beyond the time limit, since a process that hangs uses no processor time."""


class OverrunError(OutsideError):
    def __init__(self, culprit: str, excess: str, said: bytes = b"") -> None:
        super().__init__(culprit, excess, said)
        self.excess, self.said = excess, said
        """`said` is what the process had written to standard error."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} was stopped after {self.excess}\n"
            "Look for a recursion or a range without end. "
            "GPUPLANE_TIME_LIMIT and GPUPLANE_MEMORY_LIMIT raise the limits."
        )


def time_limit() -> int:
    """In seconds of processor time, so that a busy machine changes no verdict."""
    return _setting("GPUPLANE_TIME_LIMIT", 120, "seconds")


def memory_limit() -> int:
    """In MiB."""
    return _setting("GPUPLANE_MEMORY_LIMIT", 4096, "MiB")


def _setting(name: str, default: int, unit: str) -> int:
    with suppress(ValueError):
        if (value := int(os.environ.get(name) or default)) > 0:
            return value
    raise UsageError(f"{name} must be a whole number of {unit} above zero, not {os.environ[name]}")


class Watch:
    def __init__(self, pid: int, shared_mebibytes: int) -> None:
        self._pid, self._shared = pid, shared_mebibytes
        self._seconds, self._mebibytes = time_limit(), memory_limit()
        self._renewed = False
        self.over = threading.Event()
        self.excess = ""
        """The limit at which the process was killed, if it was."""

    def renew(self) -> None:
        """Starts the time anew, for the process's next piece of work."""
        self._renewed = True

    def keep(self) -> None:
        # Counting ticks leaves out the time for which the command or the machine was suspended.
        waited = since = 0.0
        while not self.excess and not self.over.wait(_TICK_SECONDS):
            waited += _TICK_SECONDS
            worked, resident = usage(self._pid) or (since + waited, 0)
            if self._renewed:
                self._renewed, since, waited = False, worked, 0.0
            if resident - self._shared > self._mebibytes:
                self.excess = f"taking {self._mebibytes} MiB of memory"
            elif worked - since > self._seconds or waited > self._seconds + _IDLE_SECONDS:
                self.excess = f"{self._seconds} second{'s' * (self._seconds > 1)}"
        if self.excess:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)


@contextmanager
def watched(pid: int, shared_mebibytes: int = 0) -> Iterator[Watch]:
    watch = Watch(pid, shared_mebibytes)
    thread = threading.Thread(target=watch.keep, daemon=True)
    thread.start()
    try:
        yield watch
    finally:
        watch.over.set()
        thread.join()


def usage(pid: int) -> tuple[float, int] | None:
    """Seconds of processor time, and resident MiB. None on a system without /proc."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        user, system, pages = int(fields[11]), int(fields[12]), int(fields[21])
    except (OSError, IndexError):
        return None
    return (user + system) / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") >> 20
