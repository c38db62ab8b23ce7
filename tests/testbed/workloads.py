"""Reading rendered Jobs and Deployments, and finding their live pods."""

from contextlib import contextmanager
from copy import deepcopy

from tests.testbed.client import describe, ref, statuses
from tests.testbed.processes import wait_for


def of_kind(objects, *kinds):
    found = [obj for obj in objects if obj["kind"] in kinds]
    assert found, f"no {' or '.join(kinds)} was rendered"
    return found


def component_of(obj):
    return obj["metadata"]["labels"].get("cost/component")


def hardware_of(workload):
    return workload["metadata"]["labels"]["gpuplane.dev/hardware"]


def job_of(objects, component):
    [job] = [job for job in of_kind(objects, "Job") if component_of(job) == component]
    return job


def renamed(obj, name):
    copy = deepcopy(obj)
    copy["metadata"]["name"] = name
    return copy


def pod_of(workload, name):
    """A pod as the workload's controller would ask for it, but one that the controller will not adopt."""
    spec = deepcopy(workload["spec"]["template"]["spec"])
    return ref("v1", "Pod", name, workload["metadata"]["namespace"]) | {"spec": spec}


def pods(client, workload):
    metadata = workload["metadata"]
    if workload["kind"] == "Job":
        labels = {"batch.kubernetes.io/job-name": metadata["name"]}
    else:
        labels = workload["spec"]["selector"]["matchLabels"]
    return client.list("v1", "Pod", metadata["namespace"], labels)


def running_pods(client, workload):
    """The workload's pods, once as many run as it asks for."""

    def all_running():
        wanted = client.get(workload)["spec"]["parallelism" if workload["kind"] == "Job" else "replicas"]
        running = [pod for pod in pods(client, workload) if pod["status"]["phase"] == "Running"]
        return running if len(running) == wanted else None

    def seen():
        return statuses([client.get(workload), *pods(client, workload)])

    return wait_for(f"all pods of {describe(workload)} to run", all_running, seen=seen)


def wait_without_pods(client, workload):
    wait_for(
        f"the pods of {describe(workload)} to go",
        lambda: not pods(client, workload),
        seen=lambda: statuses(pods(client, workload)),
    )


@contextmanager
def created(client, *objects):
    """The objects exist for the length of the block. Afterwards they and their pods hold no room."""
    try:
        yield [client.create(obj) for obj in objects]
    finally:
        for obj in objects:
            client.delete(obj)
        for obj in objects:
            client.wait_gone(obj)
            if obj["kind"] in ("Job", "Deployment"):
                wait_without_pods(client, obj)
