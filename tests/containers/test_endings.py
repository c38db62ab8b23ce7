"""Which endings use a retry on every version of Kubernetes, as real kubelets report them."""

import pytest

from tests.containers.endings import SAVES, evict, is_unharmed, start, started
from tests.testbed.kueue import admit, preempt

pytestmark = pytest.mark.slow


def test_a_trial_that_saves_and_exits_with_0_is_not_finished_by_a_drain(bench):
    job = start(bench, SAVES, type="sweep", grid={"SEED": [1]}, retries=1)
    evict(bench, first := started(bench))
    started(bench, after=first)
    assert is_unharmed(bench, job)


def test_nor_is_any_run_by_a_preemption(bench):
    job = start(bench, SAVES)
    first = started(bench)
    preempt(bench.client, job)
    bench.client.wait_gone(first)
    admit(bench.client, job)
    started(bench, after=first)
    assert is_unharmed(bench, job)


def test_a_preempted_pod_that_exits_with_an_error_does_not_fail_a_run_without_retries(bench):
    """The Job may or may not see such a pod before it goes. A finalizer keeps this one."""
    job = start(bench, SAVES.replace("exit 0", "exit 143"))
    first = started(bench)
    kept = [*first["metadata"]["finalizers"], "example.com/kept"]
    bench.client.patch(first, {"metadata": {"finalizers": kept}})
    try:
        preempt(bench.client, job)
        bench.client.wait(first, "to fail", lambda live: live["status"]["phase"] == "Failed")
        admit(bench.client, job)
        started(bench, after=first)
    finally:
        bench.client.patch(first, {"metadata": {"finalizers": None}})
    assert is_unharmed(bench, job)


def test_pods_without_a_trial_do_not_run_its_init_containers(bench):
    fetch = {"name": "fetch", "command": ["sh", "-c", "echo shard $TRIAL; [ $TRIAL = 1 -o $TRIAL = 2 ]"]}
    start(bench, "true", type="sweep", grid={"SHARD": [0, 1, 2]}, trials=["1-2"], parallel=3, init=[fetch])
    assert bench.ended("run") == "Complete"
    fetched = ["shard" in bench.logs(pod, "fetch") for pod in bench.pods("run")]
    assert fetched == [False, True, True, False]
