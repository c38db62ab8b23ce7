"""Connects this terminal to a command in a container."""

import os
import signal
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from gpuplane.cluster.exec import Session
from gpuplane.model.errors import OutsideError


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def interact(session: Session) -> int:
    """Passes on input and output until the command ends, and returns its exit code."""

    def pass_input() -> None:
        with suppress(OutsideError):
            with suppress(OSError):
                while data := os.read(sys.stdin.fileno(), 1 << 16):
                    session.send(data)
            session.end_input()

    with _raw(session):
        threading.Thread(target=pass_input, daemon=True).start()
        return session.wait(partial(_write, sys.stdout.buffer), partial(_write, sys.stderr.buffer))


def _write(stream: BinaryIO, data: bytes) -> None:
    stream.write(data)
    stream.flush()


@contextmanager
def _raw(session: Session) -> Iterator[None]:
    """Leaves keys such as Ctrl-C to the other end, and tells it the window's size."""
    if not has_terminal():
        yield
        return

    def resize(*_: object) -> None:
        with suppress(OutsideError):
            session.resize(*os.get_terminal_size())

    settings, handler = termios.tcgetattr(sys.stdin), signal.signal(signal.SIGWINCH, resize)
    try:
        resize()
        tty.setraw(sys.stdin, termios.TCSANOW)
        yield
    finally:
        signal.signal(signal.SIGWINCH, handler)
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, settings)
