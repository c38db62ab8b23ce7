"""`retire`, as a member."""

import json

import pytest

from tests.live.status_sources import KEPT
from tests.live.status_states import deactivate
from tests.support.repo import files_below

MEMBER = ["old"]


@pytest.fixture(scope="module")
def ended(scene):
    for name, exit_code in {"plain": 0, "twice": 1, "edited": 0, "aliased": 0}.items():
        scene.finish(name, exit_code)
    scene.start("unfinished")
    scene.sync("lasting")
    deactivate(scene, scene.sync("resting"))
    return scene


@pytest.fixture
def clone(ended, tmp_path):
    repo = ended.repo.copy(tmp_path)
    repo.edit("tenants/old/edited.yaml", "gpus: 1", "gpus: 2")
    return repo


def test_only_finished_runs_with_unchanged_sources_are_marked(ended, clone):
    (clone.root / "tenants/old/runs.yaml").chmod(0o640)
    before = files_below(clone.root / "tenants")
    result = ended.run("retire", "--format", "json", member=MEMBER, repo=clone)
    report = json.loads(result.out)
    assert {each["component"]: each["field"] for each in report["marked"]} == {
        "plain": "spec.stopped",
        "twice": "spec.perEnv.prod.stopped",
    }
    left = {each["component"]: each["why"] for each in report["left"]}
    assert (result.code, sorted(left)) == (1, ["aliased", "edited"])
    assert ("alias *same" in left["aliased"], "has changed" in left["edited"]) == (True, True)
    marked = (
        KEPT.replace("v1'\r\n", "v1'\r\n    stopped: true\r\n")[:-1] + ", perEnv: {prod: {stopped: true}}}"
    )
    assert files_below(clone.root / "tenants") == before | {"old/runs.yaml": marked.encode()}
    assert (clone.root / "tenants/old/runs.yaml").stat().st_mode & 0o777 == 0o640

    again = ended.run("retire", "old/plain", member=MEMBER, repo=clone)
    assert (again.code, "already stopped" in again.out) == (0, True)


def test_a_retired_run_leaves_the_release_and_cannot_be_run_again(ended, clone):
    assert ended.run("retire", "old/twice", member=MEMBER, repo=clone).code == 0
    clone.merge()
    for env in ("dev", "prod"):
        assert clone.run("publish", env).code == 0
    assert ["twice" in clone.release(env)["tenants"]["old"]["runs"] for env in ("dev", "prod")] == [
        True,
        False,
    ]
    result = ended.run("rerun", "old/twice", member=MEMBER, repo=clone)
    assert (result.code, "nothing would start it again" in result.err) == (1, True)


def test_a_dry_run_or_a_refusal_changes_no_file(ended, clone):
    before = files_below(clone.root / "tenants")
    assert "Would mark 2 runs" in ended.run("retire", "old", "--dry-run", member=MEMBER, repo=clone).out
    refusals = {
        "unfinished": "is running",
        "resting": "is deactivated",
        "unsynced": "not in the cluster yet",
        "lasting": "only a run can be retired",
    }
    for name, words in refusals.items():
        result = ended.run("retire", f"old/{name}", member=MEMBER, repo=clone)
        assert (result.code, words in result.err) == (1, True)
    assert files_below(clone.root / "tenants") == before
