"""`doctor` against real Node objects: nothing on a matching cluster, and each mismatch at its line."""

import json
from contextlib import ExitStack, suppress

import pytest
import yaml

from tests.live.doctor.checkups import (
    assert_findings,
    changed,
    kueue_controller,
    kueue_webhooks,
    wait_until_counted,
)
from tests.live.sites import RBAC, Site
from tests.support.repo import Repo, document
from tests.testbed import inventory
from tests.testbed.client import ApiError, ref
from tests.testbed.kueue import API
from tests.testbed.processes import wait_for
from tests.testbed.repository import Repository
from tests.testbed.workloads import created

DRA = "resource.k8s.io/v1"
CLUSTER, TENANT = "platform/cluster.yaml", "tenants/team/tenant.yaml"
GPU_TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
QUARANTINE = {"key": "example.com/gpu-faulty", "value": "true", "effect": "NoSchedule"}
READY = {"type": "Ready", "status": "True"}
HARDWARE = {
    "whole": """
        resource: nvidia.com/gpu
        node:
          gpus: 8
          cpu: 96
          memory: 1024Gi
          resources: {rdma/ib: 4}
        taints:
          - {key: nvidia.com/gpu, effect: NoSchedule}
        topology:
          rack:
            label: example.com/rack
            nodes: 2""",
    "cut": """
        resource: nvidia.com/gpu
        model: a100-80gb
        node: {gpus: 4, cpu: 56, memory: 448Gi}
        slices:
          small: {mig: 1g.10gb, perGpu: 4}
          half: {mig: 3g.40gb, perGpu: 1}""",
    "claimed": """
        resource: example.com/claimed-gpu
        deviceClass: gpu.example.com
        node: {gpus: 2, cpu: 24, memory: 96Gi}""",
    "plain": """
        node: {cpu: 8, memory: 32Gi}""",
}
DECLARED = """
    server: https://main.example.com
    kubernetes: "1.34"
    nodes:
      whole: 2
      cut: 1
      claimed: 1
      plain: 2
    addons:
      - gpu-operator
      - jobset
      - dra
    storageClasses:
      shared:
        className: cephfs
        accessMode: ReadWriteMany
    kueue:
      podsReadyTimeout: 45m
      fairSharing: true
"""


@pytest.fixture(scope="module")
def healthy(commons, tmp_path_factory):
    """The sources of a cluster, which the control plane matches for as long as these tests run."""
    repo = Repo.lab(tmp_path_factory.mktemp("doctor") / "repo")
    for path in (*repo.root.glob("platform/*.yaml"), *repo.root.glob("environments/*.yaml")):
        kept = [doc for doc in yaml.safe_load_all(path.read_text()) if doc["kind"] == "Platform"]
        path.write_text(yaml.safe_dump_all(kept)) if kept else path.unlink()
    for name, spec in HARDWARE.items():
        repo.add(f"platform/{name}.yaml", "Hardware", name, f"{spec}\n        nodeLabels: {{pool: {name}}}")
    repo.add(CLUSTER, "Cluster", "main", DECLARED)
    repo.add("environments/clinic.yaml", "Environment", "clinic", "clusters: [main]")
    repo.tenant("team", "quota:\n  clinic: {whole: 8}")
    site, client = Site(commons, repo, "clinic"), commons.client
    rendered = repo.render()
    for name in ("kueue-system", "gpu-operator"):
        client.apply(ref("v1", "Namespace", name))
    site.apply()
    wait_until_counted(client, rendered.one("ResourceQuota"))
    for queue in (rendered.one("ClusterQueue"), rendered.one("LocalQueue")):
        set_active(client, queue, "True", "Ready")
    definition = crd("nvidia.com", "ClusterPolicy", "clusterpolicies")
    client.create(definition)
    # Discovery lags behind the definition's own conditions.
    wait_for("ClusterPolicies to be served", lambda: answers(client, "/apis/nvidia.com/v1/clusterpolicies"))
    wait_for("them to be discovered", lambda: answers(client, "/apis/nvidia.com/v1"))
    wait_for("their group to be listed", lambda: b"nvidia.com/v1" in client.request("GET", "/apis").data)
    selector = {"cel": {"expression": "device.driver == 'gpu.example.com'"}}
    objects = [
        *(node for nodes in inventory.nodes(Repository(repo.root), "main").values() for node in nodes),
        *rendered.objects("/admin/"),
        ref("storage.k8s.io/v1", "StorageClass", "cephfs") | {"provisioner": "example.com/none"},
        ref(DRA, "DeviceClass", "gpu.example.com") | {"spec": {"selectors": [selector]}},
        devices_on("claimed-0", 2),
        kueue_controller("0.19.2"),
        kueue_webhooks(),
    ]
    with created(client, *objects):
        yield repo


