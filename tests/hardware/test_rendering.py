"""What the guide's platform renders."""

import subprocess

import pytest
import yaml

from gpuplane.model.quantities import parse
from tests.testbed.programs import program


@pytest.fixture
def result(everything):
    return everything[1]


def requests(result, hardware):
    return result.pod(f"/on-{hardware}-")["containers"][0]["resources"]["requests"]


def entries(config_map):
    return {key: yaml.safe_load(text) for key, text in config_map["data"].items()}


def test_slices_divide_their_node(result):
    small, half = requests(result, "a100-small"), requests(result, "a100-half")
    assert small == {"nvidia.com/mig-1g.10gb": "1", "cpu": "2", "memory": "16Gi"}
    assert half == {"nvidia.com/mig-3g.40gb": "1", "cpu": "6", "memory": "48Gi"}
    assert 16 * parse(small["memory"]) + 4 * parse(half["memory"]) == parse("448Gi")
    assert requests(result, "l4-shared") == {"nvidia.com/gpu.shared": "1", "cpu": "3", "memory": "12Gi"}


def test_the_operator_is_told_to_advertise_what_the_queues_count(result):
    plugin = entries(result.one("ConfigMap", "shared/", "gpuplane-device-plugin"))
    assert plugin["gpuplane.l4"]["sharing"]["timeSlicing"] == {
        "renameByDefault": True,
        "failRequestsGreaterThanOne": True,
        "resources": [{"name": "nvidia.com/gpu", "replicas": 4}],
    }
    layouts = entries(result.one("ConfigMap", "shared/", "gpuplane-mig"))["config.yaml"]["mig-configs"]
    assert layouts["gpuplane.a100"][0]["mig-devices"] == {"1g.10gb": 4, "3g.40gb": 1}
    assert result.one("ClusterPolicy", "admin/")["spec"] == {
        "devicePlugin": {"config": {"name": "gpuplane-device-plugin", "default": "default"}},
        "mig": {"strategy": "mixed"},
        "migManager": {"config": {"name": "gpuplane-mig"}},
    }


@pytest.mark.parametrize(
    ("hardware", "resource"),
    [
        ("mi300x", "amd.com/gpu"),
        ("gaudi3", "habana.ai/gaudi"),
        ("trn1", "aws.amazon.com/neuron"),
        ("tpu-v5e", "google.com/tpu"),
    ],
)
def test_other_accelerators_are_requested_by_their_resource(result, hardware, resource):
    assert requests(result, hardware).keys() == {resource, "cpu", "memory"}


def test_a_pod_claims_its_gpus_in_place_of_requesting_them(result):
    pod, template = result.pod("/on-b200-"), result.one("ResourceClaimTemplate", "/on-b200-")
    assert pod["resourceClaims"] == [
        {"name": "gpus", "resourceClaimTemplateName": template["metadata"]["name"]}
    ]
    assert pod["containers"][0]["resources"]["claims"] == [{"name": "gpus"}]
    assert requests(result, "b200").keys() == {"cpu", "memory"}
    allowed = result.one("AppProject", "argocd/tenants/speech")["spec"]["namespaceResourceWhitelist"]
    assert {"group": "resource.k8s.io", "kind": "ResourceClaimTemplate"} in allowed


def test_only_pods_on_hardware_with_a_topology_speak_of_it(result):
    def annotations(within):
        return result.one("Job", within)["spec"]["template"]["metadata"].get("annotations")

    assert annotations("/pretrain-") == {"kueue.x-k8s.io/podset-required-topology": "example.com/rack"}
    assert annotations("/on-mi300x-") is None
    [plain] = [
        job for job in result.objects("/on-h200-") if job["metadata"]["labels"]["cost/component"] == "on-h200"
    ]
    assert plain["spec"]["template"]["metadata"]["annotations"] == {
        "kueue.x-k8s.io/podset-unconstrained-topology": "true"
    }


def test_the_queue_has_its_department_weight_strategy_and_check(result):
    spec = result.one("ClusterQueue")["spec"]
    assert (spec["cohortName"], spec["queueingStrategy"]) == ("science.research", "StrictFIFO")
    assert spec["fairSharing"] == {"weight": "500m"}
    assert spec["admissionChecksStrategy"]["admissionChecks"] == [
        {"name": result.one("AdmissionCheck")["metadata"]["name"], "onFlavors": ["h200-cloud.research"]}
    ]
    assert result.one("Cohort", name="science.research")["spec"]["parentName"] == "gpuplane.research"


def test_profiles_are_for_hardware_that_the_dashboard_can_use(result):
    profiles = {
        each["metadata"]["name"]: each["spec"]
        for each in result.objects()
        if each["kind"] == "HardwareProfile"
    }
    assert profiles.keys() == {"l4-shared", "h200-cloud", "mi300x", "gaudi3", "trn1", "tpu-v5e"}
    assert {spec["scheduling"]["kueue"]["localQueueName"] for spec in profiles.values()} == {"speech-queue"}
    assert profiles["l4-shared"]["identifiers"][-1]["maxCount"] == 1
    assert (
        result.one("ResourceFlavor", name="trn1.research")["spec"]["tolerations"][0]["key"]
        == "aws.amazon.com/neuron"
    )


def test_kueues_settings_are_outside_what_argo_cd_reads(result):
    [settings] = entries(result.one("ConfigMap", "clusters/lab/admin/kueue.yaml")).values()
    assert settings["integrations"]["frameworks"] == [
        "batch/job",
        "deployment",
        "kubeflow.org/pytorchjob",
        "pod",
    ]
    assert settings["waitForPodsReady"]["timeout"] == "1h"
    folders = tuple(
        each["spec"]["source"]["path"] for each in result.objects() if each["kind"] == "Application"
    )
    assert not "clusters/lab/admin/".startswith(folders)


def test_conftest_passes_it_all(everything):
    folder = everything[0].out / "research"
    command = [program("conftest"), "test", "-p", "policies", "-d", folder / "policy-data.json", folder]
    done = subprocess.run(command, cwd=everything[0].root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_one_environment_carries_a_clusters_settings(repo):
    def carriers():
        return [path for path in repo.render().files if "/admin/" in path]

    assert carriers() == ["prod/clusters/onprem/admin/kueue.yaml"]
    repo.set("platform/clusters.yaml", "onprem", settingsFrom="dev")
    assert carriers() == ["dev/clusters/onprem/admin/kueue.yaml"]


def test_gpu_memory_picks_hardware(research):
    picks = {"1Gi": "a100-small", "11Gi": "tpu-v5e", "40Gi": "a100-half", "181Gi": "mi300x"}
    for size in picks:
        research.component("speech", f"m{size.lower()}", f"env: research\ngpuMemory: {size}")
    research.component("speech", "pair", "env: research\ngpus: 2\ngpuMemory: 40Gi")
    research.component("speech", "many", "env: research\ngpus: 16\ngpuMemory: 40Gi")
    result = research.render("--env", "research")
    expected = {f"m{size.lower()}": name for size, name in picks.items()} | {"pair": "gaudi3", "many": "h200"}
    found = {
        name: result.one("Job", f"/{name}-")["metadata"]["labels"]["gpuplane.dev/hardware"]
        for name in expected
    }
    assert found == expected
