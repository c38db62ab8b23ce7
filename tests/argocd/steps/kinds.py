"""Every queued kind in one Application, on hardware with a topology, through all that Kueue does to it.

No operator runs but Kubernetes' own, so the other kinds have no pods, and an InferenceService no Deployment.
"""

import json
from types import SimpleNamespace

import pytest

from tests.cluster.test_catalogue_kueue import job_from
from tests.support.repo import PROJECT, objects_in
from tests.testbed.admissions import KINDS, is_suspended
from tests.testbed.argocd import application
from tests.testbed.argocd_stage import PLATFORM
from tests.testbed.client import describe
from tests.testbed.workloads import component_of, of_kind, running_pods

WORKLOADS = "prod.main.team.workloads"
TENANT = "tenants/team/tenant.yaml"
RUNS = {
    "Job": "components/training-job/examples/fine-tune.yaml",
    "JobSet": "components/training-job/examples/gang.yaml",
    "TrainJob": "components/training-job/examples/trainer.yaml",
    "PyTorchJob": "components/training-job/examples/pytorch.yaml",
    "MPIJob": "components/training-job/examples/horovod.yaml",
    "RayJob": "components/ray-job/examples/tune.yaml",
}
SERVICES = {
    "CronJob": "components/scheduled-job/examples/nightly-eval.yaml",
    "Deployment": "traits/autoscale/examples/office-hours.yaml",
    "LeaderWorkerSet": "components/llm-service/examples/two-nodes.yaml",
    "InferenceService": "components/kserve-model/examples/classifier.yaml",
}


@pytest.fixture(scope="module")
def seen():
    """What earlier steps saw."""
    return SimpleNamespace()


def add(stage, example, name=None, **fields):
    [document] = objects_in((PROJECT / example).read_text())
    name = name or document["metadata"]["name"]
    stage.repo.add(f"tenants/team/{name}.yaml", "Component", name, document["spec"] | fields)


def states(stage, objects):
    """Any write to a spec raises its generation, also one that is undone at once."""
    found = (stage.client.get(each) for each in objects)
    return {
        describe(live): (live["spec"], live["metadata"]["uid"], live["metadata"]["generation"])
        for live in found
    }


def health_by_kind(app):
    return {each["kind"]: each.get("health", {}).get("status") for each in app["status"]["resources"]}


def applied_by_a_release(stage):
    earlier = len(stage.argo.results(WORKLOADS))
    stage.release()
    results = stage.argo.results(WORKLOADS)[earlier:]
    assert all("status: 'Synced'" in each["msg"] for each in results), results
    return {(each["kind"], each["name"]) for each in results}


def test_every_queued_kind_is_here():
    assert {*RUNS, *SERVICES} == {kind["kind"] for kind in KINDS if "integration" in kind}


def test_all_are_born_suspended_and_are_synced_with_the_servers_defaults(stage, seen):
    stage.repo.set(TENANT, "team", state="held")
    stage.publish()
    stage.bootstrap()
    for example in (*RUNS.values(), *SERVICES.values()):
        add(stage, example)
    scaled = ["metrics", {"autoscale": {"min": 1, "max": 2, "gpuUse": 80}}]
    add(stage, SERVICES["LeaderWorkerSet"], "scaled", traits=scaled)
    stage.release()
    published = stage.published("/workloads/")
    seen.runs = [stage.client.get(body) for body in of_kind(published, *RUNS)]
    seen.services = [stage.client.get(body) for body in of_kind(published, *SERVICES)]
    assert {each["kind"] for each in (*seen.runs, *seen.services)} == {*RUNS, *SERVICES}
    for live in (*seen.runs, *of_kind(seen.services, "CronJob")):
        sent = live["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"]
        assert is_suspended(json.loads(sent)) and is_suspended(live), describe(live)
    with stage.left_alone(WORKLOADS):
        stage.kueue.receive(*seen.runs, *seen.services)


def test_a_runtime_is_there_before_its_train_job(stage):
    runtime, job = (stage.live(kind, "trainer")["metadata"] for kind in ("TrainingRuntime", "TrainJob"))
    assert runtime["creationTimestamp"] < job["creationTimestamp"]


