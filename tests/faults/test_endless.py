"""A template, patch, contract or policy that never ends, or takes all memory, is stopped and named."""

import pytest

from tests.faults.running import endless, needs_linux, run
from tests.support.catalogue import add_type

pytestmark = [pytest.mark.slow, needs_linux]


def stopped(lab, **limits):
    lab.component("team", "innocent")
    result = run(lab, "render", "--out", lab.out, **limits)
    assert (result.code, result.out, lab.out.exists()) == (3, "", False), result.err
    return result.err.partition("\n")[0]


def refused(lab, **limits):
    lab.component("team", "innocent")
    [finding] = run(lab, "render", "--out", lab.out, "--format", "json", **limits).findings
    assert (finding["rule"], finding["file"], lab.out.exists()) == (
        "unchecked",
        "tenants/team/stuck.yaml",
        False,
    )
    return finding["message"].removeprefix("stuck cannot be checked: ")


@pytest.mark.parametrize("what", ["template", "patch"])
def test_jsonnet_is_named_at_its_component(lab, what):
    file = endless(lab, what)
    assert (
        refused(lab, GPUPLANE_TIME_LIMIT="1") == f"{file}, rendering team/stuck, was stopped after 1 second"
    )


def test_a_contract_is_named_at_its_component(lab):
    file = endless(lab, "contract")
    assert refused(lab, GPUPLANE_TIME_LIMIT="1") == f"{file} was stopped after 1 second"


def test_a_policy_that_never_ends_on_the_platforms_objects_ends_the_command(lab):
    file = endless(lab, "policy")
    assert stopped(lab, GPUPLANE_TIME_LIMIT="2") == f"error: {file} was stopped after 2 seconds"


def test_a_rule_that_takes_all_memory(lab):
    body = '{ startswith(input.metadata.name, "stuck"); count(numbers.range(1, 1000000000)) > 0 }'
    file = lab.write(
        "policies/rules/pods/hog.rego", f'package rules.pods.hog\n\nfindings contains "x" if {body}\n'
    )
    lab.component("team", "stuck")
    assert refused(lab, GPUPLANE_MEMORY_LIMIT="200") == f"{file} was stopped after taking 200 MiB of memory"


def test_a_template_that_takes_all_memory(lab):
    hoard = "std.makeArray(9999, function(n) std.repeat(std.toString(n), 9999999))"
    add_type(lab, "hog", f"assert std.all([text != '' for text in {hoard}]); {{}}")
    lab.component("team", "stuck", "type: hog\ngpus: 1")
    assert refused(lab, GPUPLANE_MEMORY_LIMIT="200") == (
        "components/hog/template.jsonnet, rendering team/stuck, was stopped after taking 200 MiB of memory"
    )


def test_a_recursion_without_end_is_a_finding(lab):
    add_type(lab, "deep", "local down(n) = 1 + down(n + 1); assert down(0) > 0; {}")
    file = lab.component("team", "stuck", "type: deep\ngpus: 1")
    [finding] = lab.check().findings
    assert (finding["rule"], finding["file"]) == ("template", file)
    assert "components/deep/template.jsonnet" in finding["help"]


@pytest.mark.parametrize("value", ["0", "soon", "1.5"])
def test_a_limit_that_is_no_number_is_misuse(lab, monkeypatch, value):
    monkeypatch.setenv("GPUPLANE_TIME_LIMIT", value)
    result = lab.check()
    assert (result.code, result.out) == (2, "")
    assert "GPUPLANE_TIME_LIMIT must be a whole number" in result.err
