"""`rerun`, as a member."""

import io
import json

from tests.live.sites import requests_sent
from tests.live.status_states import deactivate
from tests.testbed.workloads import pod_of

MEMBER = ["again"]


class Terminal(io.StringIO):
    """Someone who types an answer, after `meanwhile` has happened."""

    def __init__(self, answer, meanwhile=lambda: None):
        super().__init__(answer)
        self.meanwhile = meanwhile

    def isatty(self):
        return True

    def readline(self):
        self.meanwhile()
        return super().readline()


def changed_before_deletion(scene, job):
    change = {"metadata": {"annotations": {"example.com/seen": "yes"}}}
    return requests_sent(lambda method, _: method == "DELETE" and scene.client.patch(job, change))


def test_a_finished_run_is_deleted_and_starts_afresh(scene):
    job = scene.finish("synced", manager="argocd-controller")
    tracked = {"argocd.argoproj.io/tracking-id": f"again:batch/Job:again-prod/{job['metadata']['name']}"}
    scene.client.patch(job, {"metadata": {"annotations": tracked}})
    with changed_before_deletion(scene, job):
        result = scene.run("rerun", "again/synced", member=MEMBER)
    assert (result.code, "Argo CD creates it again" in result.out) == (0, True), result.err
    assert scene.client.get(job) is None

    result = scene.run("rerun", "again/synced", member=MEMBER)
    assert (result.code, "not in the cluster yet" in result.err) == (1, True)
    scene.sync("synced")
    found = scene.component("again", "synced")
    assert (found["phase"], found["gpuHours"]) == ("queued", None)


def test_a_run_under_way_is_ended_only_on_a_yes(scene, monkeypatch):
    job, _ = scene.start("busy")
    for stdin in (io.StringIO("y\n"), Terminal("\n"), Terminal("")):
        monkeypatch.setattr("sys.stdin", stdin)
        result = scene.run("rerun", "again/busy", member=MEMBER)
        assert (result.code, "is running" in result.err) == (1, True)
        assert scene.client.get(job)
    for flags in ((), ("--yes",)):
        monkeypatch.setattr("sys.stdin", Terminal("" if flags else "y\n"))
        job = scene.client.get(job) or scene.sync("busy")
        result = scene.run("rerun", "again/busy", *flags, member=MEMBER)
        assert (result.code, "gpuplane apply --env prod" in result.out) == (0, True)
        scene.client.wait_gone(job)


def test_a_run_cannot_come_back_while_a_pod_of_it_may_still_write(scene):
    job = scene.sync("busy")
    pod = pod_of(job, "writing")
    owner = {key: job[key] for key in ("apiVersion", "kind")} | {
        key: job["metadata"][key] for key in ("name", "uid")
    }
    pod["metadata"] |= {
        "finalizers": ["example.com/writing"],
        "ownerReferences": [owner | {"blockOwnerDeletion": True}],
    }
    scene.client.create(pod)
    assert scene.run("rerun", "again/busy", "--yes", member=MEMBER).code == 0
    scene.client.wait(pod, "to be ending", lambda live: "deletionTimestamp" in live["metadata"])
    assert scene.client.get(job)
    scene.client.patch(pod, {"metadata": {"finalizers": None}})
    scene.client.wait_gone(job)


def test_a_deactivated_run_needs_no_yes_unless_it_changes(scene):
    deactivate(scene, job := scene.sync("switched-off"))
    with changed_before_deletion(scene, job):
        assert "has just changed" in scene.run("rerun", "again/switched-off", member=MEMBER).err
    report = json.loads(scene.run("rerun", "again/switched-off", "--format", "json", member=MEMBER).out)
    assert (report["deleted"], report["restoredBy"]) == (
        [{"kind": "Job", "name": job["metadata"]["name"]}],
        "apply",
    )
    scene.client.wait_gone(job)


def test_a_run_that_someone_started_again_meanwhile_is_spared(scene, monkeypatch):
    job = scene.sync("raced")
    monkeypatch.setattr("sys.stdin", Terminal("y\n", lambda: (scene.client.delete(job), scene.sync("raced"))))
    result = scene.run("rerun", "again/raced", member=MEMBER)
    assert (result.code, "has just changed" in result.err) == (1, True)
    assert scene.client.get(job)


def test_only_ones_own_runs_can_be_run_again(scene):
    service = scene.sync("server")
    result = scene.run("rerun", "again/server", "--yes", member=MEMBER)
    assert (result.code, "only a run" in result.err) == (1, True)
    assert scene.client.get(service)
    assert scene.run("rerun", "again/server", "--yes", member=["old"]).code == 3
    assert scene.run("rerun", "again", member=MEMBER).code == 2
