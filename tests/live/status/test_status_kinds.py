"""`status` of the kinds whose operators do not run here, so that the tests make their pods."""

from copy import deepcopy

import pytest

from gpuplane.load.folder import FolderTree
from gpuplane.model.pods import pod_templates
from gpuplane.pipeline.sources import read_sources
from tests.live.status_sources import OTHER_KINDS
from tests.testbed.client import holds, ref
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue_records import admission, mark, short_of_quota
from tests.testbed.workloads import of_kind, running_pods

RUNS = ["gang", "horovod", "pytorch", "trainer", "tune"]


@pytest.fixture(scope="module")
def live(scene):
    scene.kueue.reserve("kinds", 64)
    # Or it would start a run of its own, if the tests ran at its hour.
    of_kind(scene.objects_of("nightly-eval"), "CronJob")[0]["spec"]["suspend"] = True
    return {name: scene.sync(name) for name in OTHER_KINDS}


@pytest.fixture(scope="module")
def catalogue(scene):
    return read_sources(FolderTree(scene.repo.root)).catalogue


def look(scene, names, *fields):
    own = scene.status("kinds", member=["kinds"])["kinds"]["components"]
    return {tuple(own[name][field] for field in fields) for name in names}


def add_pod(scene, catalogue, component, index=0):
    """With the labels of the first pod template that is rendered for the component."""
    kinds = ((obj, kind) for obj in scene.objects_of(component) if (kind := catalogue.kind_of(obj)))
    template = next(template for obj, kind in kinds for template, _, _ in pod_templates(obj, kind))
    pod = ref("v1", "Pod", f"{component}-{index}", "kinds-prod")
    pod["metadata"]["labels"] = template["metadata"]["labels"]
    security = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {
        "containers": [{"name": "main", "image": "any"}],
        "nodeName": "h100-0",
        "securityContext": security,
    }
    return scene.client.wait(
        scene.client.create(pod | {"spec": spec}), "to run", lambda now: holds(now, "Ready")
    )


def test_every_kind_of_run_is_followed_to_its_end(scene, live, catalogue):
    kinds = {kind.kind for kind in catalogue.kinds.values() if kind.is_run}
    assert {live[name]["kind"] for name in RUNS} == kinds - {"Job"}
    for name in RUNS:
        scene.kueue.write(live[name], short_of_quota(), gpus=16)
    assert look(scene, RUNS, "phase", "reason", "gpus", "wanted") == {("queued", "quota-in-use", 0, 16)}
    for name in RUNS:
        scene.kueue.admit(live[name], gpus=16)
    assert look(scene, RUNS, "phase", "gpus") == {("starting", 16)}
    pods = [add_pod(scene, catalogue, name) for name in RUNS]
    assert look(scene, RUNS, "phase") == {("running",)}
    for pod in pods:
        end_pod(scene.client, pod, 7)
    assert look(scene, RUNS, "phase", "reason", "message") == {
        ("starting", "retrying", "it exited with code 7, and is tried again")
    }
    for verdict in ("Succeeded", "Failed"):
        for name in RUNS:
            scene.kueue.write(live[name], *admission(), mark("Finished", True, verdict), gpus=16)
        assert look(scene, RUNS, "phase", "gpus") == {(verdict.lower(), 0)}


def test_tries_are_read_from_each_operators_own_count(scene, live):
    counts = {
        "gang": {"restartsCountTowardsMax": 1},
        "horovod": {"replicaStatuses": {"Launcher": {"failed": 1}}},
        "tune": {"failed": 1},
    }
    for name, status in counts.items():
        scene.client.patch(live[name], {"status": status}, subresource="status")
    own = scene.status("kinds", member=["kinds"])["kinds"]["components"]
    failed = {name: own[name]["tries"] and own[name]["tries"]["failed"] for name in RUNS}
    assert failed == {"gang": 1, "horovod": 1, "tune": 1, "pytorch": None, "trainer": None}


def test_a_replica_of_several_pods_runs_when_all_are_ready(scene, live, catalogue):
    group = deepcopy(live["llama"])
    group["spec"]["parallelism"] = 2
    scene.kueue.write(group, *admission(), gpus=8)
    scene.kueue.write(add_pod(scene, catalogue, "classifier"), *admission())
    add_pod(scene, catalogue, "llama")
    assert look(scene, ["llama"], "phase", "gpus") == {("starting", 16)}
    add_pod(scene, catalogue, "llama", 1)
    assert look(scene, ["llama", "classifier"], "phase", "message") == {("running", "1 of 1 replicas ready")}


def test_a_schedule_is_idle_between_its_runs(scene, live):
    client, schedule = scene.client, live["nightly-eval"]
    assert look(scene, ["nightly-eval", "datasets"], "phase", "reason") == {
        ("idle", "scheduled"),
        ("starting", "volume"),
    }
    template = schedule["spec"]["jobTemplate"]
    job = ref("batch/v1", "Job", "nightly-eval-1", "kinds-prod") | {"spec": template["spec"]}
    owner = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "name": "nightly-eval",
        "uid": schedule["metadata"]["uid"],
    }
    job["metadata"] |= {"labels": template["metadata"]["labels"], "ownerReferences": [owner]}
    scene.kueue.admit(job := client.create(job))
    [pod] = running_pods(client, job)
    assert look(scene, ["nightly-eval"], "phase", "gpus") == {("running", 2)}
    end_pod(client, pod, 0)
    client.wait(job, "to end", lambda now: holds(now, "Complete"))
    assert look(scene, ["nightly-eval"], "message") == {
        ("it waits for its schedule; its last run succeeded",)
    }
