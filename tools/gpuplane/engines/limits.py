"""The limits on the time and memory that a contract, template or policy may take."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from gpuplane.model.errors import OutsideError, UsageError

TICK_SECONDS = 0.1
"""How long to wait for a process between two checks."""
_IDLE_SECONDS = 600
"""Allowed beyond the time limit, since a process that hangs uses no processor time."""
MOST_FAILING_TENANTS = 5
"""If a contract, template, policy or check fails on more tenants of one batch, the fault is taken to be its own."""

_time_divisor: ContextVar[int] = ContextVar("time_divisor", default=1)


class OverrunError(OutsideError):
    """A process passed a limit. `excess` says which, and `stderr` is what the process had written there."""

    def __init__(self, culprit: str, excess: str, stderr: bytes = b"") -> None:
        super().__init__(culprit, excess, stderr)
        self.excess, self.stderr = excess, stderr
        self.summary = f"{culprit} was stopped after {excess}"
        self.subject: tuple[str, str] | None = None
        """What was being worked on, if that is known: a tenant and its component, or an environment and its file."""

    def __str__(self) -> str:
        return (
            f"{self.summary}\n"
            "Look for an endless recursion or range. "
            "GPUPLANE_TIME_LIMIT and GPUPLANE_MEMORY_LIMIT raise the limits."
        )


@contextmanager
def short_time_limit() -> Iterator[None]:
    """Allows a tenth of the time, for a search that passes the limit again and again."""
    token = _time_divisor.set(10)
    try:
        yield
    finally:
        _time_divisor.reset(token)


def time_limit() -> int:
    """Returns the limit in seconds. They are of processor time, so that a busy machine changes no verdict."""
    return max(1, _setting("GPUPLANE_TIME_LIMIT", 120, "seconds") // _time_divisor.get())


def memory_limit() -> int:
    """Returns the limit in MiB."""
    return _setting("GPUPLANE_MEMORY_LIMIT", 4096, "MiB")


def _setting(name: str, default: int, unit: str) -> int:
    with suppress(ValueError):
        if (value := int(os.environ.get(name) or default)) > 0:
            return value
    raise UsageError(f"{name} must be a whole number of {unit} above zero, not {os.environ[name]}")


class Limits:
    """Measures one process. The memory that a fork shares with this process does not count."""

    def __init__(self, name: str, pid: int, *, is_fork: bool = False) -> None:
        self._name, self._pid, self._shared = name, pid, resident_memory() if is_fork else 0
        self._seconds, self._mebibytes = time_limit(), memory_limit()
        self._worked_before = self._waited = 0.0

    def restart(self) -> None:
        """Starts the time again, for the process's next piece of work."""
        self._worked_before, self._waited = (_usage(self._pid) or (0, 0))[0], 0.0

    def check(self) -> None:
        """Raises OverrunError if the process has passed a limit. Call it after each tick of waiting."""
        # Counting ticks leaves out the time for which the command or the machine was suspended.
        self._waited += TICK_SECONDS
        worked, resident = _usage(self._pid) or (self._waited, 0)
        if resident - self._shared > self._mebibytes:
            raise OverrunError(self._name, f"taking {self._mebibytes} MiB of memory")
        if worked - self._worked_before > self._seconds or self._waited > self._seconds + _IDLE_SECONDS:
            raise OverrunError(self._name, f"{self._seconds} second{'s' * (self._seconds > 1)}")


def resident_memory() -> int:
    """Returns this process's memory in MiB, or 0 where that is not known."""
    return (_usage(os.getpid()) or (0, 0))[1]


def _usage(pid: int) -> tuple[float, int] | None:
    """Returns a process's seconds of processor time and its resident MiB, or None on a system without /proc."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        user, system, pages = int(fields[11]), int(fields[12]), int(fields[21])
    except (OSError, IndexError):
        return None
    return (user + system) / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") >> 20
