"""Servers as child processes that never outlive the test run."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

LOOPBACK = "127.0.0.1"

# The subshell waits on a pipe that only this Python process can write to. However Python ends, the pipe
# closes and the subshell kills its own process group, which holds nothing but itself and the server.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-'

_handed_out = set()

servers_allowed = True
"""tests/conftest.py sets this for each test, so that `make quick` can rely on the marker `server`."""


def check_servers_allowed():
    assert servers_allowed, (
        "a test or fixture that starts a server or a browser must use the fixture `servers`"
    )


def free_port():
    """A loopback port that is free now, and that no earlier call returned."""
    while True:
        with socket.socket() as probe:
            probe.bind((LOOPBACK, 0))
            port = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_for(what, condition, *, seen=None, timeout=90):
    """The first true value of `condition()`. At the deadline, `seen()` says how things stood instead."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}" + (f"; saw:\n{seen()}" if seen else ""))
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value


class Server:
    def __init__(self, process, log):
        self.process = process
        self.log = log

    def last_words(self):
        return "\n".join([f"{self.log}:", *self.log.read_text(errors="replace").splitlines()[-15:]])

    def wait_for(self, what, condition):
        """Like `wait_for`, but gives up at once if the server ends, and quotes its log."""

        def reached():
            if (code := self.process.poll()) is not None:
                raise RuntimeError(f"the server exited with {code} before {what}\n{self.last_words()}")
            return condition()

        return wait_for(what, reached, seen=self.last_words)


@contextmanager
def server(command, log, env=None):
    """Run `command` for the length of the block. It sees no variable but `env`, so no proxy or cluster."""
    check_servers_allowed()
    with log.open("w") as output:
        process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "sh", *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=log.parent,
            env={"HOME": str(log.parent), "PATH": os.environ["PATH"], **(env or {})},
            start_new_session=True,
        )
    try:
        yield Server(process, log)
    finally:
        # Its state is thrown away, and a graceful stop of the API server waits for every open watch.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        process.wait()
