"""A platform repository, its bare remote, a cluster and Argo CD, and what a person does with them."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from gpuplane.engines.programs import engine
from tests.support.git import GitRepo, git
from tests.support.repo import Repo, objects_in
from tests.testbed import inventory
from tests.testbed.admissions import KueueByHand, RealKueue, is_suspended
from tests.testbed.argocd import NAMESPACE, ArgoCD, application, argocd, is_synced, operation, settings
from tests.testbed.client import ref
from tests.testbed.control_plane import ControlPlane, control_plane, install_servers
from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.programs import program
from tests.testbed.repository import Repository
from tests.testbed.upstream import crds

PLATFORM = "platform/platform.yaml"
OTHER_SETTINGS = {"url": "https://argocd.example.com", "admin.enabled": "false"}
"""What argocd-cm holds before gpuplane comes."""


def install_programs():
    """All that a stage runs, which cannot be fetched once the network is gone."""
    install_servers()
    for name in ("argocd", "redis-server", "kubectl"):
        program(name)
    for name in ("cue", "opa"):
        engine(name)


def kubectl(plane, *arguments, stdin=None):
    command = [program("kubectl"), f"--kubeconfig={plane.kubeconfig}", *arguments]
    done = subprocess.run(
        command, input=stdin, env={"HOME": str(plane.folder)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@dataclass(frozen=True)
class Stage:
    repo: GitRepo
    plane: ControlPlane
    argo: ArgoCD
    kueue: RealKueue | KueueByHand

    @property
    def client(self):
        return self.plane.client

    def gpuplane(self, *arguments):
        result = self.repo.run(*arguments, "--push")
        assert result.code == 0, result.out + result.err

    def bootstrap(self, env="prod"):
        self.repo.git("fetch", "--quiet", "origin")
        manifests = self.repo.git("show", f"origin/env/{env}:argocd/bootstrap.yaml")
        kubectl(self.plane, "apply", "-f", "-", stdin=manifests)
        self.settle(env)

    def publish(self, *options):
        """Merges the sources as they now are, and publishes them."""
        before = self.tip()
        self.repo.merge()
        self.gpuplane("publish", "prod", *options)
        assert self.tip() != before, "nothing was published"

    def release(self, *options):
        self.publish(*options)
        self.settle()

    def push_by_hand(self, changes):
        """Changes files of the branch itself, where no gate sees them. None removes a file."""
        self.repo.edit_branch("env/prod", changes)
        self.repo.git("push", "--quiet", "origin", "env/prod")

    def tip(self, env="prod"):
        return git(self.repo.remote, "rev-parse", f"env/{env}").stdout.decode().strip()

    def published(self, within, env="prod"):
        """The objects in the branch's files whose path holds this text."""
        files = self.repo.files_at(f"env/{env}", remote=True)
        return [
            body
            for path in files
            if within in path and path.endswith(".yaml")
            for body in objects_in(files[path])
        ]

    def live(self, kind, component, env="prod"):
        """The live object of a published component."""
        [body] = (
            body
            for body in self.published("/workloads/", env)
            if (body["kind"], body["metadata"]["labels"]["cost/component"]) == (kind, component)
        )
        return self.client.wait(body, "to exist", bool)

    def settle(self, env="prod", *, but=()):
        """Waits until Argo CD has the branch's Applications and projects and no others, all Synced with its tip.

        The names in `but` may be in any state.
        """
        tip, published, refreshed = self.tip(env), self.published("argocd/", env), set()
        wanted = {
            body["metadata"]["name"] + body["kind"] for body in published if body["kind"] != "ConfigMap"
        }

        def settled():
            apps, projects = (self.argo.objects(kind, env) for kind in ("Application", "AppProject"))
            if stale := apps.keys() - refreshed:
                for name in stale:
                    self.argo.refresh(name)
                refreshed.update(stale)
                return False
            # Argo CD can miss that a deleted project's last Application has gone, until two minutes later.
            for project in projects.values():
                if "deletionTimestamp" in project["metadata"]:
                    self.argo.touch(project)
            found = {name + each["kind"] for name, each in [*apps.items(), *projects.items()]}
            excused = {name + kind for name in but for kind in ("Application", "AppProject")}
            synced = all(is_synced(app, tip) for name, app in apps.items() if name not in but)
            return synced and found ^ wanted <= excused

        self.argo.wait(f"{env} to be Synced with {tip[:8]}", settled)

    def _last_syncs(self, names):
        self.settle()
        return {name: operation(self.client.get(application(name))) for name in names}

    @contextmanager
    def left_alone(self, *names):
        """After the block, these Applications are Synced, and Argo CD has had nothing to mend in them."""
        before = self._last_syncs(names)
        yield
        assert self._last_syncs(names) == before

    def assert_synced_through_eviction(self, name, *runs):
        """Runs of any queued kinds are admitted, evicted and readmitted, and their Application never interferes."""
        before = self._last_syncs([name])
        for change, suspended in (
            (self.kueue.admit, False),
            (self.kueue.evict, True),
            (self.kueue.admit, False),
        ):
            change(*runs)
            assert self._last_syncs([name]) == before
            assert [is_suspended(self.client.get(run)) for run in runs] == [suspended] * len(runs)


