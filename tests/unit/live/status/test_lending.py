"""Whose guarantee borrowed GPUs are attributed to."""

import pytest

from gpuplane.live.status.quotas import QuotaUsage
from gpuplane.load.folder import FolderTree
from gpuplane.pipeline.sources import read_sources


def queue(tenant, gpus):
    reserved = [{"name": "h100.prod", "resources": [{"name": "nvidia.com/gpu", "total": str(gpus)}]}]
    return {"metadata": {"labels": {"cost/project": tenant}}, "status": {"flavorsReservation": reserved}}


@pytest.mark.parametrize(
    ("used", "lent"),
    [
        ({"near": 9}, {"sibling": 0, "far": 0}),
        ({"near": 14}, {"sibling": 4, "far": 0}),
        ({"near": 21}, {"sibling": 8, "far": 3}),
        ({"near": 8, "far": 13}, {"sibling": 4, "far": 0}),
    ],
)
def test_a_department_serves_its_own_first_and_from_its_spare_first(lab, used, lent):
    lab.set("environments/prod.yaml", "prod", spare={})
    lab.set("tenants/team/tenant.yaml", "team", quota={"prod": {"h100": 0}})
    lab.add("platform/science.yaml", "Department", "science", "quota: {prod: {h100: {spare: 2, lend: 5}}}")
    for name in ("near", "sibling", "far"):
        lab.tenant(name, "quota: {prod: {h100: 8}}" + "\ndepartment: science" * (name != "far"))
    platform = read_sources(FolderTree(lab.root)).platform
    queues = {name: queue(name, gpus) for name, gpus in used.items()}
    quota_usage = QuotaUsage(platform, platform.environments["prod"], list(queues.values()))
    assert {
        name: quota_usage.status(platform.tenants[name], "h100", queues.get(name)).lent for name in lent
    } == lent
