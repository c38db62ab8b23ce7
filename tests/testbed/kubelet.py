"""What the kubelets of simulated nodes would report: a bound pod is ready, and a deleted one dies."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from tests.testbed.client import ApiError, ref

KILLED_BY_SIGTERM = 143
STUBBORN = "/stubborn:"
"""A deleted pod with this in its image keeps running, until the test calls `end_pod`."""
REAL = "testbed.example.com/real"
"""The annotation of a Node that has a kubelet of its own."""


@contextmanager
def kubelet(client):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        tending = pool.submit(_tend_pods, client, stop)
        try:
            yield
        finally:
            stop.set()
        tending.result()


def end_pod(client, pod, exit_code):
    """Report that the pod's containers exited with that code."""
    phase = "Failed" if exit_code else "Succeeded"
    _report(client, pod, phase, {"terminated": {"exitCode": exit_code}})


def _tend_pods(client, stop):
    version = None

    @cache
    def is_simulated(name):
        node = client.get(ref("v1", "Node", name))
        return not node or REAL not in node["metadata"].get("annotations", {})

    while not stop.is_set():
        # Watches are short so that `stop` is seen; each goes on where the last one ended.
        options = {"watch": True, "timeoutSeconds": 1, "resourceVersion": version}
        with client.request("GET", "/api/v1/pods", stream=True, **options) as response:
            for event in map(json.loads, response):
                version = event["object"]["metadata"].get("resourceVersion")
                node = event["type"] in ("ADDED", "MODIFIED") and event["object"]["spec"].get("nodeName")
                if node and is_simulated(node):
                    try:
                        _tend(client, event["object"])
                    except ApiError as error:
                        if error.status not in (404, 409):  # gone or changed: a newer event follows
                            raise


def _tend(client, pod):
    metadata, phase = pod["metadata"], pod["status"]["phase"]
    if "deletionTimestamp" not in metadata:
        # A test may have reported what holds the pod back.
        if phase == "Pending" and not pod["status"].get("containerStatuses"):
            _report(client, pod, "Running", {"running": {}})
    elif phase in ("Pending", "Running"):
        if STUBBORN not in pod["spec"]["containers"][0]["image"]:
            end_pod(client, pod, KILLED_BY_SIGTERM)
    elif metadata["deletionGracePeriodSeconds"]:
        client.delete(pod, gracePeriodSeconds=0, preconditions={"uid": metadata["uid"]})


def _report(client, pod, phase, state):
    ready = phase == "Running"
    containers = [
        {"name": c["name"], "image": c["image"], "ready": ready, "restartCount": 0, "state": state}
        for c in pod["spec"]["containers"]
    ]
    conditions = [{"type": kind, "status": str(ready)} for kind in ("Ready", "ContainersReady")]
    changes = {
        "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
        "status": {"phase": phase, "conditions": conditions, "containerStatuses": containers},
    }
    client.patch(pod, changes, subresource="status", manager="kubelet", style="strategic-merge")
