"""The ResourceQuota caps storage, and leaves to Kueue what Kueue counts."""

import pytest

from tests.testbed.client import ApiError, ref
from tests.testbed.workloads import job_of, of_kind, pod_of


def claim(namespace, size):
    spec = {"accessModes": ["ReadWriteMany"], "storageClassName": "cephfs"}
    spec["resources"] = {"requests": {"storage": size}}
    return ref("v1", "PersistentVolumeClaim", "more", namespace) | {"spec": spec}


@pytest.mark.parametrize(
    ("namespace", "gibibytes_left"), [("nlp-dev", 2048 - 200), ("nlp-prod", 2048), ("recsys-prod", 10 * 1024)]
)
def test_claims_may_fill_the_cap_and_not_pass_it(onprem, namespace, gibibytes_left):
    onprem.client.create(claim(namespace, f"{gibibytes_left}Gi"), dry_run=True)
    with pytest.raises(ApiError, match="exceeded quota"):
        onprem.client.create(claim(namespace, f"{gibibytes_left + 1}Gi"), dry_run=True)


def test_a_tenant_without_storage_has_none(cluster):
    with pytest.raises(ApiError, match="exceeded quota"):
        cluster.client.create(claim("vision-prod", "1Mi"), dry_run=True)


def test_no_resource_is_counted_twice(cluster):
    groups = [
        g for queue in of_kind(cluster.objects, "ClusterQueue") for g in queue["spec"]["resourceGroups"]
    ]
    queued = {resource for group in groups for resource in group["coveredResources"]}
    capped = {
        name.removeprefix("requests.").removeprefix("limits.")
        for quota in of_kind(cluster.objects, "ResourceQuota")
        for name in quota["spec"]["hard"]
    }
    assert {"cpu", "memory", "nvidia.com/gpu"} <= queued
    assert queued & capped == set()


def test_a_pod_on_borrowed_gpus_is_not_refused(onprem):
    pod = pod_of(job_of(onprem.objects, "detector"), "borrower")
    far_past_the_guarantee = {"nvidia.com/gpu": "64", "cpu": "1472", "memory": "14720Gi"}
    pod["spec"]["containers"][0]["resources"] = {"limits": far_past_the_guarantee}
    accepted = onprem.client.create(pod, dry_run=True)
    assert accepted["spec"]["containers"][0]["resources"]["requests"] == far_past_the_guarantee