@contextmanager
def staged(folder, other_crds=(), integrations=(), install_options=(), prepare=None):
    """The small platform of `Repo.lab`, published but not bootstrapped. Kueue is real where KUEUE_BIN is set.

    `integrations` are as for `control_plane_with_kueue`. `install_options` go to the kubectl that makes argocd-cm.
    `prepare(repo)` changes the sources before the nodes are made from them.
    """
    own = [each for each in crds("argo-cd") if each["spec"]["names"]["kind"] != "ApplicationSet"]
    definitions = _undescribed([*own, *crds("prometheus-operator"), *other_crds])
    if os.environ.get("KUEUE_BIN"):
        servers, kueue = control_plane_with_kueue(folder / "servers", definitions, integrations), RealKueue
    else:
        servers, kueue = (
            control_plane(folder / "servers", [*_undescribed(crds("kueue")), *definitions]),
            KueueByHand,
        )
    repo = _repository(folder, prepare)
    with servers as plane:
        for nodes in inventory.nodes(Repository(repo.root), "main").values():
            for node in nodes:
                plane.client.create(node)
        for namespace in (NAMESPACE, "monitoring"):
            plane.client.apply(ref("v1", "Namespace", namespace))
        kubectl(plane, "apply", *install_options, "-f", "-", stdin=json.dumps(settings(OTHER_SETTINGS)))
        with argocd(plane) as argo:
            stage = Stage(repo, plane, argo, kueue(plane.client))
            stage.gpuplane("publish", "prod")
            yield stage


def _undescribed(value):
    """Descriptions are most of a CRD, and Argo CD reads its schema again for each object that it applies."""
    if isinstance(value, list):
        return [*map(_undescribed, value)]
    if isinstance(value, dict):
        return {
            key: _undescribed(item)
            for key, item in value.items()
            if not (key == "description" and isinstance(item, str))
        }
    return value


def _repository(folder, prepare):
    repo, remote = Repo.lab(folder / "repo"), folder / "remote.git"
    repo.set(PLATFORM, "lab", repository=remote.as_uri())
    cluster = {"server": "https://kubernetes.default.svc", "nodes": {"h100": 12, "cpu": 2}}
    repo.set(PLATFORM, "main", **cluster)
    quota = {"h100": 32, "cpu": {"cpu": 64, "memory": "256Gi"}}
    repo.set("tenants/team/tenant.yaml", "team", quota={"prod": quota})
    repo.set("environments/prod.yaml", "prod", spare={})
    if prepare:
        prepare(repo)
    return GitRepo.of(repo, remote)
