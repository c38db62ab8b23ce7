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


@pytest.fixture(params=["gpus: 1", "gpus: 2\nnodes: 2"], ids=["one pod", "a gang"])
def without_retries(request, onprem, repo):
    repo.component("nlp", "once", f"{request.param}\nhardware: h100\nretries: 0")
    run = repo.render().one("Job", "/once-")
    with created(onprem.client, run):
        yield admit(onprem.client, run)


def test_a_run_without_retries_ends_at_its_first_crash(onprem, without_retries):
    end_pod(onprem.client, running_pods(onprem.client, without_retries)[0], exit_code=1)
    onprem.client.wait(without_retries, "to fail", lambda live: holds(live, "Failed"))


def test_a_run_without_retries_cannot_fill_disks_for_ever(onprem, without_retries):
    """The report is a kubelet's, but dated long ago, so that the Job does not wait before the next pod."""
    client = onprem.client
    ended = {"terminated": {"exitCode": 137, "finishedAt": "2020-01-01T00:00:00Z"}}
    for _ in range(21):
        assert not holds(client.get(without_retries), "FailureTarget")
        pod = min(running_pods(client, without_retries), key=lambda pod: pod["metadata"]["name"])
        status = {
            "phase": "Failed",
            "reason": "Evicted",
            "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}],
            "containerStatuses": [pod["status"]["containerStatuses"][0] | {"ready": False, "state": ended}],
        }
        client.patch(pod, {"status": status}, subresource="status")
    client.wait(without_retries, "to fail", lambda live: holds(live, "Failed"))
