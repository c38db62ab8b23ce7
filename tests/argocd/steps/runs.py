"""A tenant comes, runs its work through every kind of change, and goes."""

from types import SimpleNamespace

import pytest

from tests.testbed import inventory
from tests.testbed.argocd_stage import PLATFORM
from tests.testbed.client import holds, ref
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue import API as KUEUE
from tests.testbed.workloads import pods, running_pods, wait_without_pods

NAMESPACE = "nlp-prod"
WORKLOADS = "prod.main.nlp.workloads"
TRAIN = "gpus: 16\nimage: ghcr.io/acme/train:{}"


@pytest.fixture(scope="module")
def seen():
    """What earlier steps saw."""
    return SimpleNamespace()


def uid(obj):
    return obj["metadata"]["uid"]


def pod_uids(stage, job):
    return {uid(pod) for pod in running_pods(stage.client, job)}


def assert_undisturbed(stage, seen):
    job = stage.client.get(seen.job)
    assert (uid(job), job["spec"]["suspend"]) == (uid(seen.job), False)
    assert job["metadata"]["generation"] == seen.job["metadata"]["generation"]
    assert pod_uids(stage, job) == seen.pods


def note_running(stage, seen):
    seen.pods = pod_uids(stage, seen.job)
    seen.job = stage.client.get(seen.job)


def add_volume(stage, name, size):
    stage.repo.component("nlp", name, f"type: volume\nstorageClass: shared\nsize: {size}")


def size_of(claim):
    return claim["spec"]["resources"]["requests"]["storage"]


def may_read_secrets(stage):
    attributes = {"namespace": NAMESPACE, "verb": "get", "resource": "secrets"}
    review = ref("authorization.k8s.io/v1", "SubjectAccessReview")
    spec = {"user": "ada", "groups": ["nlp-members"], "resourceAttributes": attributes}
    return stage.client.create(review | {"spec": spec})["status"]["allowed"]


def test_a_merged_tenant_needs_no_step_by_hand(stage):
    growable = {"provisioner": "testbed.example.com", "allowVolumeExpansion": True}
    stage.client.create(ref("storage.k8s.io/v1", "StorageClass", "cephfs") | growable)
    stage.bootstrap()
    assert not may_read_secrets(stage)

    stage.repo.tenant("nlp", "storage: 1Ti\nquota: {prod: {h100: {gpus: 16, borrow: 0}}}")
    stage.repo.component("nlp", "train", TRAIN.format("v1"))
    add_volume(stage, "data", "10Gi")
    add_volume(stage, "scratch", "10Gi")
    stage.release()
    assert may_read_secrets(stage)
    for name in ("data", "scratch"):
        stage.client.create(inventory.volume_for(stage.live("PersistentVolumeClaim", name)))


def test_the_run_is_born_suspended(stage, seen):
    seen.job = stage.live("Job", "train")
    created = seen.job["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"]
    assert '"suspend":true' in created


def test_it_stays_synced_when_admitted_evicted_and_readmitted(stage, seen):
    stage.assert_synced_through_eviction(WORKLOADS, seen.job)
    note_running(stage, seen)
    assert len(seen.pods) == 2


def test_it_keeps_its_pods_through_an_unrelated_commit(stage, seen):
    stage.repo.component("team", "other")
    stage.release()
    assert_undisturbed(stage, seen)