@pytest.fixture
def clinic(healthy, commons, tmp_path):
    """A copy of those sources, to change at will."""
    return Site(commons, Repo.example(tmp_path / "repo", healthy.root), "clinic")


def answers(client, path):
    with suppress(ApiError):
        return client.request("GET", path).status == 200
    return False


def crd(group, kind, plural):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    return ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}") | {"spec": spec}


def devices_on(node, count):
    spec = {
        "driver": "gpu.example.com",
        "nodeName": node,
        "devices": [{"name": f"d{n}"} for n in range(count)],
    }
    return ref(DRA, "ResourceSlice", node) | {
        "spec": spec | {"pool": {"name": node, "resourceSliceCount": 1}}
    }


def set_active(client, queue, status, reason):
    active = {"type": "Active", "status": status, "reason": reason, "message": f"it is {reason}"}
    active["lastTransitionTime"] = "2026-01-01T00:00:00Z"
    client.patch(queue, {"status": {"conditions": [active]}}, subresource="status")


def node(name):
    return ref("v1", "Node", name)


def pod(name, node_name, limits, **metadata):
    container = {"name": "main", "image": "app:1", "resources": {"limits": limits}}
    obj = ref("v1", "Pod", name, "default") | {"spec": {"nodeName": node_name, "containers": [container]}}
    obj["metadata"] |= metadata
    return obj


def test_a_matching_cluster_has_no_findings(clinic):
    with created(
        clinic.client,
        pod("admitted", "whole-0", {"nvidia.com/gpu": 1}, labels={"kueue.x-k8s.io/podset": "a"}),
    ):
        report = clinic.report("doctor")
    [cluster] = report["clusters"]
    assert (report["findings"], cluster["notChecked"]) == ([], [])
    assert (
        clinic.run("doctor").out
        == f"Cluster main (context testbed): {len(cluster['passed'])} checks passed.\n"
    )


