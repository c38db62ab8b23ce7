"""With an overhead, disk, huge pages and devices, the real Kueue still counts and admits as the gate does."""

import pytest

from gpuplane.load.folder import FolderTree
from gpuplane.pipeline.sources import read_sources
from tests.cluster import test_catalogue_kueue as catalogue
from tests.support.declared import OVERHEAD, declaring_lab
from tests.testbed.client import ref
from tests.testbed.showcase import Showcase

client = catalogue.client


@pytest.fixture(scope="module")
def showcase(tmp_path_factory):
    lab = declaring_lab(tmp_path_factory.mktemp("declaring"))
    # Each takes its tenant's whole guarantee: of GPUs, cores and memory, and of disk.
    lab.component("team", "all", "type: ray-job\ngpus: 32\ncommand: [python, tune.py]\ndisk: 1430511Mi")
    result, sources = lab.render(), read_sources(FolderTree(lab.root))
    assert result.findings == []
    return Showcase(lab, result, sources.catalogue, sources.platform.clusters["main"])


@pytest.mark.parametrize(
    "example",
    [
        "team",
        "training-job-with-helpers",
        "training-job-horovod",
        "inference-service-chat",
        "llm-service-two-nodes",
        "rdma-fabric",
    ],
)
def test_kueue_admits_what_the_gate_counts(client, showcase, example):
    runtime = {"handler": "runsc", "overhead": {"podFixed": OVERHEAD}}
    client.apply(ref("node.k8s.io/v1", "RuntimeClass", "sandbox") | runtime)
    catalogue.test_kueue_admits_what_the_gate_counts(client, showcase, example)
