"""`check --base` fails on what a change brings, and on what it could not judge."""

import pytest

from tests.release.small import HARDWARE, PLATFORM, add_run, add_service, add_tenant, add_volume, publish

HUGE, OTHER = "tenants/nlp/huge.yaml", "tenants/nlp/other.yaml"


def verdict(repo, base="main"):
    result = repo.check("--base", base, "--env", "dev")
    return result.code, [(each["severity"], each["rule"], each["file"]) for each in result.findings]


@pytest.fixture
def refused(fresh):
    add_run(fresh, "nlp", "huge", more="gpus: 64")
    fresh.merge()
    return fresh


def test_an_inherited_error_warns_wherever_it_moves(refused):
    refused.write(OTHER, "# Two more\n# lines.\n" + refused.read(HUGE).replace("huge:v1", "huge:v2"))
    refused.remove(HUGE)
    assert verdict(refused) == (0, [("warning", "quota-exceeded", OTHER)])


def test_a_new_error_fails_beside_an_inherited_one_even_if_git_ignores_its_file(refused):
    refused.write(".gitignore", "other.yaml\n")
    add_run(refused, "nlp", "other", more="gpus: 64")
    assert verdict(refused) == (1, [("warning", "quota-exceeded", HUGE), ("error", "quota-exceeded", OTHER)])


def test_an_error_that_gets_worse_is_brought(refused):
    refused.edit(HUGE, "64", "128")
    assert verdict(refused) == (1, [("error", "quota-exceeded", HUGE)])


def test_another_tenants_error_is_not_the_changes_concern(refused):
    add_run(refused, "vision", "detect", 2)
    assert verdict(refused) == (0, [])


def test_a_platform_change_answers_for_the_tenants_that_it_refuses(fresh):
    add_tenant(fresh, "nlp", 2)
    assert verdict(fresh) == (1, [("error", "quota-exceeded", "tenants/nlp/train.yaml")])


@pytest.mark.parametrize("fault", ["colour: red", "perEnv: {qa: {}}", "args: [", "hardware: abacus"])
def test_an_old_error_does_not_excuse_an_edit_that_it_hides_from_the_policies(fresh, fault):
    add_run(fresh, "nlp", "other", more=fault)
    fresh.merge()
    fresh.git("mv", OTHER, HUGE)
    assert verdict(fresh)[0] == 0
    fresh.edit(HUGE, "ghcr.io/acme", "evil.example")
    assert verdict(fresh)[0] == 1


@pytest.mark.parametrize(
    "path",
    [
        "tenants/nlp/tenant.yaml",
        HARDWARE,
        "environments/dev.yaml",
        "policies/main.rego",
        "components/kinds.yaml",
    ],
)
def test_a_change_to_a_platform_that_cannot_judge_it_fails(fresh, path):
    fresh.write(path, "{")
    fresh.merge()
    add_service(fresh, "nlp", "chat", 2)
    assert verdict(fresh)[0] == 1


def test_a_platform_change_is_not_judged_while_a_tenant_cannot_be_read(fresh):
    fresh.write("tenants/nlp/tenant.yaml", "{")
    fresh.merge()
    add_run(fresh, "vision", "detect", 2)
    assert verdict(fresh) == (0, [("warning", "yaml", "tenants/nlp/tenant.yaml")])
    fresh.set(PLATFORM, "main", nodes={"h100": 3})
    assert verdict(fresh) == (1, [("error", "yaml", "tenants/nlp/tenant.yaml")])


def test_a_branch_behind_its_base_answers_only_for_itself(live):
    live.git("branch", "topic")
    add_volume(live, "nlp", "data", "20Gi")
    add_run(live, "vision", "detect", 2)
    publish(live)
    live.git("switch", "--quiet", "topic")
    add_service(live, "nlp", "chat", 2)
    live.commit()
    assert verdict(live, "origin/main") == (0, [("warning", "immutable-field", "tenants/nlp/data.yaml")])
    plan = live.report("plan", "--base", "origin/main", "--env", "staging")
    assert [each["component"] for each in plan["environments"][0]["consequences"]] == ["chat"]


def test_a_policy_that_does_not_compile_fails_even_where_no_object_is_judged(fresh):
    policy = fresh.write("policies/ours.rego", 'package main\n\ndeny contains "no" if undefined(input)\n')
    fresh.merge()
    assert verdict(fresh) == (1, [("error", "invalid-policy", policy)])
