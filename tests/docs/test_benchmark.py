"""The benchmark compares like with like. Nothing here depends on how long anything takes."""

from copy import deepcopy
from dataclasses import replace

import pytest

from benchmarks.contenders import CHECK, PEER, RENDER, prepare, require_agreement
from benchmarks.fleet import REPOSITORY, generate
from benchmarks.measure import BenchmarkError, measure
from benchmarks.values import write_values

FLEET = generate(12)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return prepare(FLEET, tmp_path_factory.mktemp("fleet"))


def outcome(contender, workspace, out):
    out.mkdir()
    measure(contender.jobs(workspace, out))
    return contender.outcome(out)


def test_a_seed_decides_the_fleet():
    assert generate(20).tenants[:12] == FLEET.tenants
    assert generate(12, seed=1) != FLEET


def test_a_fleet_uses_the_whole_catalogue_and_repeats_no_workload():
    specs = [spec for tenant in generate(100).tenants for spec in tenant.components.values()]
    types, traits = (
        {path.parent.name for path in REPOSITORY.glob(f"{folder}/*/definition.yaml")}
        for folder in ("components", "traits")
    )
    assert len(specs) == 500
    assert {spec["type"] for spec in specs} == types
    assert {trait for spec in specs for trait in spec.get("traits", ())} == traits
    workloads = [repr(spec) for spec in specs if "image" in spec]
    assert len(set(workloads)) == len(workloads)


def test_the_chart_gives_the_same_objects_and_they_pass(workspace, tmp_path):
    ours, peers = (outcome(each, workspace, tmp_path / str(i)) for i, each in enumerate((RENDER, PEER)))
    assert ours == peers
    assert not ours.verdicts
    assert {"Job", "Deployment", "HorizontalPodAutoscaler", "PersistentVolumeClaim"} <= ours.kinds.keys()

    other = replace(peers, kinds={**peers.kinds, "Job": 0})
    with pytest.raises(BenchmarkError, match="wrote"):
        require_agreement("render", ours, other)


def test_both_sides_refuse_the_same_image(workspace, tmp_path):
    fleet = deepcopy(FLEET)
    spec = next(spec for spec in fleet.tenants[0].components.values() if "image" in spec)
    spec["image"] = "docker.io/elsewhere/train:v1"
    spoilt = replace(workspace, repository=tmp_path / "repository", values=tmp_path / "values")
    fleet.write(spoilt.repository)
    write_values(fleet, spoilt.values)

    ours, peers = (outcome(each, spoilt, tmp_path / str(i)) for i, each in enumerate((CHECK, PEER)))
    assert [rule for rule, _ in ours.verdicts] == ["registries"]
    assert ours.verdicts == peers.verdicts
    with pytest.raises(BenchmarkError, match="verdicts"):
        require_agreement("check", ours, replace(peers, verdicts=frozenset()))
