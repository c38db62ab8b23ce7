"""A tenant is renamed while its quota is full of work."""

import pytest

from tests.support.renames import rename
from tests.testbed import busy_tenant
from tests.testbed.argocd import application
from tests.testbed.workloads import running_pods

NAMESPACE = "team-prod"
WORKLOADS = "prod.main.team.workloads"


@pytest.fixture(scope="module")
def staging():
    return {"prepare": lambda repo: busy_tenant.fill(repo, "prod")}


def identities(stage):
    argo = [
        obj for kind in ("Application", "AppProject") for obj in stage.argo.objects(kind, "prod").values()
    ]
    return busy_tenant.identities(stage.client, NAMESPACE), {obj["metadata"]["uid"] for obj in argo}


def report(stage, command):
    return stage.repo.report(command, "--env", "prod", "--kubeconfig", stage.plane.kubeconfig)


def owner(stage):
    [namespace] = (
        obj for obj in stage.client.list("v1", "Namespace") if obj["metadata"]["name"] == NAMESPACE
    )
    return namespace["metadata"]["labels"]["cost/project"]


def test_nothing_is_replaced_even_if_the_old_application_sees_the_release_first(stage):
    stage.bootstrap()
    stage.kueue.admit(stage.live("Job", "train"))
    for kind, name in (("Job", "train"), ("Deployment", "chat")):
        running_pods(stage.client, stage.live(kind, name))
    assert stage.live("Deployment", "chat")["spec"]["strategy"]["type"] == "Recreate"
    before = identities(stage)

    rename(stage.repo, "team", "crew", ["prod"])
    stage.publish()
    for name in (WORKLOADS, "prod.main.team.tenancy"):
        stage.argo.refresh(name)
        stage.argo.wait_app(
            name, "to miss its folder", lambda app: "not exist" in str(app["status"].get("conditions"))
        )
    stage.settle()
    assert (identities(stage), owner(stage)) == (before, "crew")
    assert "/crew/" in stage.client.get(application(WORKLOADS))["spec"]["source"]["path"]
    assert busy_tenant.can_call_chat(stage.client, "prod")
    assert report(stage, "drift")["clusters"][0]["actions"] == []


def test_a_rollback_and_the_next_release_replace_nothing_either(stage):
    before = identities(stage)
    for command, name in ((("rollback", "prod"), "team"), (("publish", "prod", "--resume"), "crew")):
        stage.gpuplane(*command)
        stage.settle()
        assert (identities(stage), owner(stage)) == (before, name)


def test_its_work_can_then_be_changed_and_stopped(stage):
    job = stage.live("Job", "train")
    stage.repo.remove("tenants/crew/train.yaml")
    stage.repo.component("crew", "chat", f"{busy_tenant.CHAT}\nimage: ghcr.io/acme/app:v2")
    stage.release()
    stage.client.wait_gone(job)
    assert (
        stage.live("Deployment", "chat")["spec"]["template"]["metadata"]["labels"]["cost/project"] == "crew"
    )


def test_without_work_its_queues_can_take_its_new_name(stage):
    claim = stage.live("PersistentVolumeClaim", "data")
    stage.repo.remove("tenants/crew/chat.yaml")
    stage.release()
    stage.repo.set("tenants/crew/tenant.yaml", "crew", queues={})
    stage.release()
    stage.argo.wait("all to be there", lambda: all(map(stage.client.get, stage.published("main/tenants/"))))
    stage.settle()
    assert stage.live("PersistentVolumeClaim", "data")["metadata"]["uid"] == claim["metadata"]["uid"]
    assert report(stage, "drift")["clusters"][0]["actions"] == []
