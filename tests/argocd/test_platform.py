"""Argo CD's own objects: bootstrapping, health, mistakes, a new repository and a second environment."""

import json

import pytest

from tests.support.git import git
from tests.testbed.admissions import KINDS, RealKueue
from tests.testbed.argocd import SETTINGS, application, settings
from tests.testbed.argocd_stage import OTHER_SETTINGS, PLATFORM, kubectl
from tests.testbed.client import ApiError, ref
from tests.testbed.kueue import API as KUEUE
from tests.testbed.members import member_of, refusal, wait_until_limited
from tests.testbed.workloads import running_pods

ROOT = "prod.gpuplane"
SHARED = "prod.main.shared"
TENANCY = "prod.main.team.tenancy"
TENANT = "tenants/team/tenant.yaml"
HEALTH_KEYS = {
    *(f"resource.customizations.health.kueue.x-k8s.io_{kind}" for kind in ("ClusterQueue", "LocalQueue")),
    *(
        f"resource.customizations.health.{kind['apiVersion'].partition('/')[0]}_{kind['kind']}"
        for kind in KINDS
        if "health" in kind
    ),
}


def work(stage):
    """The identities of prod's Applications, projects and running pods."""
    found = [
        each for kind in ("Application", "AppProject") for each in stage.argo.objects(kind, "prod").values()
    ]
    found += running_pods(stage.client, stage.live("Job", "train"))
    return {each["metadata"]["uid"] for each in found if each["metadata"]["name"] != ROOT}


