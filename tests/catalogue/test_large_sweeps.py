"""Sweeps with long lists of values, and with references to the grid. Their trial scripts run on this machine."""

import json

import pytest

from tests.catalogue.pods import output_of
from tests.catalogue.test_runs import SHOW
from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

SWEEP = f"type: sweep\ngpus: 1\ncommand: {SHOW}\n"
SEEDS = [str(4_000_000_000 + 7 * index) for index in range(1500)]
SHARDS = [f"s3://acme/crawl/2026/language=en/part-{index:05}.snappy.parquet" for index in range(2000)]
COMPONENTS = {
    "seeds": f"args: [$(SEED)]\ngrid: {{SEED: {SEEDS}}}",
    "shards": f"args: [$(SHARD), $(TRY)]\ngrid: {{SHARD: {SHARDS}, TRY: [a, b, c, d, e]}}\n"
    f"files: {{/etc/own: {'x' * 64 * 1024}}}",
    "paths": """args: [$(LOGS)]
grid: {LR: [1, "it's $(LR)"]}
envVars: {LOGS: $(OUT)/logs, OUT: $(HOME)/$(LR), TEXT: $$(LR)}""",
}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("sweeps"))
    for name, spec in COMPONENTS.items():
        lab.component("team", name, SWEEP + spec)
    result = lab.render()
    assert result.findings == []
    return result


@pytest.mark.parametrize(
    ("name", "index", "arguments"),
    [
        *(("seeds", index, [SEEDS[index]]) for index in (0, 9, 10, 1499)),
        *(("shards", index, [SHARDS[index // 5], "abcde"[index % 5]]) for index in (0, 5003, 9999)),
    ],
)
def test_a_trial_of_a_large_sweep_gets_its_values(rendered, tmp_path, name, index, arguments):
    template = rendered.one("Job", f"/{name}-")["spec"]["template"]
    assert json.loads(output_of(template, tmp_path, index))[0] == arguments


def test_the_largest_sweep_fits_in_a_pods_annotations(rendered):
    annotations = rendered.one("Job", "/shards-")["spec"]["template"]["metadata"]["annotations"]
    assert 180 * 1024 < sum(len(key) + len(text) for key, text in annotations.items()) < 256 * 1024


def test_a_variable_may_refer_to_the_grid(rendered, tmp_path):
    template = rendered.one("Job", "/paths-")["spec"]["template"]
    arguments, variables = json.loads(output_of(template, tmp_path, 1))
    assert arguments == [variables["LOGS"]] == ["/home/workload/it's $(LR)/logs"]
    assert (variables["LR"], variables["TEXT"]) == ("it's $(LR)", "$(LR)")


def test_values_that_no_process_can_be_given_are_refused(lab):
    mark = "# error[invalid-value]:"
    lab.component(
        "team", "long", f"{SWEEP}args: [$(A)$(A)]\ngrid: {{A: [{'x' * 65536}]}} {mark} 131072 bytes"
    )
    lab.component("team", "zero", f'{SWEEP}grid: {{A: ["a\\0"]}} {mark} NUL')
    assert_as_marked(lab, lab.check())
