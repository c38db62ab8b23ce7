"""A repository, and a cluster with real nodes on which its objects run as they are rendered."""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpuplane.engines.programs import engine
from tests.support.repo import Repo
from tests.testbed import inventory
from tests.testbed.client import holds, ref, statuses
from tests.testbed.control_plane import ControlPlane, control_plane, install_servers
from tests.testbed.kueue import admit
from tests.testbed.nodes.cluster import PROGRAMS, real_nodes, volume_for
from tests.testbed.nodes.images import read_image
from tests.testbed.nodes.sandbox import Sandbox, sandbox
from tests.testbed.processes import wait_for
from tests.testbed.programs import program
from tests.testbed.repository import Repository
from tests.testbed.upstream import crds

HERE = Path(__file__).parent
NAMESPACE = "team-prod"
SMALL = "ghcr.io/acme/small:v1"


def new_repo(root):
    """Two nodes of the hardware `gpu`, with 4 GPUs each, which are all for the tenant `team` in `prod`."""
    return Repo.example(root, HERE / "sources")


def without_kueue(folder):
    return control_plane(folder, crds("kueue"))


@dataclass(frozen=True)
class Bench:
    repo: Repo
    plane: ControlPlane
    sandbox: Sandbox
    nodes: dict
    has_kueue: bool
    applied: list = field(default_factory=list)

    @property
    def client(self):
        return self.plane.client

    @contextmanager
    def for_test(self, root):
        """This bench with a copy of its repository, in the pods' network. The test's work is removed afterwards."""
        own = replace(self, repo=Repo(Repository(self.repo.root).copy(root).root), applied=[])
        with self.sandbox.network():
            try:
                yield own
            finally:
                own.clear()

    def deploy(self):
        """Renders the repository and applies it. Without Kueue, it also resumes the Jobs. Returns what it rendered."""
        result = self.repo.render()
        shared, tenancy = result.objects("/shared/"), result.objects("/tenancy/")
        for obj in sorted([*shared, *tenancy], key=lambda obj: obj["kind"] != "Namespace"):
            self.client.apply(obj, force=True)
            if obj["kind"] == "ResourceQuota":
                self.client.wait(obj, "to be counted", lambda live: live["status"].get("used"))
        for obj in result.objects("/workloads/"):
            self.apply(obj)
        return result

    def apply(self, obj):
        """Applies an object, with the images that it names. A claim gets a volume."""
        self.load(*re.findall(r"ghcr\.io/acme/[a-z0-9.-]+:v[0-9]+", str(obj)))
        if obj in self.applied:
            return
        self.applied.append(obj)
        live = self.client.apply(obj, force=True)
        if obj["kind"] == "PersistentVolumeClaim" and not live["spec"].get("volumeName"):
            self.client.apply(volume_for(self.sandbox, live))
        if obj["kind"] == "Job" and not self.has_kueue:
            admit(self.client, obj)

    def load(self, *images):
        """Gives every node those of the images that have a file in images/. All tags of one are the same."""
        for image in images:
            file = HERE / "images" / f"{image.rpartition('/')[2].partition(':')[0]}.toml"
            for node in self.nodes.values() if file.exists() else ():
                node.load(image, read_image(file))

    def pods(self, component=None):
        labels = {"cost/component": component} if component else None
        return sorted(
            self.client.list("v1", "Pod", NAMESPACE, labels), key=lambda pod: pod["metadata"]["name"]
        )

    def wait(self, what, condition, timeout=180):
        """Like `wait_for`, and shows the pods, their logs and the warnings if it fails."""
        return wait_for(what, condition, seen=self.report, timeout=timeout)

    def ready(self, component, count=1, timeout=180):
        """A component's ready pods, once it has that many."""

        def found():
            staying = [pod for pod in self.pods(component) if "deletionTimestamp" not in pod["metadata"]]
            pods = [pod for pod in staying if holds(pod, "Ready")]
            return len(pods) >= count and pods

        return self.wait(f"{count} ready pods of {component}", found, timeout)

    def ended(self, component, timeout=180):
        """`Complete` or `Failed`, once a component's Job is either."""

        def outcome():
            jobs = self.client.list("batch/v1", "Job", NAMESPACE, {"cost/component": component})
            return next((end for end in ("Complete", "Failed") if jobs and holds(jobs[0], end)), None)

        return self.wait(f"{component} to end", outcome, timeout)

    def logs(self, pod, container="main"):
        return self.client.request("GET", f"{self.client.path(pod)}/log", container=container).data.decode()

    def exec(self, pod, *command, container="main"):
        return self.kubectl("exec", pod["metadata"]["name"], f"--container={container}", "--", *command)

    def kubectl(self, *arguments, check=True):
        command = [program("kubectl"), f"--kubeconfig={self.plane.kubeconfig}", f"--namespace={NAMESPACE}"]
        env = {"HOME": str(self.plane.folder), "PATH": os.environ["PATH"]}
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, env=env, timeout=300)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done.stdout

    def report(self):
        logs = (
            "logs",
            "--selector=cost/component",
            "--all-containers",
            "--prefix",
            "--tail=30",
            "--ignore-errors",
        )
        warnings = ("get", "events", "--field-selector=type=Warning")
        return statuses(self.pods()) + self.kubectl(*warnings) + self.kubectl(*logs, check=False)

    def clear(self):
        """Deletes what was applied, and waits until its pods have gone."""
        for obj in reversed(self.applied):
            self.client.delete(obj)

        def is_empty():
            for pod in (pods := self.pods()):
                self.client.delete(pod, gracePeriodSeconds=1)
            return not pods

        self.wait("the test's pods to go", is_empty)
        for obj in self.applied:
            self.client.wait_gone(obj)
        self.applied.clear()


@contextmanager
def running(repo, folder, start_plane=without_kueue, **options):
    """A bench with the nodes that the repository declares. `options` go to each node.

    Its servers are in a private network. Code reaches them inside `for_test`, or `sandbox.network()`.
    """
    install_servers()
    for name in (*PROGRAMS, "kubectl"):
        program(name)
    for name in ("cue", "opa"):
        engine(name)
    declared = [node for nodes in inventory.nodes(Repository(repo.root), "main").values() for node in nodes]
    with sandbox(folder / "sandbox.log") as box, ExitStack() as stack:
        with box.network():
            plane = stack.enter_context(start_plane(folder / "plane"))
            nodes = stack.enter_context(real_nodes(box, plane, declared, **options))
            plane.client.apply(ref("v1", "Namespace", NAMESPACE))
        try:
            yield Bench(repo, plane, box, nodes, has_kueue=(plane.folder / "kueue.log").exists())
        finally:
            with box.network():
                stack.close()
