"""The admission policy that corrects real kubelets' reports, with the real Job controller."""

import pytest

from tests.containers.bench import new_repo, running
from tests.containers.endings import SAVES, evict, is_unharmed, start, started
from tests.testbed.client import condition, ref
from tests.testbed.control_plane import control_plane
from tests.testbed.upstream import crds

pytestmark = pytest.mark.slow
GPU = "nvidia.com/gpu"
WRITES = "head -c {}000000 /dev/zero > /tmp/data; sleep 600"
# The test bed's Kubernetes has mutating admission policies as a beta, with the fields that they keep in v1.
BETA = "admissionregistration.k8s.io/v1beta1"
BETA_FLAGS = ["--feature-gates=MutatingAdmissionPolicy=true", f"--runtime-config={BETA}=true"]


@pytest.fixture(scope="module")
def shared_bench(servers, tmp_path_factory):
    """Its nodes have 64 MiB of memory as their disk, and evict a pod when less than half of that is free."""
    folder = tmp_path_factory.mktemp("endings")
    kubelet = {"evictionHard": {"nodefs.available": "50%"}, "evictionPressureTransitionPeriod": "1s"}
    kubelet |= {"localStorageCapacityIsolation": True, "volumeStatsAggPeriod": "1s"}

    def start_plane(folder):
        return control_plane(folder, crds("kueue"), BETA_FLAGS)

    newer = new_repo(folder / "newer")
    newer.set("platform/lab.yaml", "main", kubernetes="1.36")
    policy, binding = newer.render().objects("/shared/retries")
    with running(new_repo(folder / "repo"), folder, start_plane, disk="64m", kubelet=kubelet) as bench:
        with bench.sandbox.network():
            for obj in (policy, binding):
                # The API server adds no default, so the object stays Synced.
                assert bench.client.apply(obj | {"apiVersion": BETA})["spec"] == obj["spec"]
        yield bench


def test_a_run_that_saves_and_exits_with_0_is_not_finished_by_a_drain(bench):
    job = start(bench, SAVES, retries=1)
    evict(bench, first := started(bench))
    bench.client.wait_gone(first)
    assert is_unharmed(bench, job)


def test_the_policy_leaves_a_crash_and_a_success_alone(bench):
    job = start(bench, "exit $SEED", type="sweep", grid={"SEED": [0, 1, 0]}, parallel=3)
    assert bench.ended("run") == "Failed"
    status = bench.client.get(job)["status"]
    assert (status["failedIndexes"], status["completedIndexes"]) == ("1", "0,2-4")


def test_a_pod_that_its_node_rejects_uses_no_retry(bench):
    """The node's GPUs fail just as the scheduler binds the pod."""
    client, nodes = bench.client, [ref("v1", "Node", name) for name in bench.nodes]

    def offer(count):
        for node in nodes:
            client.patch(node, {"status": {"capacity": {GPU: count}}}, subresource="status")
        for node in nodes:
            client.wait(
                node, f"to offer {count} GPUs", lambda live: live["status"]["allocatable"][GPU] == count
            )

    offer("0")
    try:
        job = start(bench, SAVES, retries=1)
        [pod] = bench.wait("a pod", lambda: bench.pods("run"))
        binding = ref("v1", "Binding", pod["metadata"]["name"]) | {
            "target": {"name": next(iter(bench.nodes))}
        }
        client.request("POST", f"{client.path(pod)}/binding", binding)
        rejected = client.wait(pod, "to fail", lambda live: live["status"]["phase"] == "Failed")
    finally:
        offer("4")
    assert rejected["status"]["reason"] == f"OutOf{GPU}"
    assert condition(rejected, "DisruptionTarget")["reason"] == "RejectedByKubelet"
    client.wait(pod, "to be recorded", lambda live: not live["metadata"].get("finalizers"))
    assert is_unharmed(bench, job)


def test_a_run_that_passes_its_share_of_the_disk_uses_a_retry_and_needs_no_policy(bench):
    node = {"gpus": 4, "cpu": 2, "memory": "8Gi", "resources": {"ephemeral-storage": "16Mi"}}
    bench.repo.set("platform/lab.yaml", "gpu", node=node)
    start(bench, WRITES.format(8))
    assert bench.ended("run") == "Failed"
    [pod] = bench.pods("run")
    assert (pod["status"]["reason"], condition(pod, "DisruptionTarget")) == ("Evicted", {})


def test_a_run_that_fills_its_nodes_disk_uses_a_retry(bench):
    start(bench, WRITES.format(50))
    assert bench.ended("run", 70) == "Failed"
    [pod] = bench.pods("run")
    assert pod["status"]["message"].startswith("The node was low on resource: ephemeral-storage")
