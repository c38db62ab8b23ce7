"""Building less, or on several cores, changes nothing: seeded random changes against a full serial build."""

import os
import random

import pytest

from gpuplane.cli.console import today
from gpuplane.release.plan.compare import plan_change
from gpuplane.workspace.change import Change
from gpuplane.workspace.check import check
from gpuplane.write.findings_data import records
from tests.release.small import (
    ENVS,
    add_run,
    add_service,
    add_tenant,
    add_volume,
    change_templates,
    small_sources,
)
from tests.support.git import GitRepo

pytestmark = pytest.mark.slow

NLP = "tenants/nlp/tenant.yaml"
TENANTS = ("nlp", "vision", "speech", "ads")
NOSY = """package main

deny contains "too many tenants may burst" if {
	input.kind == "Job"
	count([name | some name, tenant in data.gpuplane.tenants; "burst" in tenant.traits]) > 2
}
"""


def quota(repo, rng, tenant):
    value = {"gpus": rng.choice((2, 4, 8, 12))} | rng.choice(({}, {"lend": 0}, {"lend": 2}, {"borrow": 4}))
    repo.set(f"tenants/{tenant}/tenant.yaml", tenant, quota={env: {"h100": dict(value)} for env in ENVS})


def grants(repo, rng, tenant):
    fields = (
        {"traits": ["burst"]},
        {"traits": []},
        {"storage": "1Gi"},
        {"costCenter": "cc-2"},
        {"state": "held"},
    )
    repo.set(f"tenants/{tenant}/tenant.yaml", tenant, **rng.choice(fields))


def component(repo, rng, tenant):
    rng.choice(
        (
            lambda: add_run(repo, tenant, "train", 2, f"gpus: {rng.choice((1, 8, 64))}"),
            lambda: add_service(repo, tenant, "chat", 3, f"replicas: {rng.choice((1, 7, 20))}"),
            lambda: add_volume(repo, tenant, "data", rng.choice(("1Gi", "20Gi"))),
            lambda: repo.component(tenant, "stray", "image: example.com/stray:1"),
        )
    )()


def template(repo, rng, tenant):
    change_templates(repo)


def policy(repo, rng, tenant):
    repo.write(
        "policies/ours.rego", 'package main\n\ndeny contains "no services" if input.kind == "Deployment"\n'
    )


def arrival(repo, rng, tenant):
    add_tenant(repo, "newcomer", gpus=2)


def departure(repo, rng, tenant):
    repo.remove(f"tenants/{tenant}")


