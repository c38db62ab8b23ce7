"""A bench with the real Kueue, as it is configured for it, and with the operators of the launchers."""

from contextlib import contextmanager

import yaml

from tests.containers.bench import NAMESPACE, SMALL, new_repo, running
from tests.testbed.client import holds
from tests.testbed.kueue import API, control_plane_with_kueue
from tests.testbed.launchers import VARIABLES, launcher_crds, launcher_operators, require

LAUNCHERS = {
    # its API version, its kind, and the add-ons that run it
    "job": ("batch/v1", "Job", ()),
    "jobset": ("jobset.x-k8s.io/v1alpha2", "JobSet", ("jobset",)),
    "trainjob": ("trainer.kubeflow.org/v1alpha1", "TrainJob", ("jobset", "kubeflow-trainer")),
    "pytorchjob": ("kubeflow.org/v1", "PyTorchJob", ("training-operator",)),
    "mpijob": ("kubeflow.org/v2beta1", "MPIJob", ("mpi-operator",)),
}


def saving(**parameters):
    """The trait checkpoint, on the bench's volume."""
    return [{"checkpoint": {"volume": "saved", **parameters}}]


@contextmanager
def training_bench(folder):
    repo = new_repo(folder / "repo")
    repo.set("platform/lab.yaml", "main", addons=list(VARIABLES))
    volume = {"type": "volume", "env": "prod", "size": "1Gi", "storageClass": "shared"}
    repo.add("tenants/team/saved.yaml", "Component", "saved", volume)
    [text] = repo.render().one("ConfigMap", name="kueue-manager-config")["data"].values()
    settings = yaml.safe_load(text)
    kinds = yaml.safe_load(repo.read("components/kinds.yaml"))
    queued = [kind for kind in kinds if kind.get("addon") in VARIABLES and "integration" in kind]

    @contextmanager
    def start_plane(place):
        with (
            control_plane_with_kueue(place, launcher_crds(), queued, settings) as plane,
            launcher_operators(plane),
        ):
            yield plane

    with running(repo, folder, start_plane) as bench:
        yield bench


class Training:
    """A training-job on both nodes."""

    patience = 240

    def __init__(self, bench, launcher, name="train", **spec):
        self.bench, self.name = bench, name
        self._api_version, self._kind, addons = LAUNCHERS[launcher]
        require(*addons)
        own = {"type": "training-job", "env": "prod", "gpus": 8, "launcher": launcher, "image": SMALL}
        bench.repo.add(f"tenants/team/{name}.yaml", "Component", name, own | spec)
        bench.deploy()

    def live(self):
        [found] = self.bench.client.list(
            self._api_version, self._kind, NAMESPACE, {"cost/component": self.name}
        )
        return found

    def workload(self):
        def found():
            own = {"kueue.x-k8s.io/job-uid": self.live()["metadata"]["uid"]}
            return self.bench.client.list(API, "Workload", NAMESPACE, own)

        return self.bench.wait(f"Kueue to queue {self.name}", found)[0]

    def outcome(self):
        """`succeeded` or `failed`, once it is either."""
        names = dict.fromkeys(("Complete", "Completed", "Succeeded"), "succeeded") | {"Failed": "failed"}

        def reached():
            live = self.live()
            return next((names[end] for end in names if holds(live, end)), None)

        return self.bench.wait(f"{self.name} to end", reached, timeout=self.patience)

    def output(self):
        """What the main containers of its present pods have printed."""
        selector = f"--selector=cost/component={self.name}"
        return self.bench.kubectl("logs", selector, "--tail=-1", "--ignore-errors", check=False)

    def prints(self, text, times=1):
        def reached():
            assert not holds(self.live(), "Failed"), self.bench.report()
            return self.output().count(text) >= times

        self.bench.wait(f"{self.name} to print {text}", reached, timeout=self.patience)

    def preempt(self):
        """Starts work of a higher priority that needs all GPUs, and waits until that has run."""
        urgent = Training(self.bench, "job", "urgent", priority="high", command=["true"])
        assert urgent.outcome() == "succeeded"

    def evict(self, pod):
        """Ends a pod as a drain does."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod["metadata"]["name"]},
        }
        self.bench.client.request("POST", f"{self.bench.client.path(pod)}/eviction", eviction)