def test_nodes_that_are_not_as_declared(clinic):
    client, whole = clinic.client, "platform/whole.yaml"
    allocatable = "/status/allocatable"
    daemon = {"apiVersion": "v1", "kind": "Node", "name": "plain-1", "controller": True}
    daemon["uid"] = client.get(node("plain-1"))["metadata"]["uid"]
    with ExitStack() as stack:
        for change in [
            (node("whole-0"), f"{allocatable}/nvidia.com~1gpu", "7", "status"),
            (node("whole-1"), f"{allocatable}/nvidia.com~1gpu", "7", "status"),
            (node("whole-0"), f"{allocatable}/rdma~1ib", "0", "status"),
            (node("whole-1"), f"{allocatable}/rdma~1ib", "0", "status"),
            (node("whole-1"), f"{allocatable}/memory", "1020Gi", "status"),
            (
                node("whole-0"),
                "/spec/taints",
                [GPU_TAINT, {"key": "team", "value": "x", "effect": "NoSchedule"}],
            ),
            (node("whole-1"), "/spec/taints", [{"key": "team", "value": "x", "effect": "NoSchedule"}]),
            (node("whole-1"), "/metadata/labels", {"pool": "whole", "kubernetes.io/hostname": "whole-1"}),
            (node("cut-0"), f"{allocatable}/nvidia.com~1mig-1g.10gb", "0", "status"),
            (node("plain-0"), "/status/conditions", [{"type": "Ready", "status": "False"}], "status"),
            (devices_on("claimed-0", 2), "/spec/devices", [{"name": "d0"}]),
        ]:
            stack.enter_context(changed(client, *change))
        others = [
            inventory.node("stranger", {}, {"nvidia.com/gpu": 8}),
            pod("squatter", "whole-0", {"nvidia.com/gpu": 1}),
            pod("agent", "plain-1", {"cpu": "500m"}, ownerReferences=[daemon]),
        ]
        stack.enter_context(created(client, *others))
        assert_findings(
            clinic,
            ("node-resources", whole, "gpus: 8", "as little as 7 is allocatable on whole-0"),
            ("node-resources", whole, "resources: {rdma/ib: 4}", "device plugin"),
            ("node-resources", whole, "memory: 1024Gi", "declare at most 1020Gi"),
            ("node-taints", whole, "taints:", "team=x:NoSchedule of whole-0, whole-1"),
            ("node-taints", whole, "- {key: nvidia.com/gpu, effect: NoSchedule}", "kubectl taint nodes"),
            ("node-labels", whole, "label: example.com/rack", "whole-1"),
            (
                "node-resources",
                "platform/cut.yaml",
                "small: {mig: 1g.10gb, perGpu: 4}",
                "mig.config=gpuplane.cut",
            ),
            (
                "node-resources",
                "platform/claimed.yaml",
                "node: {gpus: 2, cpu: 24, memory: 96Gi}",
                "fewer than 2",
            ),
            ("node-resources", "platform/plain.yaml", "node: {cpu: 8, memory: 32Gi}", "at most 7.5"),
            ("node-unavailable", CLUSTER, "plain: 2", "unavailable: {plain: 1}"),
            ("unknown-node", CLUSTER, "nodes:", "label them pool=whole"),
            ("unqueued-pod", CLUSTER, "nodes:", "squatter"),
        )


def test_declarations_that_the_cluster_does_not_bear_out(clinic):
    repo = clinic.repo
    for old, new in [
        ('"1.34"', '"1.33"\n  distribution: openshift'),
        ("  kueue:", "  kueue:\n    namespace: kueue-system"),
        ("whole: 2", "whole: 3"),
        ("plain: 2", "plain: 1\n    cloud: 5"),
        ("cephfs", "cephf"),
        ("- dra", "- dra\n    - trainer-v9\n    - home-made"),
    ]:
        repo.edit(CLUSTER, old, new)
    repo.write(
        "components/kinds.yaml",
        repo.read("components/kinds.yaml")
        + "- {apiVersion: trainer.kubeflow.org/v9, kind: Lesson, resource: lessons, addon: trainer-v9}\n",
    )
    repo.edit("platform/claimed.yaml", "gpu.example.com", "other.example.com")
    spec = "node: {cpu: 8, memory: 32Gi}\nnodeLabels: {pool: cloud}\nautoscale: {provisioningClass: a.io}"
    repo.write("platform/cloud.yaml", document("Hardware", "cloud", spec))
    policy = ref("nvidia.com/v1", "ClusterPolicy", "cluster-policy")
    with (
        changed(clinic.client, policy, "/spec/mig/strategy", "single"),
        changed(clinic.client, node("whole-1"), "/metadata/labels/example.com~1rack", "other"),
    ):
        assert_findings(
            clinic,
            ("cluster-version", CLUSTER, 'kubernetes: "1.33"', 'declare "1.34"'),
            ("cluster-version", CLUSTER, "distribution: openshift", "is not OpenShift"),
            ("node-count", CLUSTER, "whole: 3", "has 2 whole nodes"),
            ("node-count", CLUSTER, "plain: 1", "declare 2"),
            ("node-labels", "platform/whole.yaml", "nodes: 2", "the largest has 1"),
            ("storage-class", CLUSTER, "className: cephf", "did you mean cephfs?"),
            ("missing-crd", CLUSTER, "- trainer-v9", "it has trainer.kubeflow.org/v1alpha1"),
            (
                "missing-crd",
                "platform/cloud.yaml",
                "autoscale: {provisioningClass: a.io}",
                "ProvisioningRequest",
            ),
            ("device-class", "platform/claimed.yaml", "deviceClass: other.example.com", "DRA driver"),
            ("kueue-settings", CLUSTER, "kueue:", "other.example.com as example.com/claimed-gpu"),
            ("operator-settings", "platform/cut.yaml", "slices:", "spec.mig.strategy: mixed"),
        )
    assert "not checked[kinds]: home-made has no known kind" in clinic.run("doctor").out


