"""`import --kubeconfig` against a real API server, which adds its own defaults."""

import json

from tests.importing.inputs import GPU, empty_repo, flavor, gpus, queue
from tests.support.repo import objects_in
from tests.testbed.inventory import node


def test_a_live_cluster_is_imported(equipped, tmp_path):
    objects = [
        flavor("legacy"),
        queue("adopted", legacy=gpus(4, 2, 1)),
        node("legacy-0", {"pool": "legacy"}, {GPU: 4, "cpu": 33, "memory": "258Gi"}),
    ]
    repo = empty_repo(tmp_path)
    for each in objects:
        equipped.client.create(each)
    try:
        result = repo.run("import", "--kubeconfig", equipped.kubeconfig, "--env", "taken", "--format", "json")
    finally:
        for each in objects:
            equipped.client.delete(each)
    assert (result.code, result.findings) == (0, [])
    paths = ("tenants/adopted/tenant.yaml", "platform/hardware-legacy.yaml", "platform/cluster-main.yaml")
    tenant, hardware, cluster = (objects_in(repo.read(path))[0]["spec"] for path in paths)
    assert tenant["quota"] == {"taken": {"legacy": {"gpus": 4, "borrow": 2, "lend": 1}}}
    assert hardware["node"] == {"gpus": 4, "cpu": 32, "memory": "256Gi"}
    assert cluster["server"] in equipped.kubeconfig.read_text()
    lost = {each["subject"] for each in json.loads(result.out)["notes"] if each["topic"] == "lost"}
    assert not lost & {"ClusterQueue adopted", "ResourceFlavor legacy", "Node legacy-0"}
