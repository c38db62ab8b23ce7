"""Whatever goes wrong in one tenant's Applications stays there, and ends."""

import yaml

from tests.testbed.argocd import application, operation
from tests.testbed.client import ref
from tests.testbed.workloads import running_pods

WORKLOADS = "prod.main.team.workloads"
BY_HAND = "clusters/main/tenants/team/workloads/by-hand.yaml"
RBAC = "rbac.authorization.k8s.io"
ADMIN = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "admin"}}
FORBIDDEN = [
    ref("v1", "ConfigMap", "elsewhere", "speech-prod"),
    ref(f"{RBAC}/v1", "Role", "role", "team-prod"),
    ref(f"{RBAC}/v1", "RoleBinding", "binding", "team-prod") | ADMIN,
    ref(f"{RBAC}/v1", "ClusterRoleBinding", "cluster-binding") | ADMIN,
    ref("networking.k8s.io/v1", "NetworkPolicy", "open", "team-prod") | {"spec": {"podSelector": {}}},
    ref("v1", "ResourceQuota", "quota", "team-prod"),
    ref("kueue.x-k8s.io/v1beta2", "LocalQueue", "queue", "team-prod")
    | {"spec": {"clusterQueue": "speech-prod"}},
]


def add_tenant(stage, name):
    stage.repo.tenant(name, "storage: 1Ti\nquota: {prod: {h100: 8}}")


def failing(stage, name):
    """The Application's operation, once it has failed and waits to be tried again."""
    stage.argo.refresh(name)

    def waits(app):
        return "operation" in app and operation(app).get("retryCount") and operation(app).get("syncResult")

    return operation(stage.argo.wait_app(name, "to fail", waits))


def test_a_tenants_folder_reaches_no_other_namespace_and_no_access_policy_or_quota(stage):
    add_tenant(stage, "speech")
    stage.repo.component("speech", "train")
    stage.repo.component("team", "data", "type: volume\nstorageClass: block\nsize: 10Gi")
    stage.release()
    stage.push_by_hand({BY_HAND: yaml.safe_dump_all(FORBIDDEN)})
    results = {each["name"]: each["message"] for each in failing(stage, WORKLOADS)["syncResult"]["resources"]}
    for body in FORBIDDEN:
        assert "not permitted in project" in results[body["metadata"]["name"]]
        assert stage.client.get(body) is None


def test_the_next_commit_mends_a_failed_sync_without_waiting_for_its_retries_to_end(stage):
    failed = failing(stage, WORKLOADS)
    stage.push_by_hand({BY_HAND: None})
    stage.settle()
    mended = operation(stage.client.get(application(WORKLOADS)))
    assert (mended["phase"], mended["startedAt"]) == ("Succeeded", failed["startedAt"])


def test_a_removal_that_hangs_holds_back_no_other_tenant(stage):
    job = stage.live("Job", "train")
    stage.kueue.admit(job)
    running_pods(stage.client, job)
    stage.client.patch(job, {"metadata": {"finalizers": ["example.com/stuck"]}})
    hanging = ["prod.main.speech.workloads", "prod.main.speech.tenancy", "prod.speech.workloads"]
    stage.repo.remove("tenants/speech")
    stage.publish()
    stage.argo.refresh("prod.gpuplane")
    stage.client.wait(job, "to be deleted", lambda live: "deletionTimestamp" in live["metadata"])
    stage.client.wait_gone(ref(f"{RBAC}/v1", "RoleBinding", "member", "speech-prod"))

    add_tenant(stage, "vision")
    stage.publish()
    stage.settle(but=["prod.gpuplane", *hanging])
    assert stage.client.get(application(hanging[0]))

    stage.client.patch(job, {"metadata": {"finalizers": []}})
    stage.settle()


def test_a_tenant_whose_sync_keeps_failing_can_be_removed(stage):
    """Argo CD finalizes no Application while its sync is being retried, so the retries have to end."""
    stage.repo.component("team", "data", "type: volume\nstorageClass: block\nsize: 20Gi")
    stage.publish()
    assert "PersistentVolumeClaim" in str(failing(stage, WORKLOADS)["syncResult"])  # it is not bound
    stage.repo.remove("tenants/team")
    stage.publish()
    stage.argo.refresh("prod.gpuplane")
    stage.client.wait(
        application(WORKLOADS), "to be deleted", lambda live: "deletionTimestamp" in live["metadata"]
    )

    def has_gone():
        """Skips the minutes in which it would use up its retries."""
        app = stage.client.get(application(WORKLOADS))
        if app and "operation" in app and operation(app)["retryCount"] < 50:
            late = {"retryCount": 50, "finishedAt": "2026-01-01T00:00:00Z"}
            stage.client.patch(app, {"status": {"operationState": late}})
            stage.argo.refresh(WORKLOADS)
        return app is None

    stage.argo.wait(f"{WORKLOADS} to go", has_gone)
    stage.settle()