def test_nodes_under_repair_are_no_finding(clinic):
    clinic.repo.edit(CLUSTER, "whole: 2", "whole: 3")
    clinic.repo.edit(CLUSTER, "  addons:", "  unavailable: {whole: 1}\n  addons:")
    assert_findings(clinic, code=0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (("/spec/taints", [GPU_TAINT, QUARANTINE]), "has the taint example.com/gpu-faulty=true:NoSchedule"),
        (("/spec/taints", [GPU_TAINT, {"key": "x", "effect": "NoExecute"}]), "has the taint x:NoExecute"),
        (("/spec", {"taints": [GPU_TAINT], "unschedulable": True}), "is cordoned"),
        (
            ("/status/conditions", [READY, {"type": "DiskPressure", "status": "True"}], "status"),
            "has DiskPressure",
        ),
        (
            ("/status/allocatable/nvidia.com~1gpu", "7", "status"),
            "has 7 of nvidia.com/gpu where others have 8",
        ),
        (("/status/allocatable/memory", "960Gi", "status"), "has 960Gi of memory where others have 1Ti"),
    ],
)
def test_one_nodes_fault_makes_it_unavailable(clinic, change, reason):
    with changed(clinic.client, node("whole-1"), *change):
        assert_findings(clinic, ("node-unavailable", CLUSTER, "whole: 2", f"whole-1 {reason}"))
        clinic.repo.edit(CLUSTER, "  addons:", "  unavailable: {whole: 1}\n  addons:")
        assert_findings(clinic, code=0)


def test_a_quarantine_is_not_to_be_tolerated_even_on_a_pools_only_node(clinic):
    with changed(clinic.client, node("cut-0"), "/spec", {"taints": [QUARANTINE]}):
        assert_findings(clinic, ("node-unavailable", CLUSTER, "cut: 1", "unavailable: {cut: 1}"))


def test_a_node_with_fewer_claimable_gpus_than_its_peer(clinic):
    clinic.repo.edit(CLUSTER, "claimed: 1", "claimed: 2")
    other = inventory.node("claimed-1", {"pool": "claimed"}, {"cpu": 24, "memory": "96Gi"})
    with created(clinic.client, other, devices_on("claimed-1", 1)):
        assert_findings(clinic, ("node-unavailable", CLUSTER, "claimed: 2", "claimed-1 has 1 of"))


def test_a_pool_at_zero(clinic):
    spec = "resource: nvidia.com/gpu\nnode: {gpus: 4, cpu: 48, memory: 192Gi}\nnodeLabels: {pool: ondemand}"
    clinic.repo.add("platform/ondemand.yaml", "Hardware", "ondemand", spec)
    clinic.repo.edit(CLUSTER, "plain: 2", "plain: 2\n    ondemand: 4")
    [finding] = clinic.report("doctor", code=1)["findings"]
    assert "autoscale: {}" in finding["help"] and "declare 0" not in finding["help"]
    clinic.repo.add("platform/ondemand.yaml", "Hardware", "ondemand", spec + "\nautoscale: {}")
    assert_findings(clinic, code=0)
    starting = inventory.node("starting", {"pool": "ondemand"}, {"cpu": 48, "memory": "192Gi"})
    with created(clinic.client, starting):
        assert_findings(clinic, code=0)


