"""A pod's share of a node's disk, huge pages and devices, and what a RuntimeClass and MPS change in it."""

import pytest

from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import spelled
from tests.support.declared import HARDWARE, OVERHEAD, PLATFORM, RESOURCES, spec_of
from tests.support.git import GitRepo
from tests.support.marks import assert_as_marked

DISK = "ephemeral-storage"
NODE = {"gpus": 8, "cpu": 96, "memory": "1024Gi"}
RAILS = ["networking.gke.io.networks/rdma-0", "networking.gke.io.networks/rdma-1"]


def resources_of(result, name):
    return result.pod(f"/workloads/{name}-")["containers"][0]["resources"]


def others(amounts):
    return {
        name: amount for name, amount in amounts.items() if name not in ("cpu", "memory", "nvidia.com/gpu")
    }


@pytest.fixture
def lab(lab):
    devices = {"rdma/ib": 4, "vpc.amazonaws.com/efa": 8, "example.com/processor": 8, "example.com/kept": 8}
    settings = spec_of(lab, HARDWARE, "h100")["settings"] | {"own": {"device": "example.com/kept"}}
    lab.set(
        HARDWARE, "h100", node=NODE | {"resources": RESOURCES | devices | {DISK: "800Gi"}}, settings=settings
    )
    return lab


def test_a_pod_gets_its_share_of_all_but_network_devices_and_those_in_settings(lab):
    for gpus in (1, 3, 8):
        lab.component("team", f"on-{gpus}", f"gpus: {gpus}")
    result = lab.render()
    expected = {
        "on-1": {"hugepages-1Gi": "2Gi", "example.com/processor": "1"},
        "on-3": {"hugepages-1Gi": "7Gi", "example.com/processor": "3", "example.com/codec": "1"},
        "on-8": {"hugepages-1Gi": "20Gi", "example.com/processor": "8", "example.com/codec": "4"},
    }
    for name, devices in expected.items():
        for side in resources_of(result, name).values():
            assert others(side) == devices | {DISK: f"{name[-1]}00Gi"}


def test_disk_is_a_request_and_a_limit(lab):
    lab.component("team", "large", "disk: 300Gi")
    assert [side[DISK] for side in resources_of(lab.render(), "large").values()] == ["300Gi", "300Gi"]


def test_rays_head_has_a_part_of_the_disk_and_the_job_still_fits_its_guarantee(lab):
    lab.component("team", "whole", "type: ray-job\ngpus: 32\ncommand: [python]")
    lab.component("team", "own", "type: ray-job\ngpus: 1\ncommand: [python]\ndisk: 10Gi")
    result = lab.render()

    def disks(name):
        cluster = result.one("RayJob", f"/{name}-")["spec"]["rayClusterSpec"]
        groups = (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])
        sides = (group["template"]["spec"]["containers"][0]["resources"] for group in groups)
        return [(side["requests"][DISK], side["limits"][DISK]) for side in sides]

    assert disks("whole") == [("80Gi", "800Gi"), ("720Gi", "800Gi")]
    assert disks("own") == [("1Gi", "10Gi"), ("9Gi", "10Gi")]


def test_only_a_service_may_exceed_its_share_of_the_disk(lab):
    service = "type: inference-service\ngpus: 1\nport: 8000"
    lab.component("team", "open", service)
    lab.component("team", "bound", f"{service}\ndisk: 50Gi")
    lab.component("team", "nightly", "type: scheduled-job\ngpus: 1\nschedule: '0 3 * * *'")
    result = lab.render()
    pods = [result.one("Deployment", name=name)["spec"]["template"] for name in ("open", "bound")]
    pods.append(result.one("CronJob")["spec"]["jobTemplate"]["spec"]["template"])
    limits = [pod["spec"]["containers"][0]["resources"]["limits"].get(DISK) for pod in pods]
    assert limits == [None, "50Gi", "100Gi"]