CHANGES = (quota, quota, quota, grants, component, component, template, policy, arrival, departure)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Two tenants have runs that need all that the others lend, and one lets another call its service."""
    repo = small_sources(tmp_path_factory.mktemp("base") / "repo")
    repo.set("platform/platform.yaml", "main", nodes={"h100": 24, "cpu": 2})
    for name, env in (("speech", "dev"), ("ads", "prod")):
        add_tenant(repo, name, traits=["burst", "allow-from"])
        add_run(repo, name, "huge", more="gpus: 32\ntraits: [burst]", env=env)
    add_run(
        repo,
        "ads",
        "rank",
        more="type: inference-service\ngpus: 1\ntraits: [allow-from: {tenants: [vision]}]",
        env="dev",
    )
    repo = GitRepo.of(repo)
    repo.report("publish", "dev")
    return repo


def whole(repo, monkeypatch, cores, pieces=None):
    with monkeypatch.context() as patch:
        for module in ("engines.parallel", "pipeline.dividing"):
            patch.setattr(f"gpuplane.{module}.cores", lambda: cores)
        patch.setattr("gpuplane.pipeline.dividing._SMALLEST_BATCH", 1)
        # The serial build gives the policies every tenant. The others leave out those that are not read.
        patch.setattr("gpuplane.gate.policy.verdicts._MANY_TENANTS", 0 if cores > 1 else 10**6)
        if pieces:
            patch.setattr("gpuplane.engines.parallel._LARGEST_PIECE", pieces)
        return check(repo.root, (), today(), with_files=True)


def errors(findings):
    return [each for each in findings if each["severity"] == "error"]


def assert_same_as_whole(repo, edit, monkeypatch):
    before = whole(repo, monkeypatch, 1)
    assert before.passed
    edit()
    serial, parallel = whole(repo, monkeypatch, 1), whole(repo, monkeypatch, 3)
    assert (parallel.findings, parallel.files, parallel.contexts) == (
        serial.findings,
        serial.files,
        serial.contexts,
    )
    assert errors(repo.check("--base", "main").findings) == errors(records(serial.findings))
    plan = plan_change(Change.since(repo.root, "main"), (), today())
    assert errors(records(plan.findings)) == errors(records(serial.findings))
    if serial.passed:
        for each in plan.environments:
            old, new = before.files[each.env], serial.files[each.env]
            differing = {
                path for path in {*old, *new} if old.get(path) != new.get(path) and path.endswith(".yaml")
            }
            assert {file.path: file.after for file in each.files} == {
                path: new.get(path) for path in differing
            }
    return serial


@pytest.mark.parametrize("seed", range(int(os.environ.get("GPUPLANE_TEST_CHANGES", 10))))
def test_random_changes(base, tmp_path, monkeypatch, seed):
    repo, rng = base.copy(tmp_path), random.Random(seed)
    changes = [CHANGES[seed % len(CHANGES)], *rng.sample(CHANGES[:6], rng.randrange(2))]

    def edit():
        for change, tenant in zip(changes, rng.sample(TENANTS, 2), strict=False):
            change(repo, rng, tenant)

    assert_same_as_whole(repo, edit, monkeypatch)


@pytest.mark.parametrize("seed", range(2))
def test_large_batches_give_the_same_in_pieces(base, tmp_path, monkeypatch, seed):
    repo, rng = base.copy(tmp_path), random.Random(seed)
    for change in rng.sample(CHANGES[:6], 4):
        change(repo, rng, rng.choice(TENANTS))
    faults = (
        "gpus: many",
        "sidecars: [{name: a, image: example.com/app:v1}]",
        "type: sweep\ngpus: 1\ncommand: [a]\ngrid: {}",
    )
    for index, fault in enumerate(faults):
        add_run(repo, rng.choice(TENANTS), f"faulty-{index}", more=fault)
    serial, cut = whole(repo, monkeypatch, 1), whole(repo, monkeypatch, 3, pieces=6)
    assert {"invalid-value", "registries"} <= {each.rule for each in serial.findings}
    assert (cut.findings, cut.files) == (serial.findings, serial.files)


def test_lending_less_reaches_those_who_borrow_and_nobody_else(base, tmp_path, monkeypatch):
    repo = base.copy(tmp_path)
    lends_nothing = {env: {"h100": {"gpus": 8, "lend": 0}} for env in ENVS}
    result = assert_same_as_whole(repo, lambda: repo.set(NLP, "nlp", quota=lends_nothing), monkeypatch)
    assert [(each.rule, each.tenant) for each in result.findings if each.severity == "error"] == [
        ("quota-exceeded", "ads")
    ]
    repo.set(NLP, "nlp", quota={env: {"h100": 9} for env in ENVS})
    assert "of 1 tenant," in repo.run("check", "--base", "main").out


def test_a_policy_that_reads_other_tenants_sees_them_all(base, tmp_path, monkeypatch):
    repo = base.copy(tmp_path)
    repo.write("policies/nosy.rego", NOSY)
    repo.commit()
    result = assert_same_as_whole(repo, lambda: repo.set(NLP, "nlp", traits=["burst"]), monkeypatch)
    assert {each.tenant for each in result.findings if each.severity == "error"} == {"nlp", "vision", "ads"}
