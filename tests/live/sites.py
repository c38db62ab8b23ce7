"""A small platform with an environment of its own in a shared control plane."""

import itertools
import json
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from gpuplane.cluster.transport import Transport
from tests.support.git import GitRepo
from tests.support.repo import Repo, objects_in
from tests.testbed.client import ref
from tests.testbed.control_plane import ControlPlane

RBAC = "rbac.authorization.k8s.io/v1"
COMPONENTS = {
    "train": "gpus: 8",
    "chat": "type: inference-service\ngpus: 1\nport: 8000\nreplicas: 1",
    "scaled": "type: inference-service\ngpus: 1\nport: 8000\nreplicas: {min: 1, max: 4}",
    "nightly": 'type: scheduled-job\ngpus: 1\nschedule: "0 3 * * *"',
    "data": "type: volume\nsize: 10Gi\nstorageClass: shared",
}
_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Site:
    plane: ControlPlane
    repo: Repo
    env: str

    @classmethod
    def plain(cls, plane, folder):
        """Its one tenant is `team`, with the components above."""
        site = cls(plane, Repo.lab(folder / "repo"), f"e{next(_NUMBERS)}")
        [path] = site.repo.root.glob("environments/*.yaml")
        site.repo.edit(path.relative_to(site.repo.root), "name: prod", f"name: {site.env}")
        site.repo.edit("tenants/team/tenant.yaml", "prod:", f"{site.env}:")
        # The add-ons' settings exist once in a cluster, and these platforms know nothing of each other.
        [clusters] = (p for p in site.repo.root.glob("platform/*.yaml") if "kind: Cluster" in p.read_text())
        site.repo.set(clusters.relative_to(site.repo.root), "main", addons=[])
        for name, spec in COMPONENTS.items():
            site.component(name, spec)
        return site

    @classmethod
    def published(cls, plane, folder):
        return cls.plain(plane, folder).under_git()

    def under_git(self):
        site = Site(self.plane, GitRepo.of(self.repo), self.env)
        site.publish()
        return site

    @property
    def client(self):
        return self.plane.client

    @property
    def namespace(self):
        return f"team-{self.env}"

    def component(self, name, spec):
        return self.repo.component("team", name, f"{spec}\nenv: {self.env}")

    def publish(self):
        self.repo.merge()
        self.repo.report("publish", self.env, "--push")

    def objects(self):
        """As published, with namespaces first."""
        files = self.repo.files_at(f"env/{self.env}")
        paths = [path for path in files if path.startswith("clusters/") and path.endswith(".yaml")]
        found = [obj for path in paths if "/admin/" not in path for obj in objects_in(files[path])]
        return sorted(found, key=lambda obj: obj["kind"] != "Namespace")

    def one(self, kind, name=""):
        """The published object whose name starts so."""
        [found] = (o for o in self.objects() if o["kind"] == kind and o["metadata"]["name"].startswith(name))
        return found

    def arguments(self, command, *more, kubeconfig=None):
        return [command, "--env", self.env, "--kubeconfig", kubeconfig or self.plane.kubeconfig, *more]

    def run(self, command, *more, kubeconfig=None):
        return self.repo.run(*self.arguments(command, *more, kubeconfig=kubeconfig))

    def report(self, command, *more, code=0, kubeconfig=None):
        return self.repo.report(*self.arguments(command, *more, kubeconfig=kubeconfig), code=code)

    def apply(self, code=0):
        return self.report("apply", "--yes", code=code)["clusters"][0]["actions"]

    def drift(self):
        """The fields that differ, by action, kind and name."""
        result = self.run("drift", "--format", "json")
        assert result.code in (0, 1) and result.out, result.err
        [cluster] = json.loads(result.out)["clusters"]
        assert result.code == bool(cluster["actions"])
        return {
            (each["action"], each["kind"], each["name"]): sorted(field["field"] for field in each["fields"])
            for each in cluster["actions"]
        }

    def edit(self, obj, changes, manager="kubectl-edit"):
        """A list is a JSON patch, and a map a merge patch."""
        return self.client.patch(
            obj, changes, manager=manager, style="json" if isinstance(changes, list) else "merge"
        )

    def stray(self, name, **metadata):
        """A ConfigMap with the environment's labels that nothing renders."""
        labels = {"app.kubernetes.io/managed-by": "gpuplane", "cost/environment": self.env}
        obj = ref("v1", "ConfigMap", name, self.namespace)
        obj["metadata"] |= {"labels": labels} | metadata
        return self.client.create(obj)

    def kubeconfig_with(self, folder, **user):
        config = json.loads(self.plane.kubeconfig.read_text())
        config["users"][0]["user"] |= user
        (folder / "kubeconfig").write_text(json.dumps(config))
        return folder / "kubeconfig"


def add(path, value):
    return [{"op": "add", "path": path, "value": value}]


@contextmanager
def requests_sent(before=lambda method, path: None):
    """The method and path of each request that gpuplane makes. `before` is called ahead of each."""
    sent, send = [], Transport.send

    def recorded(self, what, method, path, *rest, **options):
        before(method, path)
        sent.append((method, path))
        return send(self, what, method, path, *rest, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Transport, "send", recorded)
        yield sent