def test_disk_must_fit_the_node_and_the_quota(lab):
    lab.component("team", "node", "disk: 801Gi # error[pod-too-large]: one h100 node has 800Gi")
    lab.component("team", "quota", "gpus: 5\nnodes: 5\ndisk: 700Gi # error[quota-exceeded]: leaves 3200Gi")
    lab.component("team", "unknown", "gpus: 0\ndisk: 1Gi # error[uncovered-resource]: node.resources")
    lab.component("team", "unit", "disk: 100 # error[invalid-value]: with its unit")
    assert_as_marked(lab, lab.check())


def test_rdma_takes_several_devices(lab):
    fabric = {"resource": RAILS, "networks": ["a", "b", "c"], "annotations": {"example.com/interfaces": "[]"}}
    lab.set(HARDWARE, "h100", node=NODE | {"resources": dict.fromkeys(RAILS, 1)}, settings={"rdma": fabric})
    lab.component("team", "gang", "gpus: 16\ntraits: [rdma]")
    result = lab.render()
    assert others(resources_of(result, "gang")["limits"]) == dict.fromkeys(RAILS, "1")
    annotations = result.one("Job")["spec"]["template"]["metadata"]["annotations"]
    assert annotations == {"k8s.v1.cni.cncf.io/networks": "a,b", "example.com/interfaces": "[]"}


def test_an_overhead_comes_out_of_the_share_so_that_a_whole_guarantee_still_fits(lab):
    lab.set(HARDWARE, "h100", pods={"runtimeClass": "kata", "overhead": OVERHEAD})
    lab.component("team", "all", "gpus: 32\ninit: [{name: first}]\nsidecars: [{name: beside}]")
    lab.component("team", "ray", "type: ray-job\ngpus: 32\ncommand: [python, tune.py]")
    lab.component("team", "sized", "cpu: 4\nmemory: 8Gi")
    result = lab.render()
    requests = spelled(pod_requests(result.pod("/workloads/all-")))
    assert (requests["cpu"], requests["memory"]) == ("96", "1Ti")
    requests = spelled(pod_requests(result.pod("/workloads/sized-")))
    assert (requests["cpu"], requests["memory"]) == ("4250m", "8352Mi")

    lab.component("team", "sized", "cpu: 96 # error[pod-too-large]: needs 96.25 CPUs")
    assert_as_marked(lab, lab.check())


def test_a_published_group_of_pods_keeps_its_requests_when_the_hardware_declares_more(lab):
    node = spec_of(lab, HARDWARE, "h100")["node"]
    lab.set(HARDWARE, "h100", node=NODE | {"resources": {"rdma/ib": 4}})
    lab.component("team", "wide", "type: llm-service\ngpus: 16\nmodel: s3://models/wide")
    repo = GitRepo.of(lab)
    repo.report("publish", "prod")
    before = repo.workloads("prod", "team")
    assert b"kind: LeaderWorkerSet" in before["wide"]
    repo.set(HARDWARE, "h100", node=node)
    repo.merge()
    repo.report("publish", "prod")
    assert repo.workloads("prod", "team") == before
    repo.report("verify", "prod")
    assert repo.check().code == 0


def test_nothing_covers_the_shared_memory_of_mps(lab):
    lab.set(HARDWARE, "h100-racked", slices={"part": {"mps": 2}})
    lab.set(PLATFORM, "main", addons=["gpu-operator"])
    lab.set("tenants/team/tenant.yaml", "team", quota={"prod": {"part": 4}})
    lab.component("team", "alone")
    lab.component("team", "helped", "sidecars: [{name: beside}]")
    result = lab.render()
    assert "shm" not in str(result.pod("/workloads/alone-"))
    helped = result.pod("/workloads/helped-")
    assert "shm" not in str(helped["containers"])
    assert {"name": "0-shm", "mountPath": "/dev/shm"} in helped["initContainers"][0]["volumeMounts"]

    lab.component("team", "covered", "secrets: {keys: /dev/shm} # error[platform-field]: /dev/shm")
    assert_as_marked(lab, lab.check())
