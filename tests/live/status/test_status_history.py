"""Trials, restarts and canaries in `status`, and `rerun --failed`, with the real Job controller and no containers."""

import json

import pytest

from tests.live.status_states import deactivate, report
from tests.testbed.client import holds
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue import preempt
from tests.testbed.kueue_records import admission, mark, stamp
from tests.testbed.workloads import of_kind, running_pods

MEMBER = ["tuning"]
INDEX = "batch.kubernetes.io/job-completion-index"


def play(scene, name, codes):
    """Starts a sweep, and ends its indexes with these codes. Those with None go on, and all others succeed."""
    job, _ = scene.start(name)
    failed = ",".join(str(index) for index, code in codes.items() if code)

    def is_played(live):
        for pod in scene.client.list("v1", "Pod", "tuning-prod", {"cost/component": name}):
            code = codes.get(int(pod["metadata"]["annotations"][INDEX]), 0)
            if code is not None and pod["status"]["phase"] == "Running":
                end_pod(scene.client, pod, code)
        status = live["status"]
        settled = status.get("succeeded", 0) + len(codes) == live["spec"]["completions"]
        is_over = None in codes.values() or holds(live, "Failed") or holds(live, "Complete")
        return settled and is_over and status.get("failedIndexes", "") == failed

    return scene.client.wait(job, "to have these endings", is_played)


@pytest.fixture(scope="module")
def played(scene):
    play(scene, "under-way", {0: 5, 3: None})
    play(scene, "dead", {0: 5, 2: 137})
    play(scene, "narrowed", {1: 5, 3: 5})
    play(scene, "flawless", {})
    overtime = play(scene, "overtime", {2: None, 3: None})
    scene.kueue.write(overtime, mark("QuotaReserved", False, "Pending"))
    deactivate(scene, preempt(scene.client, overtime), "DueToMaximumExecutionTimeExceeded")
    scene.start("single")
    return scene


def rerun(scene, repo, name, *flags):
    return scene.run("rerun", f"tuning/{name}", "--failed", *flags, member=MEMBER, repo=repo)


def test_a_dead_trial_shows_while_the_others_go_on(played):
    found = played.component("tuning", "under-way")
    assert (found["phase"], found["reason"]) == ("running", "failed-trials")
    assert (
        found["message"]
        == "2 of 4 trials done, 1 running, 1 failed; trial 0 (DEPTH=2, LR=0.10) exited with code 5"
    )


def test_the_values_are_those_that_were_published(played, tmp_path):
    repo = played.repo.copy(tmp_path)
    repo.edit("tenants/tuning/dead.yaml", "0.10", "0.5")
    page = played.run("status", "tuning/dead", member=MEMBER, repo=repo).out
    assert "2 of 4 trials failed" in page
    assert "trial 2 (DEPTH=4, LR=0.10) exited with code 137 (SIGKILL)" in page
    result = rerun(played, repo, "dead")
    assert (result.code, "does not have the grid" in result.err) == (1, True)


def test_failed_trials_are_written_beside_the_authors_fix(played, tmp_path):
    repo, file = played.repo.copy(tmp_path), "tenants/tuning/dead.yaml"
    repo.edit(file, "  retries: 0\n", "  retries: 0\n  memory: 100Gi # it ran out\n")
    fixed = repo.read(file)
    for _ in range(2):
        result = rerun(played, repo, "dead")
        assert f"Set spec.trials: [0, 2] in {file}" in result.out, result.err
        assert repo.read(file) == f"{fixed}  trials: [0, 2]\n"
    assert repo.check().findings == played.repo.check().findings
    assert played.client.get(played.objects_of("dead")[0])


def test_the_same_trials_run_again_by_a_new_attempt_in_one_environment(played, tmp_path):
    assert played.component("tuning", "narrowed")["message"].startswith("2 of 2 trials failed")
    repo = played.repo.copy(tmp_path)
    assert json.loads(rerun(played, repo, "narrowed", "--format", "json").out)["trials"] == [1, 3]
    assert "perEnv: {prod: {trials: [1, 3], attempt: 2}}" in repo.read("tenants/tuning/narrowed.yaml")


def test_unfinished_trials_are_included_after_a_time_limit_or_a_yes(played, tmp_path):
    repo = played.repo.copy(tmp_path)
    assert "spec.trials: [2-3]" in rerun(played, repo, "overtime").out
    result = rerun(played, repo, "under-way")
    assert (result.code, "publishing this edit ends it" in result.err) == (1, True)
    assert "trials" not in repo.read("tenants/tuning/under-way.yaml")
    assert "spec.trials: [0, 3]" in rerun(played, repo, "under-way", "--yes").out


def test_what_cannot_run_some_trials_again_is_refused(played, tmp_path):
    repo = played.repo.copy(tmp_path)
    repo.edit("components/sweep/definition.yaml", ", trials", "")
    cases = {"flawless": "no trial of", "single": "has no trials", "dead": "gpuplane init --upgrade"}
    for name, words in cases.items():
        result = rerun(played, repo, name)
        assert (result.code, words in result.err) == (1, True), result.err


def test_a_healthy_service_mentions_a_restart_for_an_hour(scene):
    [pod] = running_pods(scene.client, scene.sync("wobbly"))
    scene.kueue.write(pod, *admission())
    for hours_ago, reason in {0.5: "restarted", 2: None}.items():
        last = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": stamp(hours_ago)}}
        report(scene.client, pod, {"running": {}}, "Running", lastState=last, restartCount=3)
        ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
        scene.client.patch(pod, ready, subresource="status")
        found = scene.component("tuning", "wobbly")
        assert (found["phase"], found["reason"], found["cause"]["times"]) == ("running", reason, 3)
        assert ("it ran out of memory (3 times)" in found["message"]) == bool(reason)


def test_a_canary_is_shown_with_its_share_of_the_requests(scene):
    for deployment in of_kind(scene.objects_of("tried"), "Deployment"):
        for pod in running_pods(scene.client, scene.client.apply(deployment)):
            scene.kueue.write(pod, *admission())
    tracks = scene.component("tuning", "tried")["tracks"]
    assert [(track["name"], track["ready"], track["weight"]) for track in tracks] == [
        ("stable", 1, 95),
        ("canary", 1, 5),
    ]
    assert "1 of 1 ready, ghcr.io/acme/app:v2, 5% of requests" in scene.run("status", "tuning/tried").out


def test_a_sweep_that_only_a_spare_pod_failed_says_that_its_trials_are_done(scene):
    play(scene, "spared", {4: 1})
    found = scene.component("tuning", "spared")
    assert found["message"] == "4 of 4 trials done, but a pod that runs no trial has failed"
    assert "--failed" not in scene.run("status", "tuning/spared").out


def test_a_sweep_that_kueue_keeps_on_a_cordoned_node_says_so(scene):
    _, pods = scene.start("pinned")
    failed = {"phase": "Failed", "conditions": [{"type": "TerminatedByKueue", "status": "True"}]}
    for pod in pods:
        scene.client.patch(pod, {"status": failed}, subresource="status")
    found = scene.component("tuning", "pinned")
    assert (found["reason"], "is cordoned" in found["message"]) == ("pinned", True)
    assert "ask the platform team to drain" in found["help"]
