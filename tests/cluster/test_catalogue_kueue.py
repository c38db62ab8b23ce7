"""The real Kueue counts the pods and requests of every example as the gate does, and admits them.

No operator runs but Kubernetes' own. Kueue needs none to queue their kinds, except an InferenceService, which it
sees only through the Deployment that KServe makes.
"""

import pytest
import yaml

from gpuplane.model.quantities import parse, times
from gpuplane.model.values import dig
from tests.support.repo import PROJECT
from tests.testbed import inventory
from tests.testbed.client import holds, ref, statuses
from tests.testbed.kueue import API, control_plane_with_kueue
from tests.testbed.processes import wait_for
from tests.testbed.repository import Repository
from tests.testbed.showcase import EXAMPLES
from tests.testbed.upstream import all_crds

KINDS = yaml.safe_load((PROJECT / "components/kinds.yaml").read_text())
INTEGRATIONS = [
    kind for kind in KINDS if "addon" in kind and kind.get("integration") not in (None, "deployment")
]

# Kueue watches this kind for the sake of RayJobs. No test makes one.
RAY_CLUSTERS = ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "rayclusters.ray.io") | {
    "spec": {
        "group": "ray.io",
        "names": {"kind": "RayCluster", "plural": "rayclusters"},
        "scope": "Namespaced",
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    }
}


@pytest.fixture(scope="module")
def client(servers, tmp_path_factory, request):
    definitions = [*all_crds(but=("kueue", "argo-cd")), RAY_CLUSTERS]
    with control_plane_with_kueue(tmp_path_factory.mktemp("kueue"), definitions, INTEGRATIONS) as plane:
        showcase = request.getfixturevalue("showcase")
        showcase.install_platform(plane.client)
        # Kueue looks at nodes only where the hardware has a topology.
        for nodes in inventory.nodes(Repository(showcase.repo.root), "main").values():
            for node in nodes[:16]:
                plane.client.create(node)
        yield plane.client


def job_from(cron_job):
    """As its controller makes one when the time comes."""
    template, metadata = cron_job["spec"]["jobTemplate"], cron_job["metadata"]
    job = ref("batch/v1", "Job", f"{metadata['name']}-1", metadata["namespace"])
    return job | {"metadata": template["metadata"] | job["metadata"], "spec": template["spec"]}


def charged(workload):
    """By Kueue's own arithmetic: each pod set's count, and what all its pods take of the quota."""
    return sorted(
        (each["count"], sorted((name, parse(amount)) for name, amount in each["resourceUsage"].items()))
        for each in workload["status"]["admission"]["podSetAssignments"]
    )


def counted(workload):
    return sorted(
        (pods.count, sorted(times(pods.requests, pods.count).items())) for pods in workload.pod_sets
    )


@pytest.mark.parametrize("example", EXAMPLES)
def test_kueue_admits_what_the_gate_counts(client, showcase, example):
    objects = showcase.objects(example)
    namespace = objects[0]["metadata"]["namespace"]
    # Kueue reads a TrainJob's runtime as soon as the TrainJob is there.
    for obj in sorted(objects, key=lambda obj: obj["kind"] == "TrainJob"):
        client.apply(obj)
    expected = []
    for workload in showcase.workloads(example):
        kind, replicas = workload.body["kind"], workload.min_replicas
        if kind == "CronJob":
            client.create(job_from(workload.body))
        elif kind == "InferenceService":
            replicas = 0
        elif workload.kind.replicas and "replicas" not in workload.body["spec"]:
            # In place of the autoscaler, which would hold it at its minimum.
            replicas = max(replicas, 1)
            client.patch(workload.body, {"spec": {"replicas": replicas}})
        expected += [counted(workload)] * replicas

    def queued():
        return client.list(API, "Workload", namespace)

    def admitted():
        found = queued()
        return len(found) >= len(expected) and all(holds(each, "Admitted") for each in found)

    wait_for(f"{len(expected)} admitted Workloads", admitted, seen=lambda: statuses(queued()), timeout=30)
    assert sorted(map(charged, queued())) == sorted(expected)
    for obj in objects:
        if (kind := showcase.catalogue.kind_of(obj)) and kind.is_run:
            client.wait(obj, "to be resumed", lambda live, path=kind.suspend: not dig(live, path))
