"""A Component that is in no folder goes through the same pipeline, against what an environment has published."""

from datetime import date

import pytest

from gpuplane.load.components import load_components
from gpuplane.load.overlay import OverlayTree
from gpuplane.pipeline.build import build_tenant
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.results import collect
from gpuplane.pipeline.single import build_beside
from gpuplane.pipeline.sources import read_sources
from gpuplane.workspace.branches import EnvironmentBranches
from tests.support.git import GitRepo
from tests.support.repo import Repo, document

RUN = "type: training-job\nenv: prod\nimage: ghcr.io/acme/app:v1\n"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A service has 8 of the 32 GPUs. The working tree then gets a registry and a quota that are not published."""
    repo = Repo.lab(tmp_path_factory.mktemp("single") / "repo")
    repo.component("team", "chat", "type: inference-service\ngpus: 8")
    repo.component("team", "data", "type: volume\nsize: 1Gi\nstorageClass: shared")
    repo = GitRepo.of(repo)
    repo.report("publish", "prod")
    repo.set("tenants/team/tenant.yaml", "team", quota={"prod": {"h100": 1}})
    branches = EnvironmentBranches(repo.root)
    sources = read_sources(branches.current("prod").sources)
    inputs = BuildInputs(sources, branches.published(["prod"]), date(2027, 1, 1), with_files=True)
    return repo, inputs, build_tenant(inputs, "team")[1].builds[0]


def build(published, spec):
    _, inputs, base = published
    tree = OverlayTree(inputs.tree, {"tenants/team/try.yaml": document("Component", "try", spec).encode()})
    [component] = (found for found in load_components(tree, "team", None).components if found.name == "try")
    return collect(build_beside(inputs, base, "try", [component]))


def test_it_gives_the_bytes_that_a_pull_request_would(published, tmp_path):
    spec = RUN + "gpus: 24\nvolumes: {data: /data}"
    result = build(published, spec)
    [(path, content)] = (item for item in result.files["prod"].items() if item[0].endswith(".yaml"))
    assert result.findings == []
    repo = published[0].copy(tmp_path)
    repo.git("checkout", "--", ".")
    repo.add("tenants/team/try.yaml", "Component", "try", spec)
    assert repo.render().files[f"prod/{path}"] == content


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        (RUN + "gpus: many", "invalid-value"),
        (RUN + "gpus: 32", "quota-exceeded"),
        (RUN + "gpus: 1\nvolumes: {missing: /data}", "unknown-volume"),
        (RUN.replace("ghcr.io/acme", "example.com") + "gpus: 1", "registries"),
    ],
)
def test_every_step_can_refuse_it(published, spec, rule):
    assert [finding.rule for finding in build(published, spec).findings] == [rule]
