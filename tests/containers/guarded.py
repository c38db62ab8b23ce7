"""Real nodes with the rendered guard running on them, a registry, and a tenant that has `submit`."""

import os
import select
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.containers.bench import HERE, NAMESPACE, SMALL, Bench, running
from tests.support.git import GitRepo
from tests.support.member import Member
from tests.support.repo import objects_in
from tests.testbed.admitting import admitting
from tests.testbed.control_plane import control_plane
from tests.testbed.guard import issue_certificate, wait_until_guarded
from tests.testbed.kueue import API, control_plane_with_kueue
from tests.testbed.nodes.cluster import volume_for
from tests.testbed.nodes.images import read_image
from tests.testbed.nodes.registry import ADDRESS, Registry, registry
from tests.testbed.upstream import crds

OPA = "ghcr.io/acme/opa:v1"
GUARD = "gpuplane-guard-prod"
UNTIL_DONE = "trap 'exit 143' TERM; until [ -e /tmp/done ]; do sleep 0.1; done"


def read_until(stream, text):
    """What a process writes, up to and with this text."""
    seen = b""
    while not seen.endswith(text.encode()):
        byte = select.select([stream], [], [], 180)[0] and os.read(stream.fileno(), 1)
        assert byte, f"{text!r} did not come after {seen!r}"
        seen += byte
    return seen.decode()


def grant_submit(repo, addons=()):
    """The guard tolerates no taint, so the nodes have none here."""
    repo.set("platform/lab.yaml", "gpu", taints=[], pricePerHour=3600)
    logs = "https://logs.example.com/?ns={namespace}&pod={run}&from={from}"
    repo.set("platform/lab.yaml", "main", addons=["cert-manager", *addons], guard={"image": OPA}, logs=logs)
    repo.set("tenants/team/tenant.yaml", "team", submit=["prod"], submitters=["airflow/worker"])
    repo.set("tenants/team/tenant.yaml", "team", namespaces={"prod": NAMESPACE})
    return repo


@dataclass(frozen=True)
class Guarded:
    bench: Bench
    repo: GitRepo
    registry: Registry
    other_kinds: tuple = ()
    """The API version and kind of what members submit under an add-on."""

    @property
    def client(self):
        return self.bench.client

    @contextmanager
    def for_test(self):
        """In the pods' network. What the test has submitted is removed afterwards."""
        with self.bench.sandbox.network():
            try:
                yield
            finally:
                for obj in self.submitted():
                    self.client.delete(obj)
                self.bench.clear()
                self.bench.wait(
                    "the Workloads to go", lambda: not self.client.list(API, "Workload", NAMESPACE)
                )

    def member(self, home, name="ada", group="team-members"):
        return Member.at(home, self.repo.remote, self.bench.plane, name, group)

    def kubectl_as(self, name, *arguments):
        return self.bench.kubectl(f"--as={name}", "--as-group=team-members", *arguments)

    def admin_types(self, *arguments):
        return self.repo.run(*arguments, "--env=prod", f"--kubeconfig={self.bench.plane.kubeconfig}")

    def submitted(self):
        """All that members have submitted, but for pods."""
        kinds = [
            *self.other_kinds,
            ("batch/v1", "Job"),
            ("v1", "Service"),
            ("networking.k8s.io/v1", "NetworkPolicy"),
            ("v1", "Secret"),
        ]
        return [
            obj
            for kind in kinds
            for obj in self.client.list(*kind, NAMESPACE, {"gpuplane.dev/submitted": "true"})
        ]

    def code(self):
        return [obj for obj in self.submitted() if obj["kind"] == "Secret"]

    def release(self):
        """Publishes the sources as they now are, and applies them."""
        self.repo.merge()
        self.repo.report("publish", "prod", "--push")
        self.repo.report("apply", "--env=prod", "--yes", f"--kubeconfig={self.bench.plane.kubeconfig}")

    def guard_objects(self):
        return objects_in(self.repo.files_at("env/prod")["clusters/main/shared/guard.yaml"])


@contextmanager
def guarded(repo, folder, addons=(), start_plane=None):
    """Use the result in `bench.sandbox.network()`. Kueue is real where KUEUE_BIN is set.

    More `addons` need a `start_plane` that installs their CRDs, and those of cert-manager.
    """

    def default_plane(folder):
        if os.environ.get("KUEUE_BIN"):
            return control_plane_with_kueue(folder, crds("cert-manager"))
        return control_plane(folder, [*crds("kueue"), *crds("cert-manager")])

    with (
        running(grant_submit(repo, addons), folder, start_plane or default_plane, registry=ADDRESS) as bench,
        ExitStack() as stack,
    ):
        with bench.sandbox.network():
            site = Guarded(bench, GitRepo.of(repo), stack.enter_context(registry()))
            site.registry.push(SMALL, read_image(HERE / "images/small.toml"))
            bench.load(OPA)
            site.release()
            issue_certificate(bench.client, site.guard_objects(), folder / "certificate")
            for claim in bench.client.list("v1", "PersistentVolumeClaim", NAMESPACE):
                bench.client.apply(volume_for(bench.sandbox, claim))
            if not bench.has_kueue:
                stack.enter_context(admitting(bench.client, NAMESPACE))
            wait_until_guarded(bench.client.acting_as("ada", "team-members"), NAMESPACE, SMALL)
        try:
            yield site
        finally:
            with bench.sandbox.network():
                stack.close()