def report_queues(stage, status, cluster_reason, local_reason):
    """Without the real Kueue, write the condition that it would."""
    if isinstance(stage.kueue, RealKueue):
        return
    reasons = {"ClusterQueue": cluster_reason, "LocalQueue": local_reason}
    for queue in (body for body in stage.published("/team/tenancy/") if body["kind"] in reasons):
        active = {"type": "Active", "status": status, "reason": reasons[queue["kind"]], "message": ""}
        conditions = [active | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
        stage.client.patch(
            queue, {"status": {"conditions": conditions}}, subresource="status", manager="kueue"
        )


def test_one_kubectl_apply_brings_everything_up(stage):
    stage.repo.component("team", "train")
    stage.publish()
    stage.bootstrap()
    with stage.left_alone(*stage.argo.objects("Application", "prod")):
        stage.kueue.admit(stage.live("Job", "train"))
    synced = [*stage.published("main/shared/"), *stage.published("main/tenants/")]
    assert not [body for body in synced if not stage.client.get(body)]


def test_a_member_cannot_pass_a_secret_off_as_an_applications(stage):
    """Argo CD prunes it as that Application's. With a finalizer, the Application would stay OutOfSync."""
    member, secret = member_of(stage.client, "team-members"), ref("v1", "Secret", "bait", "team-prod")
    wait_until_limited(member, "team-prod")
    secret["metadata"]["annotations"] = {"argocd.argoproj.io/tracking-id": f"{SHARED}:/Secret:team-prod/bait"}
    assert "tracking-id" in refusal(lambda: member.create(secret))

    stage.client.create(secret)
    stage.argo.refresh(SHARED)
    stage.client.wait_gone(secret)
    stage.settle()


def test_health_checks_join_settings_that_were_applied_on_the_client(stage):
    live = stage.client.get(SETTINGS)
    assert {key: value for key, value in live["data"].items() if key not in HEALTH_KEYS} == OTHER_SETTINGS
    assert live["data"].keys() >= HEALTH_KEYS
    assert live["metadata"]["labels"]["app.kubernetes.io/name"] == "argocd-cm"


def test_the_settings_can_be_applied_again_and_a_lost_health_check_returns(stage):
    kubectl(stage.plane, "apply", "-f", "-", stdin=json.dumps(settings(OTHER_SETTINGS)))
    stage.settle()
    before = stage.client.get(SETTINGS)["data"]
    stage.client.patch(SETTINGS, {"data": {min(HEALTH_KEYS): None}})
    stage.client.wait(SETTINGS, "to be healed", lambda live: min(HEALTH_KEYS) in live["data"])
    stage.settle()
    assert stage.client.get(SETTINGS)["data"] == before
    assert before.keys() == {*HEALTH_KEYS, *OTHER_SETTINGS}


def test_a_working_queue_is_healthy(stage):
    report_queues(stage, "True", "Ready", "Ready")
    stage.argo.wait_health(TENANCY, "Healthy")


def test_a_held_tenant_is_suspended(stage):
    stage.repo.set(TENANT, "team", state="held")
    stage.release()
    report_queues(stage, "False", "Stopped", "ClusterQueueIsInactive")
    stage.argo.wait_health(TENANCY, "Suspended")
    stage.repo.edit(TENANT, "  state: held\n", "")
    stage.release()


def test_a_queue_whose_flavor_is_missing_is_degraded(stage):
    path = "clusters/main/tenants/team/tenancy/tenancy.yaml"
    good = stage.repo.files_at("env/prod", remote=True)[path]
    stage.push_by_hand({path: good.replace(b"name: cpu.prod", b"name: missing.prod")})
    stage.settle()
    report_queues(stage, "False", "FlavorNotFound", "ClusterQueueIsInactive")
    stage.argo.wait_health(TENANCY, "Degraded")
    stage.push_by_hand({path: good})
    stage.settle()


@pytest.mark.parametrize(
    "finalizers", [[], ["resources-finalizer.argocd.argoproj.io"]], ids=["kubectl", "cascade"]
)
def test_deleting_the_root_application_deletes_no_work(stage, finalizers):
    """Argo CD's UI and CLI add the finalizer before they delete. The root is among its own objects, so Argo CD
    may then wait for it for ever, depending on when its cache learns of the deletion."""
    before, log = work(stage), stage.argo.folder / "argocd-application-controller.log"
    patch = json.dumps({"metadata": {"finalizers": finalizers}})
    kubectl(
        stage.plane, "patch", "application", ROOT, "--namespace=argocd", "--type=merge", f"--patch={patch}"
    )
    stage.client.delete(application(ROOT))

    def has_finalized():
        own = (line for line in log.read_text().splitlines() if f'"application":"{ROOT}"' in line)
        return stage.client.get(application(ROOT)) is None or any(
            "remaining for deletion" in line for line in own
        )

    stage.argo.wait("the root to be finalized", has_finalized)
    try:
        stage.client.patch(application(ROOT), {"metadata": {"finalizers": None}})
    except ApiError as error:
        assert error.status == 404
    stage.client.wait_gone(application(ROOT))
    stage.bootstrap()
    assert work(stage) == before
    assert stage.client.get(SETTINGS)["data"].items() > OTHER_SETTINGS.items()


def test_a_service_that_is_stopped_as_its_tenant_changes_namespace_is_pruned(stage):
    stage.repo.tenant("mover", "quota: {prod: {h100: 1}}")
    source = stage.repo.component("mover", "old", "type: inference-service\ngpus: 1")
    stage.release()
    service = stage.live("Deployment", "old")
    stage.repo.remove(source)
    stage.repo.set("tenants/mover/tenant.yaml", "mover", namespaces={"prod": "moved"})
    stage.release()
    stage.client.wait_gone(service)


def test_a_second_environment_shares_the_cluster_and_takes_over_the_health_checks(stage):
    before = work(stage)
    stage.repo.add(
        "environments/late.yaml", "Environment", "late", {"clusters": ["main"], "promotesFrom": "prod"}
    )
    stage.repo.edit(TENANT, "  quota:\n", "  quota:\n    late: {h100: 8}\n")
    stage.repo.component("team", "train", "env: [prod, late]")
    stage.release()
    stage.gpuplane("promote", "late")
    stage.bootstrap("late")
    with stage.left_alone(*stage.argo.objects("Application", "prod")):
        stage.kueue.admit(stage.live("Job", "train", "late"))
        stage.settle("late")

    apps = [app for env in ("prod", "late") for app in stage.argo.objects("Application", env).values()]
    assert not [each for app in apps for each in app["status"].get("conditions", [])]
    assert stage.client.get(ref(KUEUE, "ResourceFlavor", "h100.late"))
    assert stage.client.get(SETTINGS)["data"].keys() == {*HEALTH_KEYS, *OTHER_SETTINGS}
    assert work(stage) == before


def test_the_repository_moves(stage):
    before, moved = work(stage), stage.repo.remote.with_name("moved.git")
    stage.repo.set(PLATFORM, "lab", repository=moved.as_uri())
    stage.publish()
    git(moved.parent, "clone", "--quiet", "--mirror", stage.repo.remote, moved)
    stage.settle()

    def sources():
        apps = stage.argo.objects("Application", "prod").values()
        return {app["status"]["sync"]["comparedTo"]["source"]["repoURL"] for app in apps}

    stage.argo.wait("all Applications to follow", lambda: sources() == {moved.as_uri()})
    stage.settle()
    assert work(stage) == before
