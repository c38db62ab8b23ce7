"""What autoscaled pools render and refuse, with and without ProvisioningRequests."""

import pytest
import yaml

from tests.clouds.pools import ADDONS, ONE_REQUEST, QUEUED, RAY, add_work, with_pool
from tests.support.marks import assert_as_marked

REQUESTING = {"AdmissionCheck", "ProvisioningRequestConfig"}
SERVICE = "type: inference-service\ngpus: 1"


def timeout_of(result):
    [text] = result.one("ConfigMap", "admin/kueue.yaml")["data"].values()
    return yaml.safe_load(text)["waitForPodsReady"]["timeout"]


@pytest.mark.parametrize(
    ("autoscale", "cluster"), [("{}", ""), ("{provisioningClass: none}", "addons: [cluster-autoscaler]")]
)
def test_a_pool_can_be_a_maximum_and_kueue_then_waits_for_its_nodes_to_boot(repo, autoscale, cluster):
    result = add_work(with_pool(repo, autoscale, cluster), {"chat": SERVICE}).render("--env", "lab")
    assert result.findings == []
    assert not REQUESTING & {body["kind"] for body in result.objects()}
    assert "admissionChecksStrategy" not in result.one("ClusterQueue")["spec"]
    assert timeout_of(result) == "45m"


def test_with_the_add_on_every_pod_is_in_a_request_and_nodes_boot_before_the_clock_starts(repo):
    result = with_pool(repo, cluster="addons: [cluster-autoscaler]\nkueue: {}").render("--env", "lab")
    assert result.one("ProvisioningRequestConfig")["spec"] == {
        "provisioningClassName": "best-effort-atomic-scale-up.autoscaling.x-k8s.io"
    }
    assert timeout_of(result) == "30m"


def test_a_timeout_that_a_booting_node_uses_up_is_refused(repo):
    with_pool(repo, cluster="kueue: {podsReadyTimeout: 15m} # error[slow-start]: may take 15m to boot")
    assert_as_marked(repo, repo.check("--env", "lab"))


def test_a_service_that_leaves_no_time_for_a_new_node_gets_a_warning(repo):
    slow = f"{SERVICE}\nstartupTimeout: 35m # warning[slow-start]: 15m for a new flex node"
    assert_as_marked(repo, add_work(with_pool(repo), {"slow": slow}).check("--env", "lab"))


def test_gkes_queued_provisioning_takes_one_kind_of_pod(repo):
    refused = {
        "mpi": "launcher: mpijob # error[not-provisioned]: 2 kinds of pod\ngpus: 8",
        "full": f"{RAY}\ncpu: 48 # error[not-provisioned]: no room on their 2",
    }
    add_work(with_pool(repo, QUEUED, f"addons: {ADDONS}"), ONE_REQUEST | refused)
    assert_as_marked(repo, repo.check("--env", "lab"))


def test_other_classes_take_any_pods(repo):
    add_work(with_pool(repo, "{}", f"addons: {ADDONS}"), {"mpi": "launcher: mpijob\ngpus: 8"})
    assert repo.check("--env", "lab").findings == []


def test_claimed_gpus_are_not_left_out_of_the_request(repo):
    with_pool(repo, QUEUED, "addons: [cluster-autoscaler, dra]", "deviceClass: gpu.nvidia.com")
    assert "managedResources" not in repo.render("--env", "lab").one("ProvisioningRequestConfig")["spec"]
