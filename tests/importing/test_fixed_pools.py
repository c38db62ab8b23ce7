"""Import gives a topology to fixed pools, and none to a pool that an autoscaler may have to grow."""

import pytest

from gpuplane.load.folder import FolderTree
from gpuplane.pipeline.sources import read_sources
from tests.importing.inputs import GPU, empty_repo, flavor, gpus, local, node, proposed, queue, said, specs

SIZE = {GPU: "8", "cpu": "64", "memory": "512Gi"}
RENTED = {"cloud.google.com/gke-nodepool": "a"}


def nodes(count, labels=()):
    return [node(f"n{index}", {"pool": "a", **dict(labels)}, SIZE) for index in range(count)]


def checked_on(*names):
    return {"admissionChecksStrategy": {"admissionChecks": [{"name": "grow", "onFlavors": list(names)}]}}


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return read_sources(FolderTree(empty_repo(tmp_path_factory.mktemp("pools") / "repo").root))


@pytest.mark.parametrize(
    ("labels", "spec", "seen", "sign", "is_autoscaled"),
    [
        (None, {}, [], None, False),
        (None, {}, nodes(2), None, False),
        (RENTED, {}, nodes(2, RENTED), None, False),
        (None, checked_on("other"), [], None, False),
        (None, checked_on("a"), nodes(2), "its flavor has an admission check", True),
        (None, checked_on(), [], "its flavor has an admission check", True),
        (None, {}, nodes(1, {"karpenter.sh/nodepool": "a"}), "its nodes have karpenter.sh/nodepool", True),
        (RENTED, {}, [], "none of them was seen", False),
        (None, {}, nodes(1), "its Nodes do not cover its quota", False),
        (RENTED, {}, nodes(1, RENTED), "its Nodes do not cover its quota", True),
        (None, {}, nodes(1, {"pool": "other"}), "the cluster has none of its nodes now", True),
    ],
)
def test_only_a_fixed_pool_gets_a_topology(sources, labels, spec, seen, sign, is_autoscaled):
    result = proposed(
        sources, [flavor("a", labels), queue("team", spec=spec, a=gpus(16)), local("team"), *seen]
    )
    assert specs(result)["Hardware a"].get("topology") == (None if sign else {})
    assert (sign or "topology: it is a fixed pool") in said(result, "assumed", "Hardware a")
    assert specs(result)["Hardware a"].get("autoscale") == ({} if is_autoscaled else None)
    if is_autoscaled:
        assert specs(result)["Cluster main"]["nodes"] == {"a": 2}
        assert "unavailable" not in specs(result)["Cluster main"] and not said(
            result, "broken", "Cluster main"
        )


def sick(*, size=(), conditions=(), **spec):
    body = node("sick", {"pool": "a"}, SIZE | dict(size), **spec)
    body["status"]["conditions"] = [{"type": kind, "status": status} for kind, status in conditions]
    return body


@pytest.mark.parametrize(
    ("peers", "body", "reason"),
    [
        (
            2,
            sick(taints=[{"key": "example.com/held", "effect": "NoSchedule"}]),
            "has the taint example.com/held",
        ),
        (0, sick(taints=[{"key": "example.com/gpu-faulty", "effect": "NoSchedule"}]), "has the taint"),
        (2, sick(unschedulable=True), "is cordoned"),
        (2, sick(conditions=[("Ready", "Unknown")]), "is not ready"),
        (2, sick(conditions=[("Ready", "True"), ("DiskPressure", "True")]), "has DiskPressure"),
        (1, sick(size={GPU: "7"}), "has less nvidia.com/gpu than its peers"),
    ],
)
def test_a_sick_node_is_unavailable_and_shapes_nothing(sources, peers, body, reason):
    objects = [flavor("a"), queue("team", a=gpus(8 * (peers + 1))), local("team"), body, *nodes(peers)]
    result = proposed(sources, objects)
    hardware, cluster = specs(result)["Hardware a"], specs(result)["Cluster main"]
    assert (hardware["node"]["gpus"], hardware.get("taints"), hardware["topology"]) == (8, None, {})
    assert (cluster["nodes"], cluster["unavailable"]) == ({"a": peers + 1}, {"a": 1})
    assert f"sick {reason}" in said(result, "assumed", "Cluster main")
