"""The shipped rules under Rego's own tools, and their page in the docs."""

import json
import re
import subprocess

import pytest

from gpuplane.engines.programs import engine
from gpuplane.gate.policy.context_shape import CONTEXT
from gpuplane.gate.policy.evaluate import PolicyInput, evaluate
from gpuplane.gate.policy.inspection import inspect_policies
from tests.support.repo import PROJECT
from tests.testbed.programs import program
from tests.unit.gate.policy.policy_samples import context, job, shipped

GUARD = "tools/gpuplane/compile/guard"
DOCS = PROJECT / "docs/policies.md"


def run(*command):
    result = subprocess.run([*command, "policies"], cwd=PROJECT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("arguments", ["fmt --fail --diff", "check --strict", "test"])
def test_opa_is_content(arguments):
    run(engine("opa"), *arguments.split())


@pytest.mark.slow
def test_regal_is_content():
    run(program("regal"), "lint")


@pytest.mark.slow
def test_regal_is_content_with_the_guard():
    """The guard reads settings that are rendered, and evaluates the policies on other input than its own."""
    off = "unresolved-import unresolved-reference with-outside-test-context external-reference"
    off += " mixed-iteration prefer-some-in-iteration"
    run(program("regal"), "lint", *(f"--disable={rule}" for rule in off.split()), GUARD)


def test_every_rule_has_a_test_and_every_finding_is_given_in_one():
    files = json.loads(run(engine("opa"), "test", "--coverage"))["files"]
    for rule in inspect_policies(shipped()).rules.values():
        assert rule.file.replace(".rego", "_test.rego") in files
        lines = (PROJECT / rule.file).read_text().splitlines()
        missed = [lines[each["start"]["row"] - 1] for each in files[rule.file].get("not_covered", [])]
        assert not [line for line in missed if line.startswith("findings")], rule.file


def test_every_finding_has_a_path():
    for rule in inspect_policies(shipped()).rules.values():
        heads = re.findall(r"(?ms)^findings contains .*? if \{", (PROJECT / rule.file).read_text())
        assert heads
        assert all('"path":' in head for head in heads), rule.file


def test_the_docs_list_the_rules_as_their_metadata_describes_them():
    rows = [
        f"| `{name}` | {rule.reason} | {'yes' if rule.waivable else 'no'} |"
        for name, rule in inspect_policies(shipped()).rules.items()
    ]
    table = "\n".join(["| Rule | Requires | Waivable |", "|---|---|---|", *rows])
    assert f"\n\n{table}\n\n" in DOCS.read_text(), f"docs/policies.md needs this table:\n{table}"


def test_the_docs_and_the_fixtures_have_every_key_of_the_context():
    section = DOCS.read_text().partition("## The context")[2].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `(\w+)", section)) == set(CONTEXT) == set(context())


def test_the_examples_in_the_docs_work():
    examples = re.findall(r"(?s)```rego\n(.*?)```", DOCS.read_text())
    policies = shipped(**{f"example{number}": text for number, text in enumerate(examples)})
    assert inspect_policies(policies).findings == []
    verdicts = evaluate(policies, [PolicyInput(context(), [job("ghcr.io/acme/train:nightly")])]).verdicts
    assert sorted(each.rule for each in verdicts) == ["no-nightlies", "time-limit"]
