"""How the real Kueue shares out the rendered queues when they are busy."""

import pytest

from tests.testbed.client import ApiError, condition, holds, ref
from tests.testbed.fleets import Fleet, service, training_job
from tests.testbed.inventory import watched_nodes
from tests.testbed.kueue import API
from tests.testbed.queues import (
    admitted_flavors,
    install,
    installed,
    lacks_quota,
    submitted,
    wait_for_workload,
)
from tests.testbed.repository import EXAMPLE
from tests.testbed.workloads import hardware_of, job_of, of_kind


def gpu_hardware(labels):
    return {
        "resource": "nvidia.com/gpu",
        "node": {"gpus": 8, "cpu": 96, "memory": "768Gi"},
        "nodeLabels": labels,
    }


def test_kueues_webhooks_are_in_force(kueue):
    quota = {"name": "cpu", "nominalQuota": "1", "lendingLimit": "2"}
    group = {"coveredResources": ["cpu"], "flavors": [{"name": "any", "resources": [quota]}]}
    queue = ref(API, "ClusterQueue", "generous") | {"spec": {"cohortName": "any", "resourceGroups": [group]}}
    with pytest.raises(ApiError, match=r"admission webhook .*lendingLimit"):
        kueue.apply(queue)


def test_every_run_of_the_example_is_admitted_and_then_applies_cleanly(kueue, rendered):
    for node in watched_nodes(EXAMPLE, "onprem"):
        kueue.create(node)
    install(kueue, rendered["onprem"])
    for run in of_kind(rendered["onprem"], "Job"):
        flavor = f"{hardware_of(run)}.{run['metadata']['labels']['cost/environment']}"
        with submitted(kueue, run) as job:
            assert admitted_flavors(kueue, job) == {flavor}
            # Argo CD leaves `suspend` to Kueue. Nothing else that Kueue set may be in dispute.
            admitted = kueue.get(job)
            again = kueue.apply(run | {"spec": run["spec"] | {"suspend": False}})
            assert again["spec"] == admitted["spec"]


def test_a_guarantee_is_reclaimed_from_a_borrower_of_higher_priority(kueue, tmp_path):
    components = {
        ("guest", "borrower"): training_job("big", gpus=8, burst=True),
        ("owner", "rightful"): training_job("big", gpus=8, priority="low"),
    }
    hardware = {"big": gpu_hardware({"example.com/pool": "big"})}
    fleet = Fleet("reclaim", hardware, {"owner": {"big": 8}, "guest": {"big": 0}}, components=components)
    objects = installed(kueue, fleet, tmp_path)

    with submitted(kueue, job_of(objects, "borrower")) as borrower:
        assert admitted_flavors(kueue, borrower) == {"big.reclaim"}
        with submitted(kueue, job_of(objects, "rightful")) as rightful:
            assert admitted_flavors(kueue, rightful) == {"big.reclaim"}
            lost = wait_for_workload(
                kueue, borrower, "to be preempted", lambda live: holds(live, "Preempted")
            )
            assert condition(lost, "Preempted")["reason"] == "InCohortReclamation"
            assert kueue.get(borrower)["spec"]["suspend"]
        assert admitted_flavors(kueue, borrower) == {"big.reclaim"}
        assert kueue.get(borrower)["status"].get("failed", 0) == 0


def test_a_burst_run_waits_for_as_long_as_a_lenders_service_holds_what_it_needs(kueue, tmp_path):
    """The gate accepts this run: were it to count a peer's services, one tenant could get another refused."""
    components = {
        ("guest", "borrower"): training_job("big", gpus=8, burst=True),
        ("owner", "api"): service("big", gpus=1, replicas=1),
    }
    hardware = {"big": gpu_hardware({"example.com/pool": "big"})}
    fleet = Fleet("lender", hardware, {"owner": {"big": 8}, "guest": {"big": 0}}, components=components)
    objects = installed(kueue, fleet, tmp_path)

    with submitted(kueue, job_of(objects, "borrower")) as borrower:
        assert lacks_quota(kueue, borrower)
        kueue.delete(of_kind(objects, "Deployment")[0])
        assert admitted_flavors(kueue, borrower) == {"big.lender"}


@pytest.mark.parametrize("key", ["pool", "model"], ids=["same label key", "different label keys"])
def test_a_cpu_job_waits_for_its_own_flavor(kueue, tmp_path, key):
    # The GPU nodes have no taint, so labels alone keep the job off their idle cores.
    hardware = {
        "accelerated": gpu_hardware({f"example.com/{key}": "accelerated"}),
        "plain": {"node": {"cpu": 32, "memory": "128Gi"}, "nodeLabels": {"example.com/pool": "plain"}},
        "vector": gpu_hardware({f"example.com/{key}": "vector"}),
    }
    size = {"cpu": 8, "memory": "32Gi"}
    quotas = {"team": {"accelerated": 8, "plain": size, "vector": 8}}
    components = {("team", name): training_job("plain", gpus=0, **size) for name in ("first", "second")}
    objects = installed(kueue, Fleet(key, hardware, quotas, components=components), tmp_path)

    with submitted(kueue, job_of(objects, "first")) as first:
        assert admitted_flavors(kueue, first) == {f"plain.{key}"}
        with submitted(kueue, job_of(objects, "second")) as second:
            assert lacks_quota(kueue, second)
            kueue.delete(first)
            assert admitted_flavors(kueue, second) == {f"plain.{key}"}
