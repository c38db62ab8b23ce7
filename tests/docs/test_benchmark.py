"""The benchmark compares like with like. Nothing here depends on how long anything takes."""

import json
import shutil
import sys
from collections import Counter
from copy import deepcopy

import pytest
import yaml

from benchmarks.components import traits_of
from benchmarks.fleet import REPOSITORY, Fleet, generate
from benchmarks.measure import BenchmarkError, Cost, Step, measure
from benchmarks.peer import kinds, manifests_in, peer_jobs, require_same_work
from benchmarks.report import targets
from benchmarks.rows import Bench, require_only_tenant
from benchmarks.values import write_values
from benchmarks.workspace import Workspace

HUNDRED = generate(100)
LAUNCHERS = {"jobset", "trainjob", "pytorchjob", "mpijob"}


def features(tenant):
    specs = tenant.components.values()
    found = {each for spec in specs for each in (spec["type"], spec.get("launcher"), *traits_of(spec))}
    spans = any(spec["type"] == "llm-service" and spec["gpus"] > 8 for spec in specs)
    return (found - {None}) | ({"lws"} if spans else set())


def covering():
    """A few of the hundred that use all that the hundred use, and the tenants that call them."""
    missing, chosen = set().union(*map(features, HUNDRED.tenants)), {0}
    while missing:
        index = max(range(100), key=lambda index: len(features(HUNDRED.tenants[index]) & missing))
        used = features(HUNDRED.tenants[index])
        chosen |= {index, index - index % 10} if "allow-from" in used else {index}
        missing -= used
    return Fleet([HUNDRED.tenants[index] for index in sorted(chosen)])


def values_in(value):
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(values_in, inside))


def sizes(out):
    """The number of YAML values of each kind."""
    found = Counter()
    for file in manifests_in(out):
        for each in filter(None, yaml.load_all(file.read_bytes(), yaml.CSafeLoader)):
            found[each["kind"]] += values_in(each)
    return found


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    workspace = Workspace(covering(), tmp_path_factory.mktemp("fleet"))
    workspace.fleet.write(workspace.repository)
    out = workspace.folder / "rendered"
    step = workspace.step(workspace.folder / "stdout", "render", "--out", out, "--format", "json")
    measure([[step]])
    assert json.loads(step.stdout.read_bytes())["findings"] == []
    workspace.prepare_peer(out)
    return workspace, out


def test_a_seed_decides_the_fleet():
    assert HUNDRED.tenants[:12] == generate(12).tenants
    assert generate(12, seed=1) != generate(12)


def test_a_fleet_uses_the_whole_catalogue_and_repeats_no_workload():
    catalogue = {
        path.parent.name
        for folder in ("components", "traits")
        for path in REPOSITORY.glob(f"{folder}/*/definition.yaml")
    }
    assert set().union(*map(features, HUNDRED.tenants)) == catalogue | LAUNCHERS | {"lws"}
    specs = [spec for tenant in HUNDRED.tenants for spec in tenant.components.values()]
    workloads = [repr(spec) for spec in specs if spec["type"] != "volume"]
    assert len(specs) == 500
    assert len(set(workloads)) == len(workloads)


@pytest.mark.slow
def test_the_chart_gives_as_many_objects_of_about_the_same_size_and_they_pass(rendered, tmp_path):
    workspace, out = rendered
    measure(peer_jobs(workspace.peer, tmp_path))
    ours = kinds(manifests_in(out))
    require_same_work(ours, tmp_path)
    assert sizes(tmp_path).total() == pytest.approx(sizes(out).total(), rel=0.05)

    with pytest.raises(BenchmarkError, match="different numbers"):
        require_same_work(ours + Counter(Job=1), tmp_path)


@pytest.mark.slow
def test_the_peer_really_judges(rendered, tmp_path):
    workspace, _ = rendered
    tenant = deepcopy(workspace.fleet.tenants[0])
    tenant.components[workspace.component]["image"] = "docker.io/elsewhere/serve:v1"
    inputs = shutil.copytree(workspace.peer, tmp_path / "inputs", ignore=shutil.ignore_patterns("values"))
    write_values(Fleet([tenant]), inputs / "values")
    with pytest.raises(BenchmarkError, match=r"docker\.io/elsewhere"):
        measure(peer_jobs(inputs, tmp_path)[:1])


@pytest.mark.slow
def test_each_run_of_a_row_starts_from_the_same_repository(tmp_path):
    bench = Bench(Workspace(generate(2), tmp_path))
    bench.workspace.create()
    # A row fails unless it moves the branch, which the second run could not do after the first.
    for _ in range(2):
        bench.run("promote-tenant")
    assert bench.workspace.git("rev-list", "--count", "env/prod") == "2"


@pytest.mark.parametrize("other", ["clusters/a/tenants/ads-01/workloads/x.yaml", "argocd/platform.yaml"])
def test_promoting_a_tenant_may_rewrite_nothing_else(other):
    paths = ["release.yaml", "clusters/a/tenants/ads-0/workloads/x.yaml", "argocd/tenants/ads-0.yaml"]
    require_only_tenant("ads-0", paths)
    for wrong in ([*paths, other], paths[:1]):
        with pytest.raises(BenchmarkError, match="rewrote"):
            require_only_tenant("ads-0", wrong)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_pages_that_forked_workers_share_count_once(tmp_path):
    program = (
        "import os, time; held = b'x' * (100 << 20); child = os.fork(); time.sleep(0.7); child and os.wait()"
    )
    cost = measure([[Step([sys.executable, "-c", program], tmp_path / "stdout")]])
    assert 100 < cost.memory / 2**20 < 170


def test_targets_are_judged_from_the_rows_that_ran():
    def costs(**walls):
        return {name.replace("_", "-"): Cost(wall, wall, 2**29) for name, wall in walls.items()}

    fleets = {10: costs(plan_quota=1), 1000: costs(peer=60, render=10, plan_quota=2.5, promote_tenant=4)}
    assert [(each.measured, each.met) for each in targets({}, fleets)] == [
        (6, True),
        (2.5, False),
        (24, True),
        (0.4, False),
        (512, True),
    ]