def test_a_storage_class_whose_labels_no_node_has(clinic):
    clinic.repo.edit(CLUSTER, "className: cephfs", "className: cephfs\n      nodeLabels: {pool: whole}")
    assert_findings(clinic, code=0)
    clinic.repo.edit(CLUSTER, "{pool: whole}", "{pool: hole}")
    assert_findings(clinic, ("storage-class", CLUSTER, "nodeLabels: {pool: hole}", "pool=whole"))


def test_a_runtime_class(clinic):
    file, runtime = "platform/whole.yaml", ref("node.k8s.io/v1", "RuntimeClass", "kata") | {"handler": "kata"}
    clinic.repo.component("team", "train", "env: clinic")
    clinic.repo.edit(file, "  taints:", "  pods:\n    runtimeClass: kata\n  taints:")
    place = "runtime-class", file, "runtimeClass: kata"
    assert_findings(clinic, (*place, "has no RuntimeClass kata"))
    with created(clinic.client, runtime | {"scheduling": {"nodeSelector": {"kata": "yes"}}}):
        assert_findings(clinic, (*place, "not on these whole nodes: whole-0, whole-1"))
    with created(clinic.client, runtime | {"overhead": {"podFixed": {"cpu": "250m"}}}):
        assert_findings(clinic, (*place, "declare overhead: {cpu: 0.25}"))
        clinic.repo.edit(file, "runtimeClass: kata", "runtimeClass: kata\n    overhead: {cpu: 0.25}")
        assert_findings(clinic, code=0)
        assert "pods" in clinic.report("doctor")["clusters"][0]["passed"]


def test_old_versions(clinic):
    client, image = clinic.client, "/spec/template/spec/containers/0/image"
    controller = kueue_controller("0.19.2")
    with changed(client, controller, image, "example.com/kueue:v0.17.3"):
        claimed = "old-version", "platform/claimed.yaml", "deviceClass: gpu.example.com"
        assert_findings(clinic, (*claimed, "needs Kueue 0.18, and main has 0.17"))
        clinic.repo.add("environments/second.yaml", "Environment", "second", "clusters: [main]")
        assert_findings(clinic, (*claimed, ""), ("old-version", "platform/whole.yaml", "topology:", "0.18"))
    with changed(client, controller, image, f"example.com/kueue@sha256:{'0' * 64}"):
        [cluster] = clinic.report("doctor")["clusters"]
        assert {part["check"] for part in cluster["notChecked"]} == {"kueue-version"}


def test_an_old_operator(clinic):
    clinic.repo.edit(CLUSTER, "- dra", "- dra\n    - mpi-operator")
    operator = pod("operator", "plain-0", {})
    operator["spec"]["containers"][0]["image"] = "example.com/mpioperator/mpi-operator:0.7.0"
    with created(clinic.client, operator):
        assert_findings(
            clinic,
            ("old-version", CLUSTER, "- mpi-operator", "has mpi-operator 0.7, and Kueue needs 0.8"),
            ("kueue-settings", CLUSTER, "kueue:", "kubeflow.org/mpijob"),
        )


def test_a_trainer_that_kueue_is_too_old_for(clinic):
    clinic.repo.edit(CLUSTER, "- dra", "- dra\n    - kubeflow-trainer")
    image = "/spec/template/spec/containers/0/image"
    with changed(clinic.client, kueue_controller("0.19.2"), image, "example.com/kueue:v0.16.1"):
        assert "Trainer 2.2 needs Kueue 0.17, and main has 0.16" in clinic.run("doctor").out
    assert "old-version" not in clinic.run("doctor").out


