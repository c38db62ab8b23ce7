"""What the platform declares for pods reaches their containers."""

import pytest

from tests.containers.bench import SMALL, new_repo, running
from tests.testbed.client import ref

PLATFORM = "platform/lab.yaml"
OVERHEAD = {"cpu": "100m", "memory": "64Mi"}
DEVICES = {"example.com/codec": 4, "rdma/rail-0": 2, "rdma/rail-1": 2}


@pytest.fixture(scope="module")
def shared_bench(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("declared")
    repo = new_repo(folder / "repo")
    repo.set(
        PLATFORM,
        "gpu",
        node={"gpus": 4, "cpu": 2, "memory": "8Gi", "resources": DEVICES},
        settings={"rdma": {"resource": ["rdma/rail-0", "rdma/rail-1"], "envVars": {"NCCL_IB_HCA": "mlx5"}}},
        pods={"runtimeClass": "gpu", "overhead": OVERHEAD, "envVars": {"FROM": "hardware"}},
    )
    pods = {
        "labels": {"example.com/use": "true"},
        "envVars": {"FROM": "cluster", "TEXT": "$(FROM) costs $$5"},
    }
    repo.set(PLATFORM, "main", pods=pods, namespaceLabels={"example.com/managed": "true"})
    repo.set("tenants/team/tenant.yaml", "team", traits=["rdma", "run-as-root"], podSecurity="privileged")
    with running(repo, folder) as bench:
        yield bench


def test_declared_settings_and_devices_reach_running_containers(bench):
    runtime = {"handler": "nvidia", "overhead": {"podFixed": OVERHEAD}}
    bench.client.apply(ref("node.k8s.io/v1", "RuntimeClass", "gpu") | runtime)
    # The first two fill one node between them, and the third the other, overhead included.
    runs = {"plain": (2, []), "root": (2, ["run-as-root"]), "fabric": (4, [{"rdma": {"lockMemory": True}}])}
    for name, (gpus, traits) in runs.items():
        spec = {"type": "training-job", "env": "prod", "image": SMALL, "gpus": gpus, "traits": traits}
        spec |= {
            "command": ["sh", "-c", "trap exit TERM; sleep 600 & wait"],
            "envVars": {"OWN": "after $(FROM)"},
        }
        bench.repo.add(f"tenants/team/{name}.yaml", "Component", name, spec)
    bench.deploy()
    [plain], [root], [fabric] = map(bench.ready, runs)

    shown = bench.exec(plain, "sh", "-c", 'echo "$FROM, $OWN, $TEXT, user $(id -u)"')
    assert shown == "hardware, after hardware, $(FROM) costs $$5, user 1000\n"
    assert bench.exec(root, "id", "-u") == "0\n"
    assert bench.exec(fabric, "sh", "-c", "echo $NCCL_IB_HCA") == "mlx5\n"
    for pod, devices in ((plain, {"example.com/codec": 2}), (fabric, DEVICES)):
        assert (pod["spec"]["runtimeClassName"], pod["metadata"]["labels"]["example.com/use"]) == (
            "gpu",
            "true",
        )
        limits = pod["spec"]["containers"][0]["resources"]["limits"]
        assert {name: int(count) for name, count in limits.items() if name in DEVICES} == devices
    assert (
        bench.kubectl("get", "namespace", "--selector=example.com/managed", "--output=name")
        == "namespace/team-prod\n"
    )
