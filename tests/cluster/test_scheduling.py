"""The real scheduler puts each workload's pods on its own hardware, or nowhere."""

from collections import Counter
from contextlib import contextmanager

import pytest

from tests.testbed import inventory
from tests.testbed.client import condition, describe, ref
from tests.testbed.kueue import admit
from tests.testbed.processes import wait_for
from tests.testbed.repository import EXAMPLE, document
from tests.testbed.workloads import (
    component_of,
    created,
    hardware_of,
    job_of,
    of_kind,
    pod_of,
    pods,
    renamed,
    running_pods,
)

PLACEMENTS = {
    ("evals-dev", "score"): "cpu",
    ("nlp-dev", "chat"): "l40s",
    ("nlp-dev", "lora-trial"): "h100",
    ("nlp-dev", "workbench"): "l40s",
    ("nlp-staging", "chat"): "l40s",
    ("nlp-prod", "chat"): "h100",
    ("nlp-prod", "sft-run"): "h100",
    ("recsys-staging", "ranker"): "l40s",
    ("recsys-prod", "pretrain"): "h100",
    ("recsys-prod", "ranker"): "h100",
    ("vision-prod", "augment"): "h100-spot",
    ("vision-prod", "detector"): "h100",
}

# Empty, huge and untainted, so the scheduler prefers it for any pod that does not rule it out.
STRAY_NODE = inventory.node("stray", {}, {"cpu": 10_000, "memory": "100Ti", "nvidia.com/gpu": 1000})


@pytest.fixture
def cluster(cluster):
    with created(cluster.client, STRAY_NODE):
        yield cluster


def names(objects):
    return {obj["metadata"]["name"] for obj in objects}


def verdict(client, pod):
    """The node that the scheduler binds the pod to, or None once it has found none."""
    with created(client, pod):
        live = client.wait(pod, "to be looked at", lambda live: condition(live, "PodScheduled"))
    if "nodeName" not in live["spec"]:
        assert condition(live, "PodScheduled")["reason"] == "Unschedulable"
    return live["spec"].get("nodeName")


@contextmanager
def full(client, nodes):
    def filler(node):
        name, memory = node["metadata"]["name"], node["status"]["allocatable"]["memory"]
        container = {"name": "main", "image": "filler", "resources": {"requests": {"memory": memory}}}
        return ref("v1", "Pod", name, "default") | {"spec": {"nodeName": name, "containers": [container]}}

    with created(client, *map(filler, nodes)):
        yield


@contextmanager
def absent(client, nodes):
    for node in nodes:
        client.delete(node)
    try:
        yield
    finally:
        for node in nodes:
            client.create(node)


def test_workloads_are_placed_on_the_hardware_that_their_sources_imply(rendered):
    workloads = [obj for objects in rendered.values() for obj in of_kind(objects, "Job", "Deployment")]
    assert {(w["metadata"]["namespace"], component_of(w)): hardware_of(w) for w in workloads} == PLACEMENTS


def test_pods_run_on_nodes_of_their_hardware(cluster):
    client = cluster.client
    for workload in of_kind(cluster.objects, "Job", "Deployment"):
        if workload["kind"] == "Job":
            with created(client, renamed(workload, f"{component_of(workload)}-scheduled")) as [job]:
                running = running_pods(client, admit(client, job))
        else:
            running = running_pods(client, workload)
        used = {pod["spec"]["nodeName"] for pod in running}
        assert used <= names(cluster.nodes[hardware_of(workload)]), describe(workload)


@pytest.mark.parametrize("unusable", [full, absent])
def test_pods_wait_rather_than_take_other_hardware(cluster, unusable):
    workloads = of_kind(cluster.objects, "Job", "Deployment")
    for hardware, nodes in cluster.nodes.items():
        with unusable(cluster.client, nodes):
            for workload in workloads:
                if hardware_of(workload) == hardware:
                    assert verdict(cluster.client, pod_of(workload, "waiting")) is None, describe(workload)


def test_a_pod_without_its_placement_would_go_astray(cluster):
    pod = pod_of(of_kind(cluster.objects, "Job")[0], "unplaced")
    pod["spec"] = {
        key: value for key, value in pod["spec"].items() if key not in ("nodeSelector", "affinity")
    }
    assert verdict(cluster.client, pod) == "stray"


@pytest.mark.parametrize("excess", [{"cpu": "184001m"}, {"memory": f"{1840 * 1024 + 1}Mi"}])
def test_the_gate_and_the_scheduler_agree_on_the_largest_pod(onprem, tmp_path, excess):
    repository = EXAMPLE.copy(tmp_path)
    whole_node = {"cpu": 184, "memory": "1840Gi"}
    run = {"type": "training-job", "env": "prod", "image": "ghcr.io/acme/sft:v3", "gpus": 8, **whole_node}
    repository.write("tenants/recsys/fits.yaml", document("Component", "fits", run))
    repository.write("tenants/recsys/over.yaml", document("Component", "over", run | excess))
    refusals = [(finding["rule"], finding["file"]) for finding in repository.errors()]
    assert refusals == [("pod-too-large", "tenants/recsys/over.yaml")]

    repository.edit("platform/hardware.yaml", "h100", node={"gpus": 8, "cpu": 192, "memory": "2Ti"})
    objects = repository.render("prod")["onprem"]
    assert verdict(onprem.client, pod_of(job_of(objects, "fits"), "fits")) in names(onprem.nodes["h100"])
    assert verdict(onprem.client, pod_of(job_of(objects, "over"), "over")) is None


def test_the_gate_and_the_scheduler_agree_on_the_largest_gang(cluster_named, tmp_path):
    # Five pods of 3 GPUs are within the quota of 16, but each of the two nodes holds only two of them.
    client, repository = cluster_named("cloud").client, EXAMPLE.copy(tmp_path)
    for name, count in [("fits", 4), ("over", 5)]:
        run = EXAMPLE.specs("Component")["augment"] | {"gpus": 3 * count, "nodes": count}
        repository.write(f"tenants/vision/{name}.yaml", document("Component", name, run))
    refusals = [(finding["rule"], finding["file"]) for finding in repository.errors()]
    assert refusals == [("gang-too-large", "tenants/vision/over.yaml")]

    repository.edit("platform/clusters.yaml", "cloud", nodes={"h100-spot": 3})
    objects = repository.render("prod")["cloud"]
    with created(client, job_of(objects, "fits")) as [job]:
        assert len(running_pods(client, admit(client, job))) == 4
    with created(client, job_of(objects, "over")) as [job]:
        admit(client, job)

        def outcomes():
            return Counter(
                condition(pod, "PodScheduled").get("reason", pod["status"]["phase"])
                for pod in pods(client, job)
            )

        wait_for(
            "one pod to be left over", lambda: outcomes() == {"Running": 4, "Unschedulable": 1}, seen=outcomes
        )
