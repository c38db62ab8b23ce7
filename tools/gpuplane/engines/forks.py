"""Work in a copy of this process, which can be stopped at any point, and whose crash is not the command's."""

import os
import pickle
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, NoReturn

from gpuplane.engines.groups import Group, process_group
from gpuplane.model.errors import GpuplaneError, OutsideError

_HEADER = 8


@dataclass(frozen=True)
class Fork:
    name: str
    pid: int
    pipe: BinaryIO
    """Unbuffered, so that it can be waited on."""

    def receive(self) -> Any:
        """The next thing that the work yields. Raises what the work raises, and StopIteration at its end."""
        value, error = pickle.loads(self._read(int.from_bytes(self._read(_HEADER))))
        if error:
            raise error
        return value

    def _read(self, size: int) -> bytearray:
        content = bytearray()
        while len(content) < size:
            if not (more := self.pipe.read(min(size - len(content), 2**16))):
                raise OutsideError(f"{self.name} was killed, perhaps for lack of memory")
            content += more
        return content


@contextmanager
def forked(name: str, work: Callable[[], Iterable[Any]], *, keep_files: bool) -> Iterator[Fork]:
    """While other threads run, `work` may take no lock that they use, and must not keep their files open."""
    with process_group() as group:
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb", 0) as pipe:
            try:
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    pid = os.fork()
                if not pid:
                    _serve(work, group, writing, keep_files)
            finally:
                os.close(writing)
            try:
                yield Fork(name, pid, pipe)
            finally:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _serve(work: Callable[[], Iterable[Any]], group: Group, descriptor: int, keep_files: bool) -> NoReturn:
    try:
        os.setpgid(0, group.id)
        os.close(group.lifeline)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # Outside the terminal's own group, writing to it could otherwise suspend the process.
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        if not keep_files:
            os.closerange(3, descriptor)
            os.closerange(descriptor + 1, os.sysconf("SC_OPEN_MAX"))
        pipe = os.fdopen(descriptor, "wb")
        try:
            for value in work():
                _send(pipe, value, None)
            _send(pipe, None, StopIteration())
        except (GpuplaneError, OSError, MemoryError) as error:
            _send(pipe, None, error)
        except Exception as error:
            import traceback

            # Not every exception survives pickling, and no traceback does.
            portable = RuntimeError(repr(error))
            portable.add_note(traceback.format_exc())
            _send(pipe, None, portable)
    finally:
        os._exit(0)


def _send(pipe: BinaryIO, value: Any, error: Exception | None) -> None:
    content = pickle.dumps((value, error), pickle.HIGHEST_PROTOCOL)
    pipe.write(len(content).to_bytes(_HEADER))
    pipe.write(content)
    pipe.flush()