def test_it_keeps_its_pods_when_its_template_changes_and_a_second_run_is_queued(stage, seen):
    path = "components/training-job/template.jsonnet"
    change = "{ job+: { spec+: { template+: { spec+: { terminationGracePeriodSeconds: 77 } } } } }"
    stage.repo.write(path, f"function(params, ctx) ({stage.repo.read(path)})(params, ctx) + {change}")
    stage.repo.component("nlp", "waiting")
    stage.release()
    assert stage.live("Job", "waiting")["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] == 77
    stage.argo.wait_health(WORKLOADS, "Suspended")
    assert_undisturbed(stage, seen)


def test_a_volume_grows_beside_the_running_and_the_queued_run(stage, seen):
    claim = stage.live("PersistentVolumeClaim", "data")
    stage.client.wait(claim, "to be bound", lambda live: live["status"]["phase"] == "Bound")
    add_volume(stage, "data", "20Gi")
    stage.release()
    assert size_of(stage.client.get(claim)) == "20Gi"
    assert stage.live("Job", "waiting")["spec"]["suspend"]
    assert_undisturbed(stage, seen)


def test_it_keeps_its_pods_when_argo_cd_heals_the_job_itself(stage, seen):
    stage.client.patch(seen.job, {"metadata": {"labels": {"cost/center": "forged"}}})
    stage.client.wait(
        seen.job, "to be healed", lambda live: live["metadata"]["labels"]["cost/center"] == "cc-1"
    )
    stage.settle()
    assert_undisturbed(stage, seen)


def test_it_keeps_its_pods_through_a_rollback(stage, seen):
    def priority():
        return stage.client.get(ref(KUEUE, "WorkloadPriorityClass", "low.prod"))["value"]

    stage.repo.edit(PLATFORM, "low: 100", "low: 200")
    stage.release()
    assert priority() == 200
    stage.gpuplane("rollback", "prod")
    stage.settle()
    assert priority() == 100
    assert_undisturbed(stage, seen)


def test_a_healed_run_too_stays_synced_through_eviction(stage, seen):
    stage.repo.remove("tenants/nlp/waiting.yaml")
    stage.release("--resume")
    stage.assert_synced_through_eviction(WORKLOADS, seen.job)


def test_a_changed_image_replaces_the_run(stage, seen):
    stage.repo.component("nlp", "train", TRAIN.format("v2"))
    stage.release()
    stage.client.wait_gone(seen.job)
    wait_without_pods(stage.client, seen.job)
    seen.job = stage.live("Job", "train")
    stage.kueue.admit(seen.job)
    images = {pod["spec"]["containers"][0]["image"] for pod in running_pods(stage.client, seen.job)}
    assert images == {"ghcr.io/acme/train:v2"}


def test_a_finished_run_is_not_repeated_and_a_removed_volume_stays(stage, seen):
    finished = running_pods(stage.client, seen.job)
    for pod in finished:
        end_pod(stage.client, pod, 0)
    stage.client.wait(seen.job, "to complete", lambda live: holds(live, "Complete"))
    seen.claims = [stage.live("PersistentVolumeClaim", name) for name in ("data", "scratch")]
    stage.repo.remove("tenants/nlp/scratch.yaml")
    stage.release()
    assert holds(stage.client.get(seen.job), "Complete")
    assert {*map(uid, pods(stage.client, seen.job))} == {*map(uid, finished)}
    assert_kept(stage, *seen.claims)


def assert_kept(stage, *objects):
    for obj in objects:
        live = stage.client.get(obj)
        assert live and uid(live) == uid(obj) and "deletionTimestamp" not in live["metadata"]


def test_deleting_its_job_runs_it_again(stage, seen):
    stage.client.delete(seen.job)
    seen.job = stage.client.wait(seen.job, "to be made again", lambda live: uid(live) != uid(seen.job))
    stage.kueue.admit(seen.job)
    assert len(running_pods(stage.client, seen.job)) == 2


def test_removing_the_last_component_frees_its_gpus(stage):
    job = stage.live("Job", "other")
    stage.kueue.admit(job)
    running_pods(stage.client, job)
    stage.repo.remove("tenants/team/other.yaml")
    stage.release()
    stage.client.wait_gone(job)
    wait_without_pods(stage.client, job)


def test_removing_the_tenant_keeps_its_data_and_takes_all_else(stage, seen):
    published = stage.published("/tenants/nlp/")
    kept = [
        stage.client.get(ref("v1", "Namespace", NAMESPACE)),
        stage.client.get(ref("networking.k8s.io/v1", "NetworkPolicy", "default-deny", NAMESPACE)),
        *seen.claims,
    ]
    stage.repo.remove("tenants/nlp")
    stage.release()

    assert_kept(stage, *kept)
    left = {uid(live) for body in published if (live := stage.client.get(body))}
    assert left <= {*map(uid, kept)}
    assert not may_read_secrets(stage)
    wait_without_pods(stage.client, seen.job)
    names = [name for kind in ("Application", "AppProject") for name in stage.argo.objects(kind, "prod")]
    assert not [name for name in names if ".nlp." in name]
