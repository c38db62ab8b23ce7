"""One control plane with every add-on's CRDs, in which the real OPA runs the rendered guard."""

import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

from tests.support.git import GitRepo
from tests.support.member import Member
from tests.support.repo import Repo, objects_in
from tests.testbed.client import ApiError, ref
from tests.testbed.control_plane import ControlPlane, control_plane
from tests.testbed.guard import DENIED, guard_process, wait_until_guarded
from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.repository import Repository
from tests.testbed.upstream import all_crds

NAMESPACE, IMAGE = "team-prod", "ghcr.io/acme/app:v1"
OWN_POLICY = """package main

deny_no_mining contains "the organisation allows no mining" if input.metadata.labels.purpose == "mining"

warn_owner contains "name an owner" if input.metadata.labels.purpose == "anonymous"
"""


def with_submit(repo, tenant="team"):
    addons = Repository(repo.root).specs("Cluster")["main"]["addons"]
    repo.set("platform/platform.yaml", "main", addons=[*addons, "cert-manager"])
    repo.set(f"tenants/{tenant}/tenant.yaml", tenant, submit=["prod"], submitters=["airflow/worker"])
    return repo


@dataclass(frozen=True)
class Site:
    plane: ControlPlane
    repo: GitRepo
    folder: object
    running: ExitStack

    @property
    def admin(self):
        return self.plane.client

    @property
    def ada(self):
        return self.admin.acting_as("ada", "team-members")

    @property
    def guard(self):
        return objects_in(self.repo.files_at("env/prod")["clusters/main/shared/guard.yaml"])

    def member(self, home, name="ada", group="team-members"):
        return Member.at(home, self.repo.remote, self.plane, name, group)

    def start_guard(self, objects=None):
        self.running.close()
        folder = self.folder / f"guard-{len(list(self.folder.glob('guard-*')))}"
        return self.running.enter_context(guard_process(self.admin, objects or self.guard, folder))

    @contextmanager
    def other_guard(self, objects):
        """With None, there is no guard."""
        self.start_guard(objects) if objects else self.running.close()
        try:
            yield
        finally:
            self.start_guard()
            wait_until_guarded(self.ada, NAMESPACE, IMAGE)


def refusal(request):
    """The guard's reasons for refusing a request, or None. Any other error is raised."""
    try:
        request()
    except ApiError as error:
        if DENIED not in str(error) or "guard.gpuplane.dev" not in str(error):
            raise
        return str(error).partition(DENIED)[2]
    return None


@pytest.fixture(scope="session")
def site(servers, tmp_path_factory):
    """`team` and `nlp` have submit, and `closed` has not. Kueue is real where KUEUE_BIN is set. There are no nodes."""
    folder = tmp_path_factory.mktemp("guarded")
    repo = with_submit(Repo.lab(folder / "repo"))
    repo.write("policies/own.rego", OWN_POLICY)
    repo.tenant("closed", "quota: {prod: {h100: 8}}")
    repo.tenant("nlp", "submit: [prod]\nquota: {prod: {h100: 8}}")
    repo.edit("tenants/nlp/tenant.yaml", "nlp-members", "nlp-team")
    repo.component("team", "published")
    repo.component("closed", "published")
    repo.component("team", "chat", "type: inference-service\ngpus: 1\nport: 8000")
    repo.component("team", "data", "type: volume\nsize: 1Gi\nstorageClass: shared")
    repo = GitRepo.of(repo)
    repo.report("publish", "prod", "--push")
    if os.environ.get("KUEUE_BIN"):
        servers = control_plane_with_kueue(folder / "plane", all_crds(but=("kueue", "argo-cd")))
    else:
        servers = control_plane(folder / "plane", all_crds(but=("argo-cd",)))
    with servers as plane, ExitStack() as running:
        plane.client.apply(ref("v1", "Namespace", "monitoring"))
        repo.report("apply", "--env=prod", "--yes", f"--kubeconfig={plane.kubeconfig}")
        made = Site(plane, repo, folder, running)
        made.start_guard()
        wait_until_guarded(made.ada, NAMESPACE, IMAGE)
        yield made
