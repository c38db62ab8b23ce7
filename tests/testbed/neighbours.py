"""Tenants that share the nodes of a repository made by `init`, under the real Kueue and scheduler."""

import itertools
import shutil
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tests.support.repo import Repo, objects_in
from tests.testbed import inventory
from tests.testbed.client import ApiError, Client, condition, holds
from tests.testbed.kubelet import STUBBORN, end_pod
from tests.testbed.kueue import API
from tests.testbed.processes import wait_for
from tests.testbed.queues import workload_of
from tests.testbed.repository import Repository
from tests.testbed.workloads import component_of, pods

GPU = "nvidia.com/gpu"
HARDWARE, CLUSTERS = "platform/hardware.yaml", "platform/clusters.yaml"
LONGEST_GRACE = 15 * 60
"""A deleted pod runs on for `LINGER` seconds if its grace period is no longer than this, and otherwise for ever."""
LINGER = 0.5
PATIENCE = 30
"""For how many seconds a run must find no room before that counts as final."""
KILLED = 137
_NUMBERS = itertools.count()


def image(version=1):
    """Every pod ignores SIGTERM, and so uses all of its grace period."""
    return f"nvcr.io/nvidia{STUBBORN}v{version}"


def new_repository(folder, quotas, nodes=None, gpus=None, topology=True, **hardware):
    """Runs `init`, and adds tenants with these guarantees. With `nodes`, they are the only tenants."""
    repo = Repo(folder)
    assert repo.run("init").code == 0
    env = "prod"
    if nodes:
        # An environment of its own, because a control plane is shared with other repositories.
        env = f"e{next(_NUMBERS)}"
        for name in ("tenants", "environments"):
            shutil.rmtree(folder / name)
        repo.add(f"environments/{env}.yaml", "Environment", env, "clusters: [main]")
        repo.set(CLUSTERS, "main", nodes={"h100": nodes})
        size = {"gpus": gpus, "cpu": 12 * gpus, "memory": f"{120 * gpus}Gi"}
        repo.set(HARDWARE, "h100", node=size, nodeLabels={"example.com/pool": env}, **hardware)
    if not topology:
        repo.write(HARDWARE, repo.read(HARDWARE).replace("  topology: {}\n", ""))
    for name, quota in quotas.items():
        repo.tenant(name, f"traits: [burst]\nquota: {{{env}: {{h100: {quota}}}}}")
    assert repo.run("codeowners").code == 0
    return repo, env


@contextmanager
def neighbourhood(client, repo, env, with_kueue=True):
    """The repository's nodes and queues are in the cluster for the length of the block."""
    nodes = inventory.nodes(Repository(repo.root), "main")["h100"]
    place = Neighbourhood(client, repo, env, [node["metadata"]["name"] for node in nodes])
    for node in nodes[::2]:
        # The scheduler favours a node that has the image, and half of them do.
        node["status"]["images"] = [
            {"names": [image(version)], "sizeBytes": 10**10} for version in range(1, 9)
        ]
    for node in nodes:
        client.create(node)
    try:
        place.install(with_kueue)
        yield place
    finally:
        for tenant, name in list(place.live):
            place.remove(tenant, name)
        for pod in place.pods():
            client.delete(pod)
        place.wait("all pods to go", lambda: not place.pods(), patient=True)
        for node in nodes:
            client.delete(node)


