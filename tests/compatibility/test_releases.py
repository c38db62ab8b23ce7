"""The old releases can be rendered again, and new releases on top of them keep their runs and volumes."""

import json
import re

import pytest
import yaml

from gpuplane.load.shipped import shipped_files
from tests.compatibility.stored import (
    PROPOSAL,
    WAITING,
    assert_kept,
    differences,
    release_everywhere,
    upgrade,
)
from tests.release.small import ENVS, change_templates, errors
from tests.support.repo import PROJECT

pytestmark = pytest.mark.slow


def fields_of(release):
    """Lists the fields of a `release.yaml`, with `*` for the names of clusters and tenants."""
    groups = ("clusters", "tenants", "withdrawn")
    entries = [(group, entry) for group in groups for entry in release.get(group, {}).values()]
    return {*release, *(f"{group}.*.{field}" for group, entry in entries for field in entry)}


def test_the_stored_branches_have_every_field_of_format_1(stored):
    sample = yaml.safe_load((PROJECT / "tests/release/release-format-1.yaml").read_bytes())
    assert set().union(*(fields_of(stored.release(env)) for env in ENVS)) == fields_of(sample)


def test_the_stored_branches_have_runs_of_several_kinds_and_volumes(before):
    files = [work[1] for name, work in before.items() if "(" not in name]
    kinds = set(re.findall(rb"(?m)^kind: (\w+)$", b"".join(files)))
    assert kinds >= {b"Job", b"JobSet", b"RayJob", b"PersistentVolumeClaim"}
    assert len(before) == 37


def test_every_old_release_gives_its_record_and_its_files_again(stored):
    """Only Applications, Kueue's settings and new pods differ. `verify` says that the version is the cause."""
    releases = [
        (env, commit)
        for env, branch in {"dev": "env/dev", "staging": "env/staging", "prod": PROPOSAL}.items()
        for commit in stored.git("rev-list", f"origin/{branch}", "--", "release.yaml").split()
    ]
    assert len(releases) == 13
    for env, commit in releases:
        files = stored.files_at(commit)
        for path in differences(stored, env, "--ref", commit):
            is_setting = path.startswith("argocd/") or path.endswith("/admin/kueue.yaml")
            assert is_setting or b"containers:" in files[path], (env, commit, path)


def test_an_upgrade_brings_the_shipped_files_and_plans_no_change_to_runs_or_volumes(stored):
    start = stored.git("rev-parse", "HEAD")
    assert "conflict" not in json.dumps(upgrade(stored)["actions"])
    shipped = shipped_files()
    assert {path: (stored.root / path).read_bytes() for path in shipped} == shipped
    assert stored.report("init", "--upgrade", "--yes")["actions"] == {}

    plans = stored.report("plan", "--base", start)["environments"]
    kinds = {consequence["kind"] for plan in plans for consequence in plan["consequences"]}
    assert {kind for kind in kinds if kind.startswith(("run-", "volume-"))} <= {
        "run-continues",
        "run-changes",
    }


def test_the_open_proposal_can_be_merged_and_rolled_back(old, before):
    assert old.accept(PROPOSAL)
    assert differences(old, "prod")
    assert b"detect:v2" in old.workloads("prod", "vision")["detect"]

    old.report("rollback", "prod", "--push")
    assert old.accept("promote/prod/rollback")
    assert b"detect:v1" in old.workloads("prod", "vision")["detect"]
    assert_kept(before, old, ["prod/vision/segment"])


def test_a_change_of_the_platform_reaches_services_and_no_published_run(old, before):
    change_templates(old)
    old.set("platform/hardware.yaml", "h100", node={"gpus": 8, "cpu": 104, "memory": "1024Gi"})
    old.merge()
    release_everywhere(old)

    assert_kept(before, old, WAITING)
    for env in ENVS:
        assert re.search(rb"(?s)chat:v2.*MARK|MARK.*chat:v2", old.workloads(env, "nlp")["chat"])
        assert old.report("verify", env)["findings"] == []
    # A run keeps its name too, also where it is rendered for the first time.
    assert len({old.release(env)["tenants"]["nlp"]["runs"]["distil"] for env in ENVS}) == 1


def test_the_old_records_still_protect_what_was_left_in_the_cluster(old):
    old.component("nlp", "scratch", "type: volume\nenv: dev\nsize: 1Gi\nstorageClass: shared")
    old.tenant("legacy", "quota: {dev: {h100: 1}}")
    old.set("tenants/legacy/tenant.yaml", "legacy", groups=["other-people"])
    old.report("codeowners")
    report = old.report("check", "--env", "dev", code=1)
    assert set(errors(report)) == {"immutable-field", "name-reused"}
    # The old gpuplane set no podReplacementPolicy on raw Jobs, which only the new policies notice.
    warnings = [(item["rule"], item["file"]) for item in report["findings"] if item["severity"] != "error"]
    is_upgraded = (old.root / "policies/rules/pods/lingering_pods.rego").exists()
    assert warnings == [("lingering-pods", "tenants/vision/vendor.yaml")] * is_upgraded
