"""The ProvisioningRequests that the real Kueue makes for GKE, and the flavors that its webhook refuses.

No autoscaler runs. The test says that the nodes are there, as the autoscaler would.
"""

import pytest

from tests.clouds.pools import ADDONS, ONE_REQUEST, QUEUED, add_work, with_pool
from tests.cluster.test_catalogue_kueue import INTEGRATIONS, RAY_CLUSTERS
from tests.support.repo import Repo
from tests.testbed.client import ApiError, ref
from tests.testbed.kueue import API, control_plane_with_kueue
from tests.testbed.processes import wait_for
from tests.testbed.upstream import all_crds
from tests.testbed.workloads import component_of

REQUESTS = "autoscaling.x-k8s.io/v1"
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
VERSION = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
REQUEST_KIND = ref(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", "provisioningrequests.autoscaling.x-k8s.io"
) | {
    "spec": {
        "group": "autoscaling.x-k8s.io",
        "names": {"kind": "ProvisioningRequest", "plural": "provisioningrequests"},
        "scope": "Namespaced",
        "versions": [VERSION | {"schema": {"openAPIV3Schema": OPEN}}],
    }
}
UNLIKE = {"mpi": "launcher: mpijob\ngpus: 8"}


@pytest.fixture(scope="module")
def client(servers, tmp_path_factory):
    definitions = [*all_crds(but=("kueue", "argo-cd")), RAY_CLUSTERS, REQUEST_KIND]
    with control_plane_with_kueue(tmp_path_factory.mktemp("kueue"), definitions, INTEGRATIONS) as plane:
        yield plane.client


@pytest.fixture(scope="module")
def work(client, tmp_path_factory):
    """The objects of each component, with the platform applied. What the gate refuses is rendered for another class."""
    repo = Repo.example(tmp_path_factory.mktemp("repo"))
    add_work(with_pool(repo, QUEUED, f"addons: {ADDONS}"), ONE_REQUEST)
    result = repo.render("--env", "lab")
    for obj in [*result.objects("shared/queues.yaml"), *result.objects("/tenancy/")]:
        client.apply(obj)
    refused = add_work(with_pool(repo, "{}", f"addons: {ADDONS}"), UNLIKE).render("--env", "lab")
    return [*result.objects("/workloads/"), *refused.objects("/workloads/mpi")]


def request_for(client, work, name):
    objects = [client.apply(obj) for obj in work if component_of(obj) == name]
    owners = {obj["metadata"]["uid"] for obj in objects}

    def owned(api_version, kind, uids):
        found = client.list(api_version, kind, "flex-lab")
        return [obj for obj in found if any(by["uid"] in uids for by in obj["metadata"]["ownerReferences"])]

    [workload] = wait_for("a Workload", lambda: owned(API, "Workload", owners))
    [request] = wait_for(
        "a request", lambda: owned(REQUESTS, "ProvisioningRequest", {workload["metadata"]["uid"]})
    )
    return request


@pytest.mark.parametrize(("name", "counts"), [*((name, [2]) for name in ONE_REQUEST), ("mpi", [1, 1])])
def test_kueue_asks_for_one_pod_set_where_the_gate_passes(client, work, name, counts):
    assert [pods["count"] for pods in request_for(client, work, name)["spec"]["podSets"]] == counts


def test_pods_outside_the_request_may_use_its_nodes(client, work):
    done = {"type": "Provisioned", "status": "True", "reason": "Provisioned", "message": ""}
    status = {"conditions": [done | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
    client.patch(request_for(client, work, "tune"), {"status": status}, subresource="status")
    [job] = (obj for obj in work if obj["kind"] == "RayJob")
    client.wait(job, "to be resumed", lambda live: not live["spec"].get("suspend"))
    spec = client.get(job)["spec"]
    groups = [spec["rayClusterSpec"]["headGroupSpec"], *spec["rayClusterSpec"]["workerGroupSpecs"]]
    for template in [*(group["template"] for group in groups), spec["submitterPodTemplate"]]:
        assert "cloud.google.com/gke-queued" in [entry["key"] for entry in template["spec"]["tolerations"]]


@pytest.mark.parametrize(
    ("field", "theirs", "value"),
    [
        ("taints", "nodeTaints", [{"key": "a", "value": text, "effect": "NoSchedule"} for text in "bc"]),
        ("taints", "nodeTaints", [{"key": "a.-b/c", "effect": "NoSchedule"}]),
        ("nodeLabels", "nodeLabels", {"example..com/pool": "a"}),
    ],
)
def test_the_gate_refuses_the_flavors_that_kueue_refuses(client, repo, field, theirs, value):
    with pytest.raises(ApiError, match=theirs):
        client.create(ref(API, "ResourceFlavor", "odd") | {"spec": {theirs: value}}, dry_run=True)
    with_pool(repo).set("platform/flex.yaml", "flex", **{field: value})
    assert {file for _, file, _ in repo.check("--env", "lab").places} == {"platform/flex.yaml"}
