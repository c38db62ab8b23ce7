"""Whatever one tenant's components do to the gate, that tenant alone is held back and all others are released."""

import os

import pytest

from gpuplane.engines import opa
from gpuplane.pipeline import steps
from tests.faults.running import SPIN_CUE, SPIN_JSONNET, SPIN_REGO, needs_linux
from tests.release.small import add_run, publish
from tests.support.catalogue import add_trait

pytestmark = needs_linux

HOARD = "count(numbers.range(1, 1000000000)) > 0"
LITTLE_MEMORY = ("GPUPLANE_MEMORY_LIMIT", "200")
LITTLE_TIME = ("GPUPLANE_TIME_LIMIT", "2")


def add_rule(repo, body, component="odd"):
    only = f'input.metadata.labels["cost/component"] == "{component}"'
    repo.write("policies/ours.rego", f'package main\n\ndeny contains "no" if {{\n\t{only}\n\t{body}\n}}\n')


def held_back(repo):
    """Publishes a new run of vision, beside what was done to nlp. Returns the only finding."""
    before = repo.workloads("dev", "nlp")
    add_run(repo, "vision", "fresh")
    [finding] = publish(repo, code=1)["findings"]
    assert repo.workloads("dev", "nlp") == before
    assert any(name.startswith("fresh-") for name in repo.workloads("dev", "vision"))
    return finding


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "limit"), [(HOARD, LITTLE_MEMORY), (SPIN_REGO, LITTLE_TIME)], ids=["memory", "time"]
)
def test_a_component_on_which_opa_passes_a_limit(live, monkeypatch, body, limit):
    monkeypatch.setenv(*limit)
    add_rule(live, body)
    file = add_run(live, "nlp", "odd")
    finding = held_back(live)
    assert (finding["rule"], finding["file"]) == ("unchecked", file)
    assert finding["message"].startswith("odd cannot be checked: policies/ours.rego was stopped after")


@pytest.mark.slow
def test_the_search_takes_three_runs_of_opa_and_the_other_tenants_are_still_checked(lab, monkeypatch):
    monkeypatch.setenv(*LITTLE_MEMORY)
    add_rule(lab, HOARD)
    # Variables that the platform declares take a run of their own.
    lab.set("platform/hardware.yaml", "h100", settings={})
    for number in range(8):
        lab.tenant(f"t{number}", "quota: {prod: {h100: 1}}")
        lab.component(f"t{number}", "odd" if number == 3 else "plain", "image: ghcr.io/acme/app:v1")
    foreign = lab.component("t7", "foreign", "image: example.com/app:v1")
    runs, query = [], opa.query
    monkeypatch.setattr(opa, "query", lambda *arguments: runs.append(arguments) or query(*arguments))
    places = [place[:2] for place in lab.check().places]
    assert places == [("unchecked", "tenants/t3/odd.yaml"), ("registries", foreign)]
    assert len(runs) == 3


@pytest.mark.slow
def test_components_that_pass_the_limit_only_together(live, monkeypatch):
    monkeypatch.setenv(*LITTLE_MEMORY)
    # Each verdict stays in memory until the end, and takes about 20 MiB.
    live.write(
        "policies/ours.rego",
        'package main\n\nwarn contains {"msg": "large", "data": text} if {\n'
        '\tstartswith(input.metadata.name, "odd")\n'
        '\tpart := concat("", [input.metadata.name | some _ in numbers.range(1, 1500)])\n'
        '\ttext := concat("", [part | some _ in numbers.range(1, 1000)])\n}\n',
    )
    for number in range(15):
        add_run(live, "nlp", f"odd{number}")
    finding = held_back(live)
    assert (finding["rule"], finding["file"][:15]) == ("unchecked", "tenants/nlp/odd")


@pytest.mark.slow
def test_a_limit_that_is_passed_on_a_published_run_only_warns_and_new_work_is_checked(live, monkeypatch):
    monkeypatch.setenv(*LITTLE_MEMORY)
    add_rule(live, HOARD, "train")
    live.component("nlp", "foreign", "env: dev\nimage: example.com/app:v1")
    found = {(item["rule"], item["severity"]) for item in live.check("--env", "dev").findings}
    assert found == {("unchecked", "warning"), ("registries", "error")}


