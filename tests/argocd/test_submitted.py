"""Under Argo CD, a tenant gets submit, submits and cancels, and then loses its guard for a while."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.guard.conftest import IMAGE, NAMESPACE, with_submit
from tests.support.member import Member
from tests.testbed.admissions import KueueByHand, is_suspended
from tests.testbed.client import ApiError, ref
from tests.testbed.guard import bare_job, guard_behind_service, wait_until_guarded
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue_records import Records
from tests.testbed.processes import wait_for
from tests.testbed.queues import workload_of
from tests.testbed.upstream import crds
from tests.testbed.workloads import pods, running_pods, wait_without_pods

WORKLOADS = "prod.main.team.workloads"
CHAT = "type: inference-service\ngpus: 1\nport: 8000\nreplicas: {}"


@pytest.fixture(scope="module")
def staging():
    return {"other_crds": crds("cert-manager")}


@pytest.fixture(scope="module")
def seen(stage, tmp_path_factory):
    """What earlier steps saw and started."""
    with ExitStack() as guard:
        ada = Member.at(tmp_path_factory.mktemp("ada"), stage.repo.remote, stage.plane)
        yield SimpleNamespace(guard=guard, ada=ada)


def uids(stage, *kinds):
    found = (
        obj
        for kind in kinds
        for obj in stage.client.list(*kind, NAMESPACE, {"gpuplane.dev/submitted": "true"})
    )
    return sorted((obj["kind"], obj["metadata"]["uid"]) for obj in found)


def test_a_member_cancels_a_published_run_without_submit(stage, seen):
    stage.repo.component("team", "runaway")
    stage.repo.component("team", "train")
    stage.publish()
    stage.bootstrap()
    seen.runaway, seen.train = stage.live("Job", "runaway"), stage.live("Job", "train")
    by_hand = isinstance(stage.kueue, KueueByHand)
    if by_hand:
        Records(stage.client).write(seen.runaway)
    stage.kueue.admit(seen.runaway, seen.train)
    running_pods(stage.client, seen.runaway)
    with stage.left_alone(WORKLOADS):
        assert "It stays cancelled" in seen.ada.does("cancel", "team/runaway")
        if by_hand:
            stage.kueue.evict(seen.runaway)
        wait_without_pods(stage.client, seen.runaway)


def test_the_grant_is_synced_and_the_injected_certificate_stays(stage, seen, tmp_path):
    with_submit(stage.repo)
    stage.release()
    guard = stage.published("shared/guard.yaml")
    with stage.left_alone("prod.main.shared"):
        seen.guard.enter_context(guard_behind_service(stage.client, guard, tmp_path))
    wait_until_guarded(stage.client.acting_as("ada", "team-members"), NAMESPACE, IMAGE)


def test_submitted_work_is_never_pruned(stage, seen):
    seen.ada.write("train.py", "print(1)\n")
    seen.ada.does(
        "run", "team", f"--image={IMAGE}", "--gpus=16", "--code=.", "--detach", "--", "python", "train.py"
    )
    # A copy of a published Job has the annotation by which Argo CD knows its own.
    copy = bare_job("copy", NAMESPACE, IMAGE)
    copy["metadata"]["annotations"] = {
        key: value for key, value in seen.train["metadata"]["annotations"].items() if "argocd" in key
    }
    assert copy["metadata"]["annotations"]
    ada = stage.client.acting_as("ada", "team-members")
    with pytest.raises(ApiError, match="reserved-keys"):
        ada.create(copy)
    ada.create(bare_job("plain", NAMESPACE, IMAGE))
    kinds = [
        ("batch/v1", "Job"),
        ("v1", "Service"),
        ("v1", "Secret"),
        ("networking.k8s.io/v1", "NetworkPolicy"),
    ]
    before = uids(stage, *kinds)
    assert {kind for kind, _ in before} >= {"Job", "Service", "Secret"}
    stage.repo.component("team", "brief", CHAT.format(1))
    stage.release()
    brief = stage.live("Deployment", "brief")
    stage.repo.remove("tenants/team/brief.yaml")
    stage.release()
    stage.client.wait_gone(brief)
    assert uids(stage, *kinds) == before


def test_without_the_guard_syncs_retries_and_services_go_on(stage, seen):
    seen.guard.close()
    with pytest.raises(ApiError, match="failed calling webhook"):
        stage.client.acting_as("ada", "team-members").create(bare_job("late", NAMESPACE, IMAGE))
    stage.repo.component("team", "chat", CHAT.format(2))
    stage.repo.component("team", "next")
    stage.release()
    assert stage.live("Job", "next")
    chat = stage.live("Deployment", "chat")
    wait_for("the service's pods", lambda: len(pods(stage.client, chat)) == 2)
    plain = stage.client.get(ref("batch/v1", "Job", "plain", NAMESPACE))
    stage.kueue.admit(plain)
    for job in (seen.train, plain):
        [first] = running_pods(stage.client, job)
        end_pod(stage.client, first, 1)
        [second] = running_pods(stage.client, job)
        assert second["metadata"]["uid"] != first["metadata"]["uid"]


def test_the_cancelled_run_has_stayed_cancelled(stage, seen):
    live = stage.client.get(seen.runaway)
    assert (live["metadata"]["uid"], is_suspended(live)) == (seen.runaway["metadata"]["uid"], True)
    assert workload_of(stage.client, live)["spec"]["active"] is False
    [run] = (run for run in seen.ada.reads("runs", "team")["runs"] if run["component"] == "runaway")
    assert run["phase"] == "cancelled"
