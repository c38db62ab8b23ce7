"""Keeps a notebook from ending as idle while work runs in it. Jupyter reads this file when it starts.

Jupyter counts only running cells, output and requests as activity. This adds a job in a terminal, and any
process that computes. It also tells being stopped from having ended.
"""

import atexit
import os
import signal
import sys
import threading
import time
from datetime import datetime, timezone
from pathlib import Path

from jupyter_server.serverapp import ServerApp

TIMEOUT = "--ServerApp.shutdown_no_activity_timeout="
BUSY = 0.05 * os.sysconf("SC_CLK_TCK")
"""Clock ticks in a second: a twentieth of a core."""


def processes():
    """Yields the id, session and clock ticks of each process but the server."""
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = file.read_bytes().rpartition(b")")[2].split()
        except OSError:
            continue
        if int(file.parent.name) != os.getpid() and fields and fields[0] != b"Z":
            yield int(file.parent.name), int(fields[3]), sum(map(int, fields[11:15]))


def watch(server, period):
    before = {}
    while True:
        time.sleep(period)
        settings = getattr(getattr(server, "web_app", None), "settings", {})
        terminals = list(getattr(settings.get("terminal_manager"), "terminals", {}).values())
        shells = {terminal.ptyproc.pid for terminal in terminals}
        found = list(processes())
        has_job = any(session in shells and pid != session for pid, session, _ in found)
        spent = sum(max(0, ticks - before.get(pid, 0)) for pid, _, ticks in found)
        before = {pid: ticks for pid, _, ticks in found}
        if settings and (has_job or spent > BUSY * period):
            now = settings["work_last_activity"] = datetime.now(timezone.utc)  # noqa: UP017 (Python before 3.11)
            for active in [*terminals, *list(server.kernel_manager._kernels.values())]:
                active.last_activity = now


def fail_when_stopped(server):
    """Jupyter exits with 0 on SIGTERM, and a Job takes that for the end of the notebook when its node is drained."""
    init_signal = server.init_signal
    received = []

    def init_and_note():
        init_signal()
        stop = signal.getsignal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, lambda *given: (received.append(given[0]), stop(*given)))

    server.init_signal = init_and_note
    atexit.register(lambda: received and os._exit(128 + received[0]))


def start():
    timeouts = [int(word[len(TIMEOUT) :]) for word in sys.argv if word.startswith(TIMEOUT)]
    if not timeouts:
        sys.exit(
            "This image's entry point starts Jupyter without the notebook's arguments, so it would neither "
            "listen where it should nor end when idle. Set `command: [jupyter, lab]` in the Component."
        )
    # A Jupyter that is started from a terminal is the user's own.
    os.environ["JUPYTER_CONFIG_PATH"] = os.environ["JUPYTER_CONFIG_PATH"].partition(":")[2]
    server = ServerApp.instance()
    fail_when_stopped(server)
    threading.Thread(target=watch, args=(server, min(10, timeouts[-1] / 4)), daemon=True).start()


start()
