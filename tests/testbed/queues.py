"""Putting rendered objects before the real Kueue, and reading its decisions."""

import re
from contextlib import contextmanager

from tests.testbed.client import condition, describe, holds, ref, statuses
from tests.testbed.kueue import API
from tests.testbed.processes import wait_for
from tests.testbed.workloads import pods


def installed(client, fleet, folder):
    """Writes a fleet into the folder, installs what it renders, and returns those objects."""
    objects = fleet.write(folder).render()["main"]
    install(client, objects)
    return objects


def install(client, objects):
    """Apply all but the Jobs, and wait until the queues are active and every service holds its quota."""
    for obj in objects:
        if obj["kind"] == "ConfigMap":
            # An operator's settings go into the namespace that its installation would have made.
            client.apply(ref("v1", "Namespace", obj["metadata"]["namespace"]), manager="installer")
        if obj["kind"] != "Job":
            client.apply(obj)
    for queue in (obj for obj in objects if obj["kind"] in ("ClusterQueue", "LocalQueue")):
        client.wait(queue, "to be active", lambda live: holds(live, "Active"))
    minimum = {
        (obj["metadata"]["namespace"], obj["spec"]["scaleTargetRef"]["name"]): obj["spec"]["minReplicas"]
        for obj in objects
        if obj["kind"] == "HorizontalPodAutoscaler"
    }
    for service in (obj for obj in objects if obj["kind"] == "Deployment"):
        key = service["metadata"]["namespace"], service["metadata"]["name"]
        _wait_for_replicas(client, service, minimum.get(key) or service["spec"]["replicas"])


def _wait_for_replicas(client, service, count):
    def all_admitted():
        workloads = [workload_of(client, pod) for pod in pods(client, service)]
        return len(workloads) == count and all(holds(workload, "Admitted") for workload in workloads)

    def seen():
        return statuses(
            [client.get(service), *client.list(API, "Workload", service["metadata"]["namespace"])]
        )

    wait_for(f"Kueue to admit {count} pods of {describe(service)}", all_admitted, seen=seen)


def workload_of(client, owner):
    """Kueue's Workload for a live Job or pod, or an empty one."""
    metadata = owner["metadata"]
    found = client.list(API, "Workload", metadata["namespace"], {"kueue.x-k8s.io/job-uid": metadata["uid"]})
    return found[0] if found else {}


def wait_for_workload(client, job, what, predicate, timeout=90):
    def reached():
        workload = workload_of(client, job)
        return workload if predicate(workload) else None

    def seen():
        return statuses([workload_of(client, job)])

    return wait_for(f"{describe(job)} {what}", reached, seen=seen, timeout=timeout)


def admitted_flavors(client, job):
    """The flavors that the Job is charged to, once Kueue has admitted and resumed it."""
    workload = wait_for_workload(client, job, "to be admitted", lambda live: holds(live, "Admitted"), 30)
    client.wait(job, "to be resumed", lambda live: not live["spec"]["suspend"])
    assignments = workload["status"]["admission"]["podSetAssignments"]
    return {flavor for assignment in assignments for flavor in assignment["flavors"].values()}


def lacks_quota(client, job, saying="insufficient"):
    """Whether the scheduler's first decision on the Job is that there is too little quota, or room, for it."""

    def decided(workload):
        reserved = condition(workload, "QuotaReserved")
        return reserved.get("status") == "True" or re.search(saying, reserved.get("message", ""))

    workload = wait_for_workload(client, job, "to be judged", decided)
    reserved = condition(workload, "QuotaReserved")
    return reserved["status"] == "False" and "preemption" not in reserved["message"]


@contextmanager
def submitted(client, job):
    """The Job is in its queue for the length of the block."""
    live = client.apply(job)
    try:
        yield live
    finally:
        client.delete(job)
        wait_for(f"the Workload of {describe(job)} to go", lambda: not workload_of(client, live))


def wait_until_idle(client, namespace):
    def workloads():
        return client.list(API, "Workload", namespace)

    wait_for(
        f"the Workloads of {namespace} to go", lambda: not workloads(), seen=lambda: statuses(workloads())
    )