def test_queued_runs_are_suspended_and_hold_back_no_later_sync(stage, seen):
    """A second TrainJob makes it a sync of two waves, between which Argo CD waits for health."""
    health = health_by_kind(stage.client.get(application(WORKLOADS)))
    assert {health[kind] for kind in RUNS} == {"Suspended"}
    add(stage, RUNS["TrainJob"], "second")
    assert {kind for kind, _ in applied_by_a_release(stage)} == {"TrainingRuntime", "TrainJob"}


def test_all_stay_synced_when_admitted_evicted_and_readmitted(stage, seen):
    [schedule] = of_kind(seen.services, "CronJob")
    owner = {key: schedule[key] for key in ("apiVersion", "kind")}
    owner |= {key: schedule["metadata"][key] for key in ("name", "uid")}
    job = job_from(schedule)
    job["metadata"]["ownerReferences"] = [owner]
    seen.runs.append(stage.client.create(job))
    stage.repo.edit(TENANT, "  state: held\n", "")
    stage.publish()
    stage.assert_synced_through_eviction(WORKLOADS, *seen.runs)
    seen.admitted = states(stage, seen.runs)
    for name, (spec, *_) in seen.admitted.items():
        assert '{"name": "kueue.x-k8s.io/topology"}' in json.dumps(spec), f"{name} has no scheduling gate"


def test_services_stay_synced_when_scaled_and_evicted(stage, seen):
    seen.scaled = [each for each in seen.services if component_of(each) in ("assistant", "scaled")]
    [deployment] = of_kind(seen.scaled, "Deployment")
    with stage.left_alone(WORKLOADS):
        for service in seen.scaled:
            stage.client.patch(service, {"spec": {"replicas": 2}}, subresource="scale", manager="keda")
        stage.kueue.evict_pod(running_pods(stage.client, deployment)[0])
        running_pods(stage.client, deployment)


def test_an_unrelated_commit_applies_none_of_them(stage, seen):
    before = states(stage, seen.services)
    stage.repo.component("team", "unrelated")
    applied = applied_by_a_release(stage)
    assert applied == {("Job", stage.live("Job", "unrelated")["metadata"]["name"])}
    assert states(stage, [*seen.runs, *seen.services]) == seen.admitted | before


def test_a_changed_service_gets_its_change_and_keeps_its_replicas(stage, seen):
    for name in map(component_of, seen.services):
        stage.repo.set(f"tenants/team/{name}.yaml", name, envVars={"RELEASE": "the-second"})
    stage.release()
    for name, (spec, *_) in states(stage, seen.services).items():
        assert "the-second" in json.dumps(spec), name
    assert [stage.client.get(each)["spec"]["replicas"] for each in seen.scaled] == [2, 2]
    assert states(stage, seen.runs) == seen.admitted


def test_healing_a_run_keeps_what_kueue_gave_it(stage, seen):
    synced = [run for run in seen.runs if component_of(run) != "nightly-eval"]
    for run in synced:
        stage.client.patch(run, {"metadata": {"labels": {"cost/center": "forged"}}})
    for run in synced:
        stage.client.wait(
            run, "to be healed", lambda live: live["metadata"]["labels"]["cost/center"] == "cc-1"
        )
    stage.settle()
    assert states(stage, seen.runs) == seen.admitted


def test_healed_runs_too_stay_synced_through_eviction(stage, seen):
    stage.assert_synced_through_eviction(WORKLOADS, *seen.runs)


def test_a_failed_run_degrades_its_application(stage):
    failed = {"type": "Failed", "status": "True", "reason": "FailedJobs", "message": ""}
    conditions = [failed | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
    stage.client.patch(
        stage.live("JobSet", "gang"), {"status": {"conditions": conditions}}, subresource="status"
    )
    stage.argo.wait_health(WORKLOADS, "Degraded")
    health = health_by_kind(stage.client.get(application(WORKLOADS)))
    assert (health["JobSet"], health["RayJob"]) == ("Degraded", "Healthy")


def test_components_that_go_together_with_their_add_ons_are_pruned(stage):
    published = stage.published("/workloads/")
    for name in {*map(component_of, published)}:
        stage.repo.remove(f"tenants/team/{name}.yaml")
    stage.repo.set(PLATFORM, "main", addons=[])
    stage.release()
    for body in published:
        stage.client.wait_gone(body)
