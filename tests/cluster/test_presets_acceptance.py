"""The API server takes all that each preset of `init` renders, and its pods. None of the distributions runs here."""

import pytest

from gpuplane.cli.init import DISTRIBUTIONS
from tests.clouds.presets import started
from tests.cluster.test_acceptance import differences
from tests.testbed.client import ref
from tests.testbed.workloads import of_kind, pod_of

NVIDIA = ref("node.k8s.io/v1", "RuntimeClass", "nvidia") | {"handler": "nvidia"}


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_every_object_and_pod_is_accepted(equipped, tmp_path, distribution):
    client, repo = equipped.client, started(tmp_path, distribution)
    # An environment of its own, since the control plane is shared.
    repo.add("environments/dev.yaml", "Environment", distribution, "clusters: [main]")
    (repo.root / "environments/prod.yaml").unlink()
    repo.set("tenants/example/tenant.yaml", "example", quota={distribution: {"h100": 2}})
    for path in repo.root.glob("tenants/example/*.yaml"):
        path.write_text(path.read_text().replace("env: dev", f"env: {distribution}"))
    objects = [obj for obj in repo.render().objects("clusters/") if obj["kind"] != "Kueue"]
    for obj in (NVIDIA, ref("v1", "Namespace", "kueue-system")):
        client.apply(obj)
    for obj in sorted(objects, key=lambda obj: "cost/component" in obj["metadata"]["labels"]):
        assert differences(obj, client.apply(obj)) == []
        if obj["kind"] == "ResourceQuota":
            client.wait(obj, "to be counted", lambda live: live["status"].get("used"))
    workloads = of_kind(objects, "Job", "Deployment")
    assert len(workloads) == 2
    for workload in workloads:
        client.create(pod_of(workload, "trial"), dry_run=True)
