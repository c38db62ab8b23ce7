"""`status` explains the real Kueue's evictions of pods that a real kubelet cannot start."""

from functools import partial

import pytest

from tests.containers.bench import running
from tests.containers.status_scene import COMPONENTS, Watched, sources
from tests.testbed.kueue import control_plane_with_kueue, rendered_settings

pytestmark = pytest.mark.slow


def test_a_start_timeout_is_counted_and_keeps_its_cause_until_kueue_gives_up(servers, tmp_path):
    repo = sources(tmp_path / "repo", {"no-secret": COMPONENTS["no-secret"]})
    other = sources(tmp_path / "settings", {})
    other.set("platform/lab.yaml", "main", kueue={})
    settings = rendered_settings(other)
    requeuing = {"backoffLimitCount": 1, "backoffBaseSeconds": 20}
    settings["waitForPodsReady"] |= {"timeout": "15s", "requeuingStrategy": requeuing}
    start_plane = partial(control_plane_with_kueue, settings=settings)
    with running(repo, tmp_path, start_plane) as bench, bench.sandbox.network():
        watched = Watched.published(bench)
        watched.start("no-secret")
        cause = 'the last warning about its pods was: Error: secret "wandb" not found'
        found = watched.until("no-secret", lambda status: status["reason"] == "start-timeout")
        assert "Kueue has evicted it 1 time" in found["message"]
        assert cause in found["message"]
        assert "1 time, because its pods did not all start in time" in watched.page("no-secret")
        found = watched.until("no-secret", lambda status: status["reason"] == "deactivated")
        assert found["message"] == f"its pods did not start in 2 tries, so Kueue has given up; {cause}"
