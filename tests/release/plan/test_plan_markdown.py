"""A plan fits a GitHub comment, and what authors typed stays text in it."""

import re

import pytest

from gpuplane.model.findings import Finding, Origin
from gpuplane.release.plan.report import MARKER, plan_markdown, plan_text
from gpuplane.release.plan.results import Consequence, EnvironmentPlan, FileChange, Plan
from tests.release.small import add_run

GITHUB_LIMIT = 65_536
HOSTILE = (
    "@acme/all #12 GH-13 [a](https://x.example) www.x.example <img src=x> `c` **b**\n# title\n::error::x"
)


def huge(envs, findings):
    found = [Consequence("usage", f"team-{n}", None, "ü" * 200) for n in range(3000)]
    found.append(Consequence("run-stops", "last", "train", "the run stops", risky=True))
    files = [FileChange(f"file-{n}.yaml", b"a\n" * 50, b"b\n" * 50) for n in range(3000)]
    return Plan(
        [EnvironmentPlan(f"env-{n}", found, files) for n in range(envs)],
        [Finding("rule", "é" * 5000, Origin("f"), "h" * 5000, severity) for severity in findings],
        {f"tenants/team-{n}/": ["@acme/owners"] for n in range(3000)},
    )


@pytest.mark.parametrize(
    ("envs", "findings"), [(1, []), (3, ["warning"] * 500), (100, ["error", "warning"] * 500)]
)
def test_a_huge_change_fits(envs, findings):
    text = plan_markdown(huge(envs, findings))
    assert len(text.encode()) < GITHUB_LIMIT
    assert text.startswith(MARKER)
    assert text.count("<details>") == text.count("</details>")


def test_what_can_end_work_is_kept_and_what_is_left_out_is_counted():
    text = plan_markdown(huge(3, ["warning"] * 500))
    assert text.count(":warning: **last/train**: the run stops") == 3
    left_out = [int(number.replace(",", "")) for number in re.findall(r"([\d,]+) more consequences", text)]
    assert sum(left_out) + text.count("**team-") == 9000


def test_one_large_diff_does_not_crowd_out_the_others():
    files = [FileChange("large.yaml", None, b"line\n" * 50_000), FileChange("small.yaml", None, b"small\n")]
    text = plan_markdown(Plan([EnvironmentPlan("dev", [], files)]))
    assert ("+small" in text, "1 more changed file" in text) == (True, True)


def test_hostile_text_is_neither_markup_nor_a_mention_nor_a_command():
    env = EnvironmentPlan("dev", [Consequence("access", "nlp", None, HOSTILE)], [])
    plan = Plan([env], [Finding("rule", HOSTILE, Origin(HOSTILE), HOSTILE, "warning")])
    body = plan_markdown(plan).removeprefix(MARKER)
    assert not re.search(r"@\w|#1|GH-|://|www\.|(?<!\\)[<`\[]|\*\*b", body)
    for output in (body, plan_text(plan)):
        assert not re.search(r"^\s*(# title|::error)", output, re.MULTILINE)


def test_a_component_cannot_close_the_fence_of_its_diff(live):
    add_run(live, "vision", "odd", more='args: ["a\\n````\\n</details>\\n@acme/all"]')
    text = live.run("plan", "--base", "main", "--env", "dev", "--format", "markdown").out
    before, inside, after = text.split("\n`````")
    assert ("@acme/all" in inside, "@acme/all" in before + after) == (True, False)
