"""Under the real Job controller, only a run's own failures use up its retries."""

import pytest

from tests.testbed.client import holds, ref
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue import admit, preempt
from tests.testbed.workloads import created, job_of, renamed, running_pods, wait_without_pods


@pytest.fixture(params=["sft-run", "pretrain"], ids=["one node", "three nodes"])
def job(request, onprem):
    run = renamed(job_of(onprem.objects, request.param), f"{request.param}-retried")
    with created(onprem.client, run):
        yield admit(onprem.client, run)


def retries_used(client, job):
    """Exact once the pods in question are gone: the controller records a pod before it lets it go."""
    status = client.get(job)["status"]
    return status.get("failed", 0) + len(status.get("uncountedTerminatedPods", {}).get("failed", []))


def test_preemption_uses_no_retry(onprem, job):
    client = onprem.client
    for _ in range(2):
        running_pods(client, job)
        preempt(client, job)
        wait_without_pods(client, job)
        admit(client, job)
    running_pods(client, job)
    assert retries_used(client, job) == 0


def test_eviction_uses_no_retry(onprem, job):
    client = onprem.client
    pod = running_pods(client, job)[0]
    eviction = ref("policy/v1", "Eviction", pod["metadata"]["name"], pod["metadata"]["namespace"])
    client.request("POST", f"{client.path(pod)}/eviction", eviction)
    client.wait_gone(pod)
    assert retries_used(client, job) == 0
    assert not holds(client.get(job), "FailureTarget")


def test_a_crash_uses_one_retry(onprem, job):
    client = onprem.client
    pod = running_pods(client, job)[0]
    end_pod(client, pod, exit_code=1)
    client.wait(pod, "to be recorded", lambda live: not live["metadata"].get("finalizers"))
    assert retries_used(client, job) == 1
