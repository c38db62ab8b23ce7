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
    ("labels", "spec", "seen", "sign"),
    [
        (None, {}, [], None),
        (None, {}, nodes(2), None),
        (RENTED, {}, nodes(2, RENTED), None),
        (None, checked_on("other"), [], None),
        (None, checked_on("a"), nodes(2), "its flavor has an admission check"),
        (None, checked_on(), [], "its flavor has an admission check"),
        (None, {}, nodes(2, {"karpenter.sh/nodepool": "a"}), "its nodes have karpenter.sh/nodepool"),
        (RENTED, {}, [], "none of them was seen"),
        (None, {}, nodes(1), "its Nodes do not cover its quota"),
        (None, {}, nodes(1, {"pool": "other"}), "its Nodes do not cover its quota"),
    ],
)
def test_only_a_fixed_pool_gets_a_topology(sources, labels, spec, seen, sign):
    result = proposed(
        sources, [flavor("a", labels), queue("team", spec=spec, a=gpus(16)), local("team"), *seen]
    )
    assert specs(result)["Hardware a"].get("topology") == (None if sign else {})
    assert (sign or "topology: it is a fixed pool") in said(result, "assumed", "Hardware a")
