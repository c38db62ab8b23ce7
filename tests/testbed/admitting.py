"""Where there is no Kueue: a loop that admits every queued Job and pod at once, and evicts a deactivated one."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.testbed.client import ApiError, holds
from tests.testbed.kueue import API, admit, preempt
from tests.testbed.kueue_records import Records, admission, mark


@contextmanager
def admitting(client, namespace):
    stop = threading.Event()

    def tend(client):
        while not stop.wait(0.1):
            try:
                _tend(client, namespace)
            except ApiError as error:
                if error.status not in (404, 409, 422):  # gone or changed meanwhile
                    raise

    with ThreadPoolExecutor(1) as pool:
        tending = pool.submit(tend, client.for_thread())
        try:
            yield
        finally:
            stop.set()
        tending.result()


def _tend(client, namespace):
    records = Records(client)
    workloads = {
        w["metadata"]["labels"]["kueue.x-k8s.io/job-uid"]: w for w in client.list(API, "Workload", namespace)
    }
    queued = {"kueue.x-k8s.io/queue-name": f"{namespace.partition('-')[0]}-queue"}
    for run in (
        *client.list("batch/v1", "Job", namespace, queued),
        *client.list("v1", "Pod", namespace, queued),
    ):
        workload, is_pod = workloads.get(run["metadata"]["uid"]), run["kind"] == "Pod"
        if workload is None and "deletionTimestamp" not in run["metadata"]:
            records.write(run, *admission())
            client.patch(run, {"spec": {"schedulingGates": None}}) if is_pod else admit(client, run)
        elif workload and not workload["spec"]["active"] and not holds(workload, "Evicted"):
            client.delete(run) if is_pod else preempt(client, run)
            status = {
                "conditions": [mark("Evicted", True, "Deactivated")],
                "admission": None,
                "accumulatedPastExecutionTimeSeconds": 1,
                "schedulingStats": {
                    "evictions": [{"reason": "Deactivated", "underlyingCause": "", "count": 1}]
                },
            }
            client.patch(workload, {"status": status}, subresource="status", manager="kueue")
