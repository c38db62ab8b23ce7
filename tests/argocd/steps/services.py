"""A service stays Synced while Kueue, its autoscaler and its author change it."""

import json
import re

from tests.testbed.admissions import RealKueue
from tests.testbed.argocd import SETTINGS, application, is_synced
from tests.testbed.argocd_stage import OTHER_SETTINGS, PLATFORM
from tests.testbed.control_plane import control_plane
from tests.testbed.serving_operators import keda_webhook_if_named
from tests.testbed.upstream import crds
from tests.testbed.workloads import of_kind, running_pods

TENANT = "tenants/team/tenant.yaml"
WORKLOADS = "prod.main.team.workloads"


def release(stage, replicas, gpus=1, image="v1", first=None):
    """The room that the tenant's quota leaves decides the rollout strategy. The Application `first` syncs first."""
    spec = f"type: inference-service\ngpus: {gpus}\nreplicas: {replicas}\nimage: ghcr.io/acme/chat:{image}"
    stage.repo.component("team", "chat", spec)
    stage.publish()
    if first:
        tip = stage.tip()
        stage.argo.refresh(first)
        stage.argo.wait_app(first, "to sync first", lambda app: is_synced(app, tip))
    stage.settle()
    return stage.live("Deployment", "chat")


def set_quota(stage, gpus):
    stage.repo.set(TENANT, "team", quota={"prod": {"h100": gpus}})


def test_settings_that_were_applied_on_the_server_are_kept(stage):
    data = stage.client.get(SETTINGS)["data"]
    assert data.items() > OTHER_SETTINGS.items()


def test_a_service_stays_synced_while_its_pods_start(stage):
    service = release(stage, 1)
    with stage.left_alone(WORKLOADS):
        running_pods(stage.client, service)
    stage.argo.wait_health(WORKLOADS, "Healthy")
    changed_by_webhook = "kueue.x-k8s.io/queue-name" in service["spec"]["template"]["metadata"]["labels"]
    assert changed_by_webhook == isinstance(stage.kueue, RealKueue)


def test_it_goes_from_rolling_to_recreating(stage):
    assert stage.live("Deployment", "chat")["spec"]["strategy"]["type"] == "RollingUpdate"
    set_quota(stage, 1)
    assert release(stage, 1)["spec"]["strategy"] == {"type": "Recreate"}


def test_it_goes_back_to_rolling(stage):
    set_quota(stage, 8)
    service = release(stage, 3)
    assert service["spec"]["strategy"]["rollingUpdate"] == {"maxSurge": 1, "maxUnavailable": 0}
    assert len(running_pods(stage.client, service)) == 3


def assert_keeps_its_pods(stage, replicas, first):
    """The generation shows a change of the count however short, which the autoscaler would undo at once."""

    def state(service):
        pods = running_pods(stage.client, service)
        return service["metadata"]["generation"], {pod["metadata"]["uid"] for pod in pods}

    def has_rolled(live):
        status = live["status"]
        counts = {status.get(field) for field in ("replicas", "updatedReplicas", "readyReplicas")}
        return status["observedGeneration"] == live["metadata"]["generation"] and counts == {
            live["spec"]["replicas"]
        }

    before = state(stage.client.wait(stage.live("Deployment", "chat"), "to end its last rollout", has_rolled))
    assert state(release(stage, replicas, image=image_of(stage), first=first)) == before
    assert stage.live("HorizontalPodAutoscaler", "chat")


def image_of(stage):
    return stage.live("Deployment", "chat")["spec"]["template"]["spec"]["containers"][0]["image"][-2:]


def scale(stage, body, replicas):
    """Scales as an autoscaler does, and checks that Argo CD leaves that alone."""
    with stage.left_alone(WORKLOADS):
        as_autoscaler = {"subresource": "scale", "manager": "kube-controller-manager"}
        stage.client.patch(body, {"spec": {"replicas": replicas}}, **as_autoscaler)
    assert stage.client.get(body)["spec"]["replicas"] == replicas


def test_fixed_replicas_become_a_range_and_no_pod_stops(stage):
    assert_keeps_its_pods(stage, "{min: 2, max: 6}", first=WORKLOADS)


def test_the_autoscalers_replicas_are_left_alone(stage):
    scale(stage, stage.live("Deployment", "chat"), 5)
    service = release(stage, "{min: 3, max: 6}", image="v2")
    assert service["spec"]["template"]["spec"]["containers"][0]["image"] == "ghcr.io/acme/chat:v2"
    assert service["spec"]["replicas"] == 5


def test_a_range_becomes_fixed_replicas(stage):
    scaler = stage.live("HorizontalPodAutoscaler", "chat")
    assert release(stage, 2, image="v2")["spec"]["replicas"] == 2
    assert stage.client.get(scaler) is None


def test_no_pod_stops_if_the_applications_sync_first(stage):
    assert_keeps_its_pods(stage, "{min: 1, max: 6}", first="prod.gpuplane")


