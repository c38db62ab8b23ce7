"""Services roll without downtime where they can, and keep their replicas when an autoscaler arrives."""

import pytest

from tests.release.plan.test_plan import TO_SURGE, consequences, lines
from tests.release.small import PLATFORM, add_run, add_service, add_tenant, publish
from tests.support.repo import objects_in

SURGE = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
ONE_SHORT = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
RECREATE = {"type": "Recreate"}


def chat(repo):
    return repo.render("--env", "dev").one("Deployment", "/nlp/", "chat")


def test_a_run_that_borrows_does_not_count_and_one_that_does_not_is_named(live):
    add_tenant(live, "nlp", traits=["burst"])
    add_run(live, "nlp", "big", more="gpus: 8\ntraits: [burst]")
    assert chat(live)["spec"]["strategy"] == SURGE
    add_run(live, "nlp", "big", more="gpus: 5")
    publish(live)
    add_service(live, "nlp", "chat", 2)
    assert lines(consequences(live)) == [
        "! nlp/chat: the service rolls with downtime: one more replica needs 1 h100 GPU, "
        f"for which the guarantee of 8 has no room beside big, train. {TO_SURGE}"
    ]
    add_service(live, "nlp", "chat", 2, "rollout: surge")
    preempted = "may be preempted: chat has a higher priority, and the h100 guarantee does not cover both"
    assert lines(consequences(live)) == [
        "- nlp/chat: the service rolls without downtime",
        f"! nlp/big: the run big-HASH {preempted}",
        f"! nlp/train: the run train-1c4cb387 {preempted}",
    ]


def test_replace_overrides_and_is_named(live):
    add_service(live, "nlp", "chat", 2, "rollout: replace")
    assert chat(live)["spec"]["strategy"] == RECREATE
    assert lines(consequences(live)) == [
        "! nlp/chat: the service rolls with downtime: it has rollout: replace"
    ]
    add_service(live, "nlp", "chat", 2, "rollout: replace\nreplicas: 2")
    assert chat(live)["spec"]["strategy"] == ONE_SHORT


def test_a_held_tenant_loses_the_pods_that_a_roll_stops(live):
    add_service(live, "nlp", "chat", more="replicas: 6")
    add_tenant(live, "nlp", state="held")
    publish(live)
    add_service(live, "nlp", "chat", 2, "replicas: 6")
    assert "! nlp/chat: the service rolls, and loses each pod that stops: the tenant is held" in lines(
        consequences(live)
    )


NEVER = {
    "only one node can mount its volume disk": "gpus: 1\nvolumes: {disk: /disk}",
    "needs 8 h100 GPUs, and the tenant's services leave 0, borrowing included": "gpus: 8\nreplicas: 2",
    "the 2 h100 nodes have no room for 3 of its replicas": "gpus: 5\nreplicas: 2",
}


@pytest.mark.parametrize("reason", NEVER)
def test_a_surge_that_could_never_start_is_refused_and_never_chosen(lab, reason):
    lab.set(PLATFORM, "main", nodes={"h100": 2})
    lab.set("environments/prod.yaml", "prod", spare={})
    lab.set("tenants/team/tenant.yaml", "team", quota={"prod": {"h100": 16}})
    lab.component("team", "disk", "type: volume\nsize: 1Gi\nstorageClass: block")
    spec = f"type: inference-service\n{NEVER[reason]}"
    lab.component("team", "chat", spec)
    assert lab.render().one("Deployment", "/team/")["spec"]["strategy"] in (ONE_SHORT, RECREATE)
    path = lab.component("team", "chat", f"rollout: surge\n{spec}")
    result = lab.check()
    assert result.places == [("cannot-surge", path, 5)]
    assert reason in result.findings[0]["message"]


def test_a_replica_that_spans_nodes_cannot_surge(lab):
    path = lab.component("team", "chat", "rollout: surge\ntype: llm-service\nmodel: /m\ngpus: 16")
    assert lab.check().places == [("cannot-surge", path, 5)]


def replicas(repo):
    """Returns the count that chat has in dev, and the objects in which Argo CD ignores it."""
    files = repo.files_at("env/dev")
    [service] = (
        body for body in objects_in(repo.workloads("dev", "nlp")["chat"]) if body["kind"] == "Deployment"
    )
    rules = [
        rule
        for body in objects_in(files["argocd/tenants/nlp.yaml"])
        for rule in body["spec"].get("ignoreDifferences", ())
    ]
    return service["spec"].get("replicas"), [
        rule["name"] for rule in rules if "/spec/replicas" in rule["jsonPointers"]
    ]


def test_a_published_count_stays_and_is_ignored_for_as_long_as_an_autoscaler_does(live):
    live.set(PLATFORM, "main", addons=["keda"])
    awake = "traits: [{autoscale: {min: 0, max: 2, awake: {from: 0 8 * * *, until: 0 9 * * *}}}]"
    for spec, expected in (
        ("replicas: {min: 1, max: 4}", (None, [])),
        ("replicas: 3", (3, [])),
        ("replicas: {min: 2, max: 4}", (3, ["chat"])),
        (awake, (2, ["chat"])),
        ("replicas: 2", (2, [])),
    ):
        add_service(live, "nlp", "chat", more=spec)
        publish(live)
        assert replicas(live) == expected
    assert live.run("verify", "dev").code == 0


def test_argo_cd_ignores_what_is_published_when_a_tenant_is_refused(live):
    def release(count, *, is_refused):
        add_service(live, "nlp", "chat", more=f"replicas: {count}")
        add_run(live, "nlp", "huge", more=f"gpus: {64 if is_refused else 1}")
        publish(live, code=int(is_refused))
        return replicas(live)

    release(3, is_refused=False)
    assert release("{min: 2, max: 4}", is_refused=True) == (3, [])
    assert release("{min: 2, max: 4}", is_refused=False) == (3, ["chat"])
    assert release(2, is_refused=True) == (3, ["chat"])