@dataclass
class Neighbourhood:
    client: Client
    repo: Repo
    env: str
    nodes: list
    live: dict = field(default_factory=dict)
    """The Job or Deployment of each component in the cluster, by tenant and name."""
    _deleted_at: dict = field(default_factory=dict)

    def install(self, with_kueue):
        files = self.repo.render("--env", self.env).files
        paths = (
            path for path in files if path.endswith(".yaml") and ("/shared/" in path or "/tenancy/" in path)
        )
        objects = [obj for path in paths for obj in objects_in(files[path])]
        for obj in sorted(objects, key=lambda obj: obj["kind"] != "Namespace"):
            self.client.apply(obj)
        for obj in objects:
            if obj["kind"] == "LocalQueue" and with_kueue:
                self.client.wait(obj, "to be active", lambda live: holds(live, "Active"))
            elif obj["kind"] == "ResourceQuota":
                self.client.wait(obj, "to be counted", lambda live: live["status"].get("used"))

    def rendered(self, tenant, name, spec, version=1):
        """Writes a component, and returns its Job or Deployment, or None if the gate refuses it."""
        path = self.repo.component(tenant, name, f"{spec}\nenv: {self.env}\nimage: {image(version)}")
        rendered = self.repo.render("--env", self.env)
        if rendered.code:
            (self.repo.root / path).unlink()
            return None
        found = rendered.objects(f"/tenants/{tenant}/workloads/")
        [obj] = (obj for obj in found if obj["kind"] in ("Job", "Deployment") and component_of(obj) == name)
        return obj

    def submit(self, tenant, name, spec, version=1):
        """Also applies it."""
        if not (obj := self.rendered(tenant, name, spec, version)):
            return None
        self.live[tenant, name] = self.client.apply(obj, force=True)
        return self.live[tenant, name]

    def serve(self, tenant, name, replicas, gpus=1, version=1):
        """Deploys or changes a service, and waits until all its pods are of this version."""
        service = self.submit(
            tenant, name, f"type: inference-service\ngpus: {gpus}\nreplicas: {replicas}", version
        )
        assert service, f"the gate refuses {name}"
        self.settle(service)
        return service

    def scale(self, service, replicas):
        """Does what an autoscaler does."""
        self.settle(self.client.patch(service, {"spec": {"replicas": replicas}}, manager="autoscaler"))

    def settle(self, service):
        spec = self.client.get(service)["spec"]
        wanted = [(spec["template"]["spec"]["containers"][0]["image"], True)] * spec["replicas"]

        def states():
            return [(pod["spec"]["containers"][0]["image"], _runs(pod)) for pod in pods(self.client, service)]

        self.wait(f"{component_of(service)} to settle", lambda: states() == wanted)

    def remove(self, tenant, name):
        self.client.delete(self.live.pop((tenant, name)))
        (self.repo.root / f"tenants/{tenant}/{name}.yaml").unlink()

    def finish(self, tenant, name):
        self.end(self.live[tenant, name])
        self.remove(tenant, name)

    def end(self, job):
        """Lets a run's pods succeed, and deletes it."""
        for pod in filter(_runs, pods(self.client, job)):
            end_pod(self.client, pod, 0)
        self.client.delete(job)
        self.wait("a run to go", lambda: not pods(self.client, job) and not workload_of(self.client, job))

    def starts(self, job):
        """Whether all of a Job's pods come to run, once Kueue has done all that it will and deleted pods have ended."""
        wanted, stuck = job["spec"]["parallelism"], []

        def verdict():
            own = pods(self.client, job)
            if sum(map(_runs, own)) == wanted:
                return "runs"
            said = condition(workload_of(self.client, job), "QuotaReserved")
            waits = said.get("status") == "False" and "preemption" not in said["message"]
            waits |= any(condition(pod, "PodScheduled").get("reason") == "Unschedulable" for pod in own)
            # Kueue and the scheduler try again some seconds after a pod has gone.
            stuck[:] = [*stuck, time.monotonic()] if waits and not self._ending() else []
            return stuck and stuck[-1] - stuck[0] > PATIENCE and "waits"

        return self.wait(f"a verdict on {component_of(job)}", verdict) == "runs"

    def pods(self):
        return self.client.list("v1", "Pod", labels={"cost/environment": self.env})

    def used(self):
        """The GPUs that pods hold on each node."""
        held = Counter(dict.fromkeys(self.nodes, 0))
        for pod in self.pods():
            if "nodeName" in pod["spec"] and pod["status"]["phase"] in ("Pending", "Running"):
                held[pod["spec"]["nodeName"]] += int(pod["spec"]["containers"][0]["resources"]["limits"][GPU])
        return list(held.values())

    def wait(self, what, reached, patient=False):
        """Waits while grace periods pass. With `patient`, even the longest do."""

        def check():
            for pod in self._ending(patient):
                since = self._deleted_at.setdefault(pod["metadata"]["uid"], time.monotonic())
                if patient or time.monotonic() - since > LINGER:
                    with suppress(ApiError):  # it has changed, and the next round sees it again
                        end_pod(self.client, pod, KILLED)
            return reached()

        def seen():
            messages = [
                condition(work, "QuotaReserved").get("message") for work in self.client.list(API, "Workload")
            ]
            return f"GPUs held on each node: {self.used()}; Kueue says: {set(messages)}"

        return wait_for(what, check, seen=seen, timeout=180)

    def _ending(self, patient=False):
        return [
            pod
            for pod in self.pods()
            if "deletionTimestamp" in pod["metadata"] and pod["status"]["phase"] in ("Pending", "Running")
            if patient or pod["metadata"]["deletionGracePeriodSeconds"] <= LONGEST_GRACE
        ]


def _runs(pod):
    return pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
