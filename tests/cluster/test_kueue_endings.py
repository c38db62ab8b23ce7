"""Under the real Kueue and its rendered settings, the platform's endings cost nothing, and healthy work goes on."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.support.repo import Repo
from tests.testbed import inventory
from tests.testbed.client import condition, holds, ref, statuses
from tests.testbed.fleets import Fleet, training_job
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue import control_plane_with_kueue, rendered_settings
from tests.testbed.processes import wait_for
from tests.testbed.queues import installed, submitted, wait_for_workload, workload_of
from tests.testbed.repository import Repository
from tests.testbed.workloads import created, job_of, pods

INDEX = "batch.kubernetes.io/job-completion-index"
UNSCHEDULABLE = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def sweep(trials, parallel):
    grid = {"SEED": list(range(trials))}
    return {
        "type": "sweep",
        "gpus": 1,
        "command": ["train"],
        "grid": grid,
        "parallel": parallel,
        "retries": 0,
    }


def fleet(env, spec, **cluster):
    """Three nodes with a topology, as `init` makes them, and one run."""
    hardware = {
        "resource": "nvidia.com/gpu",
        "node": {"gpus": 4, "cpu": 48, "memory": "192Gi"},
        "nodeLabels": {"example.com/pool": env},
        "topology": {},
    }
    components = {("team", "run"): spec}
    return Fleet(
        env, {env: hardware}, {"team": {env: 8}}, components=components, nodes={env: 3}, cluster=cluster
    )


@contextmanager
def started(client, platform, folder):
    job = job_of(installed(client, platform, folder), "run")
    nodes = inventory.watched_nodes(Repository(folder), "main")
    with created(client, *nodes), submitted(client, job) as live:
        yield live


@pytest.fixture
def start(kueue, tmp_path):
    with ExitStack() as stack:
        yield lambda env, spec: stack.enter_context(started(kueue, fleet(env, spec), tmp_path))


def pod_at(client, job, index, state=lambda pod: pod["status"]["phase"] == "Running"):
    def found():
        own = (
            pod for pod in pods(client, job) if pod["metadata"]["annotations"].get(INDEX, "0") == str(index)
        )
        return next((pod for pod in own if state(pod) and "deletionTimestamp" not in pod["metadata"]), None)

    def seen():
        return statuses([client.get(job), workload_of(client, job), *pods(client, job)])

    return wait_for(f"a pod with index {index}", found, seen=seen, timeout=180)


def finish(client, job, *indexes):
    for index in indexes:
        end_pod(client, pod_at(client, job, index), 0)


def spare_indexes(job):
    count = int(job["metadata"].get("annotations", {}).get("gpuplane.dev/spare-indexes", 0))
    return range(job["spec"]["completions"] - count, job["spec"]["completions"])


def outcome(client, job):
    status = client.wait(job, "to end", lambda live: holds(live, "Complete") or holds(live, "Failed"))[
        "status"
    ]
    return status.get("failed", 0), status.get("failedIndexes", "")


def cordon(client, pod):
    """Does what kubectl does, and what the node controller then adds."""
    node = ref("v1", "Node", pod["spec"]["nodeName"])
    client.patch(node, {"spec": {"unschedulable": True, "taints": [UNSCHEDULABLE]}})


def drain(client, job, pod):
    cordon(client, pod)
    for other in pods(client, job):
        if other["spec"].get("nodeName") == pod["spec"]["nodeName"]:
            eviction = ref("policy/v1", "Eviction", other["metadata"]["name"], other["metadata"]["namespace"])
            client.request("POST", f"{client.path(other)}/eviction", eviction)


def is_ready(client, job):
    """Kueue evicts a workload as not ready only while this condition is false."""
    return wait_for_workload(client, job, "to be ready", lambda live: holds(live, "PodsReady"))


def test_a_cordon_fails_no_trial(kueue, start):
    job = start("cordon", sweep(4, parallel=2))
    first, second = pod_at(kueue, job, 0), pod_at(kueue, job, 1)
    assert first["spec"]["nodeName"] == second["spec"]["nodeName"]
    cordon(kueue, first)
    finish(kueue, job, 0)
    # The sweep keeps the node while a trial runs there, so Kueue pins the next pod to it, and then fails that pod.
    pod_at(kueue, job, 2, lambda pod: holds(pod, "TerminatedByKueue"))
    finish(kueue, job, 1)
    assert pod_at(kueue, job, 2)["spec"]["nodeName"] != first["spec"]["nodeName"]
    finish(kueue, job, 2, 3, *spare_indexes(job))
    assert outcome(kueue, job) == (0, "")


@pytest.mark.parametrize(
    ("env", "spec"),
    [
        ("drain-sweep", sweep(2, parallel=2)),
        ("drain-one", training_job("drain-one", gpus=1, retries=0)),
        ("drain-gang", training_job("drain-gang", gpus=8, retries=0)),
    ],
    ids=["sweep", "one pod", "gang"],
)
def test_a_drain_moves_a_run_that_has_no_retries(kueue, start, env, spec):
    job = start(env, spec)
    drained, *_ = (pod_at(kueue, job, index) for index in range(job["spec"]["parallelism"]))
    drain(kueue, job, drained)
    assert pod_at(kueue, job, 0)["spec"]["nodeName"] != drained["spec"]["nodeName"]
    finish(kueue, job, *range(job["spec"]["completions"]))
    assert outcome(kueue, job)[1] == ""
    assert holds(kueue.get(job), "Complete")


def test_a_sweep_stays_ready_down_to_its_last_trial_however_many_failed(kueue, start):
    job = start("failed", sweep(3, parallel=3))
    healthy = pod_at(kueue, job, 2)
    for index in (0, 1):
        end_pod(kueue, pod_at(kueue, job, index), 1)
    kueue.wait(job, "to have two failed trials", lambda live: live["status"].get("failedIndexes") == "0,1")
    finish(kueue, job, *spare_indexes(job))
    kueue.wait(job, "to have one pod left", lambda live: live["status"].get("active") == 1)
    wait_for_workload(kueue, job, "to give back quota", lambda live: live["status"].get("reclaimablePods"))
    is_ready(kueue, job)
    assert pod_at(kueue, job, 2)["metadata"]["uid"] == healthy["metadata"]["uid"]

    # After an eviction it has to become ready anew, which no recoveryTimeout would help with.
    kueue.patch(workload_of(kueue, job), {"spec": {"active": False}})
    kueue.wait_gone(healthy)
    wait_for_workload(kueue, job, "to be evicted", lambda live: not holds(live, "PodsReady"))
    kueue.patch(workload_of(kueue, job), {"spec": {"active": True}})
    pod_at(kueue, job, 2)
    is_ready(kueue, job)
    finish(kueue, job, 2)
    assert outcome(kueue, job) == (2, "0,1")


def test_a_gang_stays_ready_when_a_rank_has_finished(kueue, start):
    job = start("ranks", training_job("ranks", gpus=8))
    pod_at(kueue, job, 0)
    finish(kueue, job, 1)
    wait_for_workload(kueue, job, "to give back quota", lambda live: live["status"].get("reclaimablePods"))
    is_ready(kueue, job)


def test_kueue_gives_up_on_pods_that_never_start(servers, tmp_path):
    platform = fleet("never", training_job("never", gpus=1), kueue={"podsReadyTimeout": "2s"})
    # Without a topology, Kueue admits work for which there is no node.
    del platform.hardware["never"]["topology"]
    settings = rendered_settings(Repo(platform.write(tmp_path / "settings").root))
    limit = settings["waitForPodsReady"]["requeuingStrategy"]["backoffLimitCount"]
    with (
        control_plane_with_kueue(tmp_path / "plane", settings=settings) as plane,
        started(plane.client, platform, tmp_path / "repo") as job,
    ):
        client = plane.client
        workload = wait_for_workload(
            client, job, "to be requeued", lambda live: "requeueState" in live.get("status", {})
        )
        assert workload["spec"]["active"]
        # This skips the days between the first try and the last.
        last = {"count": limit, "requeueAt": None}
        client.patch(workload, {"status": {"requeueState": last}}, subresource="status")
        reason = "DeactivatedDueToRequeuingLimitExceeded"
        wait_for_workload(
            client, job, "to be given up", lambda live: condition(live, "Evicted")["reason"] == reason
        )
        client.wait(job, "to be suspended", lambda live: live["spec"]["suspend"])
