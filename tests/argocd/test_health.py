"""The rendered health checks, run by Argo CD's own Lua without a cluster."""

import json
import subprocess

import pytest

from tests.support.repo import Repo
from tests.testbed.admissions import KINDS
from tests.testbed.client import ref
from tests.testbed.kueue import API
from tests.testbed.programs import program

pytestmark = pytest.mark.slow

API_VERSIONS = {kind["kind"]: kind["apiVersion"] for kind in KINDS}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("lab"))
    assert lab.render().code == 0
    return lab.out / "prod/argocd/health.yaml"


def judge(settings, folder, obj):
    file = folder / "object.json"
    file.write_text(json.dumps(obj))
    command = ["admin", "settings", "resource-overrides", "health", file, "--argocd-cm-path", settings]
    return subprocess.check_output(
        [program("argocd"), *command], env={"HOME": str(folder)}, text=True
    ).splitlines()


def reports(condition, status="True", reason="Reason"):
    return {
        "status": {"conditions": [{"type": condition, "status": status, "reason": reason, "message": "why"}]}
    }


def active(status, reason):
    return reports("Active", status, reason)


@pytest.mark.parametrize(
    ("kind", "state", "health"),
    [
        ("ClusterQueue", {}, "Progressing"),
        ("ClusterQueue", active("True", "Ready"), "Healthy"),
        ("ClusterQueue", active("False", "FlavorNotFound"), "Degraded"),
        ("ClusterQueue", active("False", "Stopped"), "Suspended"),
        ("LocalQueue", active("False", "ClusterQueueIsInactive"), "Suspended"),
        ("LocalQueue", active("False", "ClusterQueueDoesNotExist"), "Degraded"),
    ],
)
def test_a_queues_health_follows_its_active_condition(settings, tmp_path, kind, state, health):
    printed = judge(settings, tmp_path, ref(API, kind, "queue") | state)
    assert f"STATUS: {health}" in printed
    assert ("MESSAGE: why" in printed) == bool(state)


@pytest.mark.parametrize(
    ("kind", "state", "health"),
    [
        ("JobSet", {"spec": {"suspend": True}}, "Suspended"),
        ("JobSet", {"spec": {"suspend": False}} | reports("Failed", "False"), "Healthy"),
        ("JobSet", {"spec": {"suspend": True}} | reports("Failed"), "Degraded"),
        ("TrainJob", reports("Failed"), "Degraded"),
        ("PyTorchJob", {"spec": {"runPolicy": {"suspend": True}}}, "Suspended"),
        ("PyTorchJob", reports("Failed"), "Degraded"),
        ("MPIJob", {"spec": {}} | reports("Succeeded"), "Healthy"),
        ("MPIJob", reports("Failed"), "Degraded"),
        ("RayJob", {"status": {"jobDeploymentStatus": "Running"}}, "Healthy"),
        ("RayJob", {"status": {"jobDeploymentStatus": "ValidationFailed", "message": "why"}}, "Degraded"),
        ("LeaderWorkerSet", {}, "Progressing"),
        ("LeaderWorkerSet", reports("Available"), "Healthy"),
    ],
)
def test_a_workloads_health_follows_the_signs_of_its_kind(settings, tmp_path, kind, state, health):
    printed = judge(settings, tmp_path, ref(API_VERSIONS[kind], kind, "work") | state)
    assert f"STATUS: {health}" in printed
    assert health != "Degraded" or "MESSAGE: why" in printed


def test_a_kind_that_no_cluster_offers_gets_no_check(lab):
    lab.set("platform/platform.yaml", "main", addons=["jobset"])
    keys = lab.render().one("ConfigMap", "argocd/health.yaml")["data"]
    assert {key.rpartition("_")[2] for key in keys} == {"ClusterQueue", "LocalQueue", "JobSet"}


@pytest.mark.parametrize(
    ("sign", "rule"), [("{field: status.phase}", "missing-field"), ("{condition: 'x\"y'}", "invalid-value")]
)
def test_a_sign_that_lua_could_not_test_is_refused(lab, sign, rule):
    lab.edit("components/kinds.yaml", "{condition: Available}", sign)
    assert [(each["rule"], each["file"]) for each in lab.check().findings] == [
        (rule, "components/kinds.yaml")
    ]


@pytest.mark.parametrize(("chosen", "carrier"), [({}, "prod"), ({"settingsFrom": "dev"}, "dev")])
def test_one_environment_carries_the_health_checks(repo, chosen, carrier):
    repo.set("platform/platform.yaml", "acme", argocd=chosen)
    assert [path for path in repo.render().files if path.endswith("/health.yaml")] == [
        f"{carrier}/argocd/health.yaml"
    ]
