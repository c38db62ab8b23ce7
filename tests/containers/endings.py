"""Starting a run, by default without retries, and ending its pod."""

from tests.containers.bench import NAMESPACE, SMALL
from tests.testbed.client import holds, ref

SAVES = "trap 'echo saved; exit 0' TERM; echo started; sleep 600 & wait"


def start(bench, script, **spec):
    spec = {"type": "training-job", "env": "prod", "image": SMALL, "gpus": 1, "retries": 0, **spec}
    bench.repo.add("tenants/team/run.yaml", "Component", "run", spec | {"command": ["sh", "-c", script]})
    return bench.deploy().one("Job")


def started(bench, after=None):
    """The run's pod, once its script has set its trap. `after` is an earlier pod."""

    def found():
        pods = [pod for pod in bench.pods("run") if holds(pod, "Ready") and "started" in bench.logs(pod)]
        return next(
            (pod for pod in pods if not after or pod["metadata"]["uid"] != after["metadata"]["uid"]), None
        )

    return bench.wait("a pod to start", found)


def evict(bench, pod):
    eviction = ref("policy/v1", "Eviction", pod["metadata"]["name"], NAMESPACE)
    bench.client.request("POST", f"{bench.client.path(pod)}/eviction", eviction)


def is_unharmed(bench, job):
    """Whether no pod has counted as failed or as finished. The Job records a pod before it lets it go."""
    status = bench.client.get(job)["status"]
    return not any(status.get(field) for field in ("failed", "succeeded", "uncountedTerminatedPods"))