def test_the_way_back_to_the_number_that_git_still_has(stage):
    scale(stage, stage.live("Deployment", "chat"), 4)
    service = release(stage, 2, image="v2", first=WORKLOADS)
    stage.client.wait(service, "to have 2 replicas", lambda live: live["spec"]["replicas"] == 2)


def test_the_root_has_changed_that_application_and_left_its_status_alone(stage):
    annotations = stage.client.get(application(WORKLOADS))["metadata"]["annotations"]
    assert "status" not in json.loads(annotations["kubectl.kubernetes.io/last-applied-configuration"])


def test_keda_takes_over_from_a_plain_autoscaler_and_hands_back(stage, tmp_path):
    def publish(traits):
        spec = "type: inference-service\ngpus: 1\nreplicas: {min: 2, max: 4}\nimage: ghcr.io/acme/chat:v2"
        stage.repo.component("team", "chat", f"{spec}\ntraits: [{traits}]")
        stage.release()

    stage.repo.set(PLATFORM, "main", addons=["keda"])
    publish("")
    plain = stage.live("HorizontalPodAutoscaler", "chat")
    with keda_webhook_if_named(stage.plane, tmp_path):
        publish("autoscale: {awake: {from: 0 8 * * *, until: 0 19 * * *}}")
        scaled = stage.live("ScaledObject", "chat")
        assert stage.client.get(plain) is None
        publish("")
        assert stage.client.get(plain) and stage.client.get(scaled) is None
    assert stage.live("Deployment", "chat")["spec"]["replicas"] == 2
    release(stage, 2, image="v2")


def test_a_service_that_spans_nodes_keeps_its_replicas_too(stage):
    def publish(replicas):
        spec = f"type: llm-service\nmodel: /m\ngpus: 2\nnodes: 2\nreplicas: {replicas}"
        stage.repo.component("team", "wide", spec)
        stage.release()
        return stage.live("LeaderWorkerSet", "wide")

    stage.repo.set(PLATFORM, "main", addons=["lws"])
    before, group = publish(2), publish("{min: 1, max: 3}")
    assert (group["metadata"]["generation"], group["spec"]["replicas"]) == (
        before["metadata"]["generation"],
        2,
    )
    scale(stage, group, 3)
    stage.repo.remove("tenants/team/wide.yaml")


def test_no_name_or_text_changes_how_the_folder_is_read(stage):
    marker = "# +argocd:skip-file-rendering"
    stage.repo.component("team", "kustomization", f'type: inference-service\ngpus: 1\nargs: ["{marker}"]')
    stage.release()
    service = stage.live("Deployment", "kustomization")
    assert service["spec"]["template"]["spec"]["containers"][0]["args"] == [marker]
    assert stage.live("Deployment", "chat")
    stage.repo.remove("tenants/team/kustomization.yaml")


def test_an_object_just_within_the_gates_limit_syncs(stage):
    def write(size):
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}}
        objects = [body | {"data": {"text": "<" * 20_000 + "x" * size}}]
        spec = {"type": "manifest", "env": "prod", "reason": "A test.", "objects": objects}
        return stage.repo.add("tenants/team/large.yaml", "Component", "large", spec)

    write(150_000)
    [finding] = stage.repo.check().findings
    has, most = (int(number.replace(",", "")) for number in re.findall(r"\d+,\d+", finding["message"]))
    path = write(150_000 - (has - most))
    stage.release()
    annotations = stage.live("ConfigMap", "large")["metadata"]["annotations"]
    assert 0 <= 256 * 1024 - sum(len(key + value) for key, value in annotations.items()) < 2048
    stage.repo.remove(path)


def test_a_tenant_that_leaves_one_of_two_clusters_leaves_no_service_there(stage, tmp_path):
    repo = stage.repo
    with control_plane(tmp_path, crds("kueue")) as edge:
        stage.argo.register("edge", edge.client)
        node = {"node": {"cpu": 8, "memory": "32Gi"}, "nodeLabels": {"example.com/pool": "small"}}
        repo.add("platform/small.yaml", "Hardware", "small", node)
        cluster = {"server": edge.client.url, "kubernetes": "1.34", "nodes": {"small": 1}}
        repo.add("platform/edge.yaml", "Cluster", "edge", cluster)
        repo.set("environments/prod.yaml", "prod", clusters=["main", "edge"])
        repo.set(TENANT, "team", quota={"prod": {"h100": 8, "small": {"cpu": 4, "memory": "16Gi"}}})
        repo.component("team", "proxy", "type: inference-service\ngpus: 0\ncpu: 1\nmemory: 1Gi")
        stage.release()
        [proxy] = of_kind(stage.published("clusters/edge/"), "Deployment")
        assert edge.client.get(proxy)
        assert stage.client.get(proxy) is None

        repo.remove("tenants/team/proxy.yaml")
        set_quota(stage, 8)
        stage.release()
        assert edge.client.get(proxy) is None
