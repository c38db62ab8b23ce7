"""The rendered health checks, run by Argo CD's own Lua without a cluster."""

import json
import subprocess

import pytest

from tests.support.repo import Repo
from tests.testbed.client import ref
from tests.testbed.kueue import API
from tests.testbed.programs import program


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("lab"))
    assert lab.render().code == 0
    return lab.out / "prod/argocd/health.yaml"


def active(status, reason):
    return {
        "status": {"conditions": [{"type": "Active", "status": status, "reason": reason, "message": "why"}]}
    }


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
    queue = tmp_path / "queue.json"
    queue.write_text(json.dumps(ref(API, kind, "queue") | state))
    command = ["admin", "settings", "resource-overrides", "health", queue, "--argocd-cm-path", settings]
    printed = subprocess.check_output([program("argocd"), *command], env={"HOME": str(tmp_path)}, text=True)
    assert f"STATUS: {health}" in printed.splitlines()
    assert ("MESSAGE: why" in printed.splitlines()) == bool(state)


@pytest.mark.parametrize(("chosen", "carrier"), [({}, "prod"), ({"settingsFrom": "dev"}, "dev")])
def test_one_environment_carries_the_health_checks(repo, chosen, carrier):
    repo.set("platform/platform.yaml", "acme", argocd=chosen)
    assert [path for path in repo.render().files if path.endswith("/health.yaml")] == [
        f"{carrier}/argocd/health.yaml"
    ]