def test_a_rule_that_gives_no_message_on_one_tenants_object(live):
    live.write(
        "policies/ours.rego", 'package main\n\ndeny contains 1 if startswith(input.metadata.name, "odd")\n'
    )
    file = add_run(live, "nlp", "odd")
    finding = held_back(live)
    assert (finding["rule"], finding["file"]) == ("invalid-policy", file)
    assert finding["message"] == "policies/ours.rego failed on odd: the rule policy gave no message"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patch", "contract", "blamed"),
    [
        (f"assert {SPIN_JSONNET} > 0; objects", "", "patch.jsonnet"),
        ("objects", f"all: {SPIN_CUE}", "schema.cue"),
    ],
    ids=["jsonnet", "cue"],
)
def test_a_component_on_which_the_catalogue_passes_a_limit(live, monkeypatch, patch, contract, blamed):
    monkeypatch.setenv("GPUPLANE_TIME_LIMIT", "1")
    add_trait(live, "heavy", patch, contract)
    file = add_run(live, "nlp", "odd", more="traits: [heavy]")
    finding = held_back(live)
    assert (finding["rule"], finding["file"]) == ("unchecked", file)
    assert f"traits/heavy/{blamed}" in finding["message"]


def test_the_first_use_of_a_contract_that_does_not_compile(live):
    add_trait(live, "broken", "objects", "size: integer")
    publish(live)
    add_run(live, "nlp", "odd", more="traits: [broken]")
    finding = held_back(live)
    assert (finding["rule"], finding["file"]) == ("catalogue", "traits/broken/schema.cue")


@pytest.mark.slow
def test_a_small_component_that_renders_a_huge_object(live):
    helpers = ", ".join(f"{{name: step{number}, command: [a]}}" for number in range(400))
    file = add_run(
        live, "nlp", "odd", more=f"envVars: {{TEXT: {'x' * 100_000}}}\ninit: [{helpers}]", env="dev"
    )
    finding = held_back(live)
    assert finding["file"] == file
    assert "MiB of objects, and the limit is 32 MiB" in finding["message"]


def break_a_check(monkeypatch, is_odd):
    """Gives one of the gate's checks a bug."""
    check = steps.check_dead_ends
    monkeypatch.delenv("GPUPLANE_DEBUG", raising=False)
    monkeypatch.setattr(
        steps,
        "check_dead_ends",
        lambda files, *more: {}["odd"] if any(map(is_odd, files)) else check(files, *more),
    )


def test_a_bug_in_a_check_that_one_component_meets(live, monkeypatch):
    break_a_check(monkeypatch, lambda manifest: manifest.name.startswith("odd"))
    file = add_run(live, "nlp", "odd")
    finding = held_back(live)
    assert (finding["rule"], finding["file"]) == ("unchecked", file)
    assert finding["message"] == "odd cannot be checked: gpuplane failed with KeyError('odd')"


def test_a_bug_that_the_platforms_objects_meet_blames_no_tenant(lab, monkeypatch):
    break_a_check(monkeypatch, lambda manifest: not manifest.lifecycle)
    lab.component("team", "job")
    result = lab.check()
    assert (result.code, "this is a bug in gpuplane" in result.err) == (3, True)


@pytest.mark.parametrize(
    ("name", "content"),
    [(b"caf\xe9\n.yaml", b"kind: ["), (b"huge.yaml", b"\xff" * (17 << 20))],
    ids=["odd-name", "huge-and-undecodable"],
)
def test_an_odd_file(live, name, content):
    live.write(f"tenants/nlp/{os.fsdecode(name)}", content)
    assert held_back(live)["rule"] == "yaml"


def test_folders_that_are_nested_a_thousand_deep(live):
    live.write("broken", "kind: [")
    blob = live.git("hash-object", "-w", "broken")
    path = f"tenants/nlp/{'d/' * 1100}x.yaml"
    live.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
    live.git("update-index", "--skip-worktree", path)
    assert held_back(live)["file"] == path
