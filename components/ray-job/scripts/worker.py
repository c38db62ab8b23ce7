"""`find` prints the head's address. `stop` keeps the worker up while the driver handles SIGTERM."""

import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from cluster import GCS_PORT, STOPPING_PORT, end_ray, is_open

found = Path(f"/tmp/.ray-head-of-{socket.gethostname()}")


def find():
    # The head's name is deleted with the cluster, while the driver may still have tasks to start.
    while True:
        with suppress(OSError), socket.create_connection((os.environ["FQ_RAY_IP"], GCS_PORT), 5) as head:
            host = head.getpeername()[0]
            break
        time.sleep(2)
    found.write_text(host)
    sys.stdout.write(f"[{host}]:{GCS_PORT}" if ":" in host else f"{host}:{GCS_PORT}")


def stop():
    # The head may be told to stop a little later than this pod, or not at all.
    head, seen = found.read_text(), time.monotonic()
    while is_open(head, GCS_PORT):
        if is_open(head, STOPPING_PORT):
            seen = time.monotonic()
        elif time.monotonic() > seen + 10:
            return
        time.sleep(1)
    end_ray(b"raylet")


{"find": find, "stop": stop}[sys.argv[1]]()
