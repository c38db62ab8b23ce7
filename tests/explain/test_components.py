"""`explain TENANT/COMPONENT`."""

import pytest

from gpuplane.pipeline import steps
from tests.support.git import GitRepo

SERVICE = "type: inference-service\n"
FEW_GPUS = """package main

deny_large contains "at most 4 GPUs in a pod" if {
	some container in input.spec.template.spec.containers
	to_number(container.resources.requests["nvidia.com/gpu"]) > 4
}
"""
EXPECTED = {
    "gpus": (16, "perEnv", 6),
    "args": (["1e-5"], "file", 8),
    "traits.burst": ({}, "file", 10),
    "retries": (2, "default", None),
    "hardware": ("h100", "placement", None),
    "nodes": (2, "placement", None),
}


def explained(repo, *arguments):
    return repo.report("explain", *arguments)


def rules(found):
    return [each["rule"] for each in found["findings"]]


def test_each_value_has_its_origin_and_the_manifests_are_those_rendered(lab):
    spec = "perEnv:\n  prod: {gpus: 16}\ngpus: 2\nargs: [1e-5]\ntraits:\n- burst"
    path = lab.component("team", "run", spec)
    found = explained(lab, "team/run")
    values = {each["name"]: each for each in found["values"]}
    assert {
        name: (values[name]["value"], values[name]["source"], values[name]["line"]) for name in EXPECTED
    } == EXPECTED
    assert values["gpus"]["file"] == path
    assert values["hardware"]["reason"] == "team's default hardware"
    assert values["cpu"]["reason"] == "its GPUs' share of one h100 node"
    assert (found["placement"]["pods"], found["placement"]["requests"]["nvidia.com/gpu"]) == (2, "16")
    [(name, text)] = found["manifests"].items()
    assert lab.render().files[f"prod/{name}"].decode() == text


def test_the_most_passes_the_gate_and_no_larger_number_does(lab):
    lab.component("team", "chat", SERVICE + "gpus: 3\nreplicas: 2")
    lab.component("team", "run")
    own, borrowed = (each["gpus"] for each in explained(lab, "team/run")["ceilings"])
    # The service leaves 26, and neither 26 nor 25 splits evenly over four nodes.
    assert own == 24 < borrowed
    for name, most, traits in (("own", own, "[]"), ("borrowed", borrowed, "[burst]")):
        for more in range(17):
            lab.component("team", f"{name}-{more}", f"gpus: {most + more}\ntraits: {traits}")
    refused = {each["file"].split("/")[2] for each in lab.check().findings}
    assert refused == {f"{name}-{more}.yaml" for name in ("own", "borrowed") for more in range(1, 17)}


@pytest.mark.parametrize(
    ("spec", "most"), [("", 1432), ("hardware: h100-racked", 24), ("gpus: 2\nnodes: 2", 16)]
)
def test_a_large_cohort_takes_few_trials(lab, monkeypatch, spec, most):
    lab.set("environments/prod.yaml", "prod", spare={"h100": 1400})
    lab.component("team", "run", spec)
    tried, real = [], steps.apply_contracts
    monkeypatch.setattr(steps, "apply_contracts", lambda own, *rest: tried.extend(own) or real(own, *rest))
    assert explained(lab, "team/run")["ceilings"][1]["gpus"] == most
    assert len(tried) < 100


def test_a_service_may_grow_only_as_far_as_leaves_room_for_the_runs(lab):
    lab.component("team", "run", "gpus: 24")
    lab.component("team", "chat", SERVICE + "gpus: 1\nreplicas: 3")
    assert explained(lab, "team/chat")["ceilings"] == [{"gpus": 2, "trait": None, "needsGrant": False}]
    lab.component("team", "chat", SERVICE + "gpus: 3\nreplicas: 3")
    assert lab.check().code == 1


def test_a_policy_on_size_lowers_the_most_and_an_unrelated_one_does_not(lab):
    lab.write("policies/large.rego", FEW_GPUS)
    lab.set("tenants/team/tenant.yaml", "team", traits=[])
    lab.component("team", "run", "image: elsewhere.example/a:v1")
    found = explained(lab, "team/run")
    assert rules(found) == ["registries"]
    assert [(each["gpus"], each["needsGrant"]) for each in found["ceilings"]] == [(4, False), (4, True)]


@pytest.mark.parametrize(
    ("spec", "rule", "most"),
    [
        ("gpus: 64", "quota-exceeded", 32),
        ("gpus: many", "invalid-value", 32),
        ("gpu: 1", "unknown-field", None),
    ],
)
def test_it_still_helps_with_a_refused_component(lab, spec, rule, most):
    lab.component("team", "run", spec)
    lab.component("team", "other", "gpus: 9")
    found = explained(lab, "team/run")
    assert (rules(found), found["ceilings"][0]["gpus"]) == ([rule], most)
    assert "image" in [each["name"] for each in found["values"]]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("stopped: true", "It is stopped"),
        ("env: {A: b}", "variables go under envVars"),
        ("env: nowhere", "there is no environment nowhere"),
        ("type: nothing", "there is no type nothing"),
    ],
)
def test_it_says_why_nothing_is_rendered(lab, spec, words):
    lab.component("team", "run", spec)
    result = lab.run("explain", "team/run")
    assert (result.code, words in result.out) == (0, True), result.out + result.err


def test_a_published_run_is_shown_as_it_was_published(lab):
    path = lab.component("team", "run")
    repo = GitRepo.of(lab)
    assert repo.run("publish", "prod").code == 0
    repo.edit("components/training-job/schema.cue", '*"5m"', '*"7m"')
    text = " ".join(repo.run("explain", "team/run").out.split())
    assert "It is published as the run run-" in text and "terminationGracePeriodSeconds: 300" in text
    assert "gpus: 32" in text

    repo.edit(path, "gpus: 1", "gpus: 2")
    text = " ".join(repo.run("explain", "team/run").out.split())
    assert "will end the published run run-" in text and "terminationGracePeriodSeconds: 420" in text
