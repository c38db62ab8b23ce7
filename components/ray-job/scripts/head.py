"""`run WORKERS COMMAND...` runs the driver. `stop` gives it the SIGTERM that Ray would not."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from cluster import MOST_RESTARTS, STOPPING_PORT, end_ray, pod_names, processes, say

received = set()


def all_workers(count):
    deadline, names = time.monotonic() + 30 * 60, set()
    while not received:
        with suppress(OSError):
            names = pod_names("localhost:8265", head=False)
        if len(names) >= min(int(count), 9999):
            break
        if time.monotonic() > deadline:
            say(f"only {len(names)} of {count} workers have joined after 30 minutes")
            sys.exit(1)
        time.sleep(2)
    return names


def pass_on(number, _):
    is_first = not received
    received.add(number)
    if is_first and number == signal.SIGUSR1:
        os.killpg(0, signal.SIGTERM)


def run(count, *command):
    # SIGUSR1 is from `stop`. SIGTERM is from Ray, when the RayJob is deleted, and the driver gets that too.
    signal.signal(signal.SIGUSR1, pass_on)
    signal.signal(signal.SIGTERM, pass_on)
    code, workers = 1, all_workers(count)
    for restarts in range(MOST_RESTARTS + 1):
        if received:
            break
        if restarts:
            say("a worker's pod was replaced, so the command starts again without using a retry")
        code = subprocess.call(command)
        if code == 0 or received:
            break
        time.sleep(5)  # Ray may not know yet that a worker has gone
        # A worker that crashed comes back in the same pod.
        before, workers = workers, all_workers(count)
        if workers == before:
            break
    # However an interrupted driver exits, the job has neither succeeded nor failed.
    while signal.SIGUSR1 in received:
        time.sleep(1)
    sys.exit(code if code >= 0 else 128 - code)


def stop():
    family, *_, address = socket.getaddrinfo(socket.gethostname(), STOPPING_PORT)[0]
    with socket.create_server(address, family=family) as stopping:
        stopping.settimeout(0.5)
        for runner, group, words in list(processes()):
            if words[2:4] == [os.fsencode(sys.argv[0]), b"run"]:
                os.kill(runner, signal.SIGUSR1)
                while any(other == group and pid != runner for pid, other, _ in processes()):
                    with suppress(OSError):
                        stopping.accept()[0].close()
    # Ray keeps the job's status there. If it ended in order, it would first record a failure.
    end_ray(b"gcs_server")


{"run": run, "stop": stop}[sys.argv[1]](*sys.argv[2:])
