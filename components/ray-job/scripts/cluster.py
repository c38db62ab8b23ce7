"""Asks a Ray cluster, and this container, what is running."""

import json
import os
import signal
import socket
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

GCS_PORT = 6379
STOPPING_PORT = 8266  # open on the head while its driver handles SIGTERM
MOST_RESTARTS = 10  # Kubernetes also replaces a pod that fills its disk


def say(text):
    os.write(2, f"gpuplane: {text}\n".encode())


def ask(dashboard, path, body=None):
    headers = {"Content-Type": "application/json"}
    if os.environ.get("RAY_AUTH_MODE") == "token":
        headers["Authorization"] = "Bearer " + os.environ["RAY_AUTH_TOKEN"]
    request = Request(f"http://{dashboard}/api/{path}", body and json.dumps(body).encode(), headers)
    with build_opener(ProxyHandler({})).open(request, timeout=15) as answer:
        return json.load(answer)


def pod_names(dashboard, head):
    path = "v0/nodes?limit=10000&filter_keys=state&filter_predicates=%3D&filter_values=ALIVE"
    nodes = ask(dashboard, path)["data"]["result"]["result"]
    return {node["node_name"] for node in nodes if node["is_head_node"] == head}


def is_open(host, port):
    with suppress(OSError), socket.create_connection((host, port), timeout=5):
        return True
    return False


def processes():
    """Yields the id, process group and command line of each one that has not ended."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if line := (folder / "cmdline").read_bytes():
                yield int(folder.name), os.getpgid(int(folder.name)), line.split(b"\0")


def end_ray(program):
    """Kills one of Ray's programs, after which `ray start` exits. Under bash before 5.1 it gets no SIGTERM."""
    for pid, _, words in processes():
        if words[0].endswith(b"/" + program):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
