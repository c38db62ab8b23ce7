"""The gate, conftest and an OPA server give the same verdicts, and the gate fails closed."""

import json
import shutil
import subprocess
from datetime import date
from pathlib import Path

import pytest

from gpuplane.workspace.check import check
from gpuplane.write.manifests import policy_data
from tests.release.small import add_run, publish, small_platform
from tests.support.catalogue import add_trait, in_pods
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo
from tests.testbed.opa import opa_server
from tests.testbed.programs import program

ORDINARY = """package main

deny contains msg if {
	input.kind == "Job"
	input.spec.backoffLimit > 5
	msg := sprintf("%s retries too often", [input.metadata.labels["cost/component"]])
}

warn_long_grace contains "a long grace period slows preemption" if {
	input.spec.template.spec.terminationGracePeriodSeconds > 800
}
"""


def conftest(repo, env, with_data=True):
    """The exit code, and each verdict as its file, severity and message."""
    data = ["-d", f"rendered/{env}/policy-data.json"] if with_data else []
    files = [path.relative_to(repo.root) for path in (repo.out / env).rglob("*.yaml")]
    command = [program("conftest"), "test", "-p", "policies", *data, "-o", "json", *files]
    result = subprocess.run(command, cwd=repo.root, capture_output=True, text=True)
    return result.returncode, {
        (file["filename"], severity, verdict["msg"])
        for file in json.loads(result.stdout)
        for key, severity in (("failures", "error"), ("warnings", "warning"))
        for verdict in file.get(key, ())
    }


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    repo = Repo.example(tmp_path_factory.mktemp("repo"))
    repo.write("policies/ours.rego", ORDINARY)
    add_trait(repo, "host", in_pods("{ spec+: { hostPID: true, tolerations+: [{ operator: 'Exists' }] } }"))
    waiver = "rule: registries\ntenant: nlp\ncomponent: waived\nreason: no mirror yet\nexpires: 2999-01-01"
    repo.add("platform/waiver.yaml", "Waiver", "mirror", waiver)
    for name, spec in {
        "waived": "image: docker.io/a/b:1",
        "foreign": "image: docker.io/a/b:latest",
        "ungranted": "traits: [burst]\npriority: high",
        "host": "traits: [host]",
        "stubborn": "retries: 9\ngracePeriod: 15m",
    }.items():
        repo.component("nlp", name, spec)
    return repo, repo.check()


@pytest.mark.slow
def test_conftest_passes_what_the_gate_passes_but_not_without_the_data(repo):
    assert repo.render().code == 0
    for env in ("dev", "staging", "prod"):
        assert conftest(repo, env) == (0, set())
    code, verdicts = conftest(repo, "staging", with_data=False)
    assert code == 1
    refused = {file for file, _, message in verdicts if "data.gpuplane is missing" in message}
    assert len(refused) == len(list(repo.out.glob("staging/**/*.yaml")))


@pytest.mark.slow
def test_conftest_refuses_what_the_gate_refuses(mixed):
    repo, gate = mixed
    built = check(repo.root, ["prod"], date.today(), with_files=True)
    for path, content in (
        built.files["prod"] | {"policy-data.json": policy_data(built.contexts["prod"])}
    ).items():
        repo.write(f"rendered/prod/{path}", content)
    code, verdicts = conftest(repo, "prod")
    assert code == gate.code == 1
    theirs = {(file.rpartition("/")[2].rpartition("-")[0], *rest) for file, *rest in verdicts}
    assert theirs == {(Path(each["file"]).stem, each["severity"], each["message"]) for each in gate.findings}
    assert {name for name, *_ in theirs} == {"foreign", "ungranted", "host", "stubborn"}


@pytest.mark.slow
def test_conftest_passes_a_published_run_on_which_the_gate_only_warns(live):
    rule = 'contains "no jobs" if input.kind == "Job"'
    live.write("policies/ours.rego", f"package main\n\ndeny {rule}\n\nviolation_no_jobs {rule}\n")
    assert {finding["severity"] for finding in live.render("--env", "dev").findings} == {"warning"}
    assert conftest(live, "dev") == (0, set())
    [run] = live.out.glob("dev/**/train-*.yaml")
    run.write_text(run.read_text().replace(run.stem, "train-new"))
    code, verdicts = conftest(live, "dev")
    assert (code, {message for _, _, message in verdicts}) == (1, {"no jobs"})


def test_an_ordinary_conftest_policy_is_reported_at_the_authors_file(mixed):
    found = [
        (each["rule"], each["severity"], each["line"])
        for each in mixed[1].findings
        if each["file"] == "tenants/nlp/stubborn.yaml"
    ]
    assert found == [("long-grace", "warning", 3), ("policy", "error", 3)]


def test_a_server_gives_the_same_findings_and_a_stopped_one_is_a_failure(servers, mixed, tmp_path):
    repo, gate = mixed
    with opa_server(tmp_path) as url:
        assert repo.check("--opa-url", url).findings == gate.findings
    result = repo.check("--opa-url", url)
    assert (result.code, result.out) == (3, "")
    assert url in result.err


@pytest.mark.parametrize(
    "policy",
    [
        'package mian  # error[invalid-policy]\n\ndeny contains "no" if input.kind == "Job"\n',
        'package main\n\ndeny if input.kind == "Job"  # error[invalid-policy]\n',
        'package main\n\ndeny contains "no" if to_number(input.kind) > 1  # error[invalid-policy]\n',
        'package main\n\ndeny contains "no" if undefined_function(input)  # error[invalid-policy]\n',
    ],
    ids=["misspelt-package", "no-message", "built-in-errs", "does-not-compile"],
)
def test_a_policy_that_would_check_nothing_fails_the_gate(lab, policy):
    lab.write("policies/ours.rego", policy)
    lab.component("team", "job")
    assert_as_marked(lab, lab.check())


def test_a_rule_that_errs_on_one_tenants_value_refuses_only_that_tenant(tmp_path):
    repo = small_platform(tmp_path)
    repo.write(
        "policies/ours.rego",
        'package main\n\ndeny contains "too many" if {\n'
        "\tsome variable in input.spec.template.spec.containers[0].env\n"
        '\tvariable.name == "EPOCHS"\n\tto_number(variable.value) > 100\n}\n',
    )
    odd = add_run(repo, "nlp", "odd", more="envVars: {EPOCHS: many}")
    long = add_run(repo, "nlp", "long", more="envVars: {EPOCHS: 200}")
    findings = publish(repo, code=1)["findings"]
    assert {(each["rule"], each["file"]) for each in findings} == {("invalid-policy", odd), ("policy", long)}
    assert (repo.workloads("dev", "nlp"), len(repo.workloads("dev", "vision"))) == ({}, 1)


def test_no_policies_is_a_refusal(lab):
    shutil.rmtree(lab.root / "policies")
    assert lab.check().places == [("invalid-policy", "policies", 1)]