def test_more_pod_templates_than_an_older_kueue_takes(clinic):
    resources = {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": "1Gi", "nvidia.com/gpu": 1}}
    template = {
        "spec": {"containers": [{"name": "main", "image": "ghcr.io/acme/app:v1", "resources": resources}]}
    }
    jobs = [{"name": f"j{n}", "template": {"spec": {"template": template}}} for n in range(11)]
    objects = [ref("jobset.x-k8s.io/v1alpha2", "JobSet", "many") | {"spec": {"replicatedJobs": jobs}}]
    spec = {"type": "manifest", "env": "clinic", "reason": "it has many parts", "lifecycle": "run", "gpus": 1}
    clinic.repo.edit(TENANT, "{whole: 8}", "{whole: 16}")
    file = clinic.repo.add("tenants/team/many.yaml", "Component", "many", spec | {"objects": objects})
    image = "/spec/template/spec/containers/0/image"
    with changed(clinic.client, kueue_controller("0.19.2"), image, "example.com/kueue:v0.18.0"):
        assert_findings(
            clinic, ("old-version", file, "metadata: {name: many}", "templates, needs Kueue 0.19")
        )


def test_kueues_settings(clinic):
    config, key = (
        ref("v1", "ConfigMap", "kueue-manager-config", "kueue-system"),
        "controller_manager_config.yaml",
    )
    settings = yaml.safe_load(clinic.client.get(config)["data"][key])

    def running_with(**changes):
        return changed(clinic.client, config, f"/data/{key}", json.dumps(settings | changes))

    timeout = "kueue-settings", CLUSTER, "podsReadyTimeout: 45m"
    with running_with(waitForPodsReady=settings["waitForPodsReady"] | {"timeout": "0h45m0s"}):
        assert_findings(clinic, code=0)
    with running_with(featureGates={"DisableWaitForPodsReady": True}):
        assert_findings(clinic, (*timeout, "does not wait for pods"))
    with running_with(waitForPodsReady=None, fairSharing=None, integrations=None):
        assert_findings(
            clinic,
            (*timeout, "waits 30m for pods to be ready, not 45m"),
            ("kueue-settings", CLUSTER, "fairSharing: true", "fair sharing is off"),
            ("kueue-settings", CLUSTER, "kueue:", "deployment, jobset.x-k8s.io/jobset, pod"),
        )
    with running_with(waitForPodsReady={"timeout": "45m"}):
        place = "kueue-settings", CLUSTER, "kueue:"
        assert_findings(clinic, (*place, "45m to replace a pod"), (*place, "no backoffLimitCount"), code=0)
    with running_with(objectRetentionPolicies={"workloads": {"afterDeactivatedByKueue": "1h"}}):
        assert_findings(clinic, ("kueue-settings", CLUSTER, "kueue:", "so they start again"))
    with running_with(featureGates={"TopologyAwareScheduling": False}):
        assert_findings(clinic, ("kueue-settings", "platform/whole.yaml", "topology:", "switched off"))
    clinic.repo.edit(CLUSTER, "  kueue:", "  kueue:\n    namespace: elsewhere")
    assert_findings(clinic, ("kueue-settings", CLUSTER, "namespace: elsewhere", "has no Kueue settings"))


def test_an_inactive_queue_unless_its_tenant_is_held(clinic):
    queue = ref(API, "ClusterQueue", "team-clinic")
    with changed(clinic.client, queue, "/status/conditions", [], "status"):
        [cluster] = clinic.report("doctor")["clusters"]
        assert [each["check"] for each in cluster["notChecked"]] == ["queues"]
        set_active(clinic.client, queue, "False", "Stopped")
        assert_findings(clinic, ("inactive-queue", TENANT, "clinic: {whole: 8}", "it is Stopped"))
        clinic.repo.set(TENANT, "team", state="held")
        assert_findings(clinic, code=0)


def test_a_pod_that_outlives_its_run(clinic):
    own = {"app.kubernetes.io/managed-by": "gpuplane", "cost/project": "team", "cost/component": "train"}
    own |= {"kueue.x-k8s.io/podset": "main"}
    left, others = (
        pod(name, "whole-0", {"nvidia.com/gpu": 1}, labels=own | {"cost/environment": env})
        for name, env in [("left", "clinic"), ("others", "another")]
    )
    with created(clinic.client, left, others):
        [finding] = clinic.report("doctor", code=1)["findings"]
    assert (finding["rule"], finding["file"]) == ("uncounted-pod", TENANT)
    assert finding["help"].endswith("kubectl delete pod -n default left")


def test_limits_on_members_that_are_missing_or_only_warn(clinic):
    group = "admissionregistration.k8s.io/v1"
    clinic.client.delete(ref(group, "ValidatingAdmissionPolicy", "member-deletes.clinic"))
    binding = ref(group, "ValidatingAdmissionPolicyBinding", "member-secrets.clinic")
    clinic.edit(binding, {"spec": {"validationActions": ["Warn"]}})
    words = "Policy member-deletes.clinic, ValidatingAdmissionPolicyBinding member-secrets.clinic"
    try:
        assert_findings(clinic, ("member-limits", "environments/clinic.yaml", "clusters: [main]", words))
    finally:
        assert sorted(action["action"] for action in clinic.apply()) == ["create", "patch"]
    assert_findings(clinic, code=0)
    assert clinic.drift() == {}


def test_what_rbac_forbids_is_not_checked(clinic, tmp_path):
    rules = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]
    role = ref(RBAC, "ClusterRole", "node-reader") | {"rules": rules}
    binding = ref(RBAC, "ClusterRoleBinding", "node-reader") | {
        "roleRef": {"kind": "ClusterRole", "name": "node-reader"},
        "subjects": [{"kind": "User", "name": "auditor"}],
    }
    kubeconfig = clinic.kubeconfig_with(tmp_path, **{"as": "auditor"})
    with created(clinic.client, role, binding):
        wait_for(
            "RBAC to take the binding", lambda: answers(clinic.client.acting_as("auditor"), "/api/v1/nodes")
        )
        report = clinic.report("doctor", code=3, kubeconfig=kubeconfig)
    [cluster] = report["clusters"]
    forbidden = {each["check"] for each in cluster["notChecked"] if each["forbidden"]}
    assert {"storage-classes", "kueue-settings", "queues", "unqueued-pods", "devices"} <= forbidden
    assert {"kueue-version", "kueue-namespaces", "kueue-webhooks", "pods"} <= forbidden
    assert report["findings"] == []
    assert "node-counts" in cluster["passed"] and forbidden.isdisjoint(cluster["passed"])


def test_the_exporters_variables_may_come_in_any_order_among_others(clinic):
    clinic.repo.edit("platform/cut.yaml", "perGpu: 4}", "perGpu: 4, timeSlicing: 2}")
    clinic.repo.edit(CLUSTER, "- jobset", "- jobset\n    - prometheus-operator: {namespace: monitoring}")
    wanted = clinic.repo.render().one("ClusterPolicy")
    exporter = wanted["spec"]["dcgmExporter"]

    def messages(**fields):
        with changed(clinic.client, wanted, "/spec", wanted["spec"] | {"dcgmExporter": exporter | fields}):
            findings = clinic.report("doctor", code=None)["findings"]
        return [finding["message"] for finding in findings if finding["rule"] == "operator-settings"]

    assert messages(env=[{"name": "OWN", "value": "1"}, *reversed(exporter["env"])]) == []
    [message] = messages(env=exporter["env"][:1], enablePodUID=False)
    assert "enablePodUID: true" in message and "env: KUBERNETES_ENABLE_DRA=true" in message
