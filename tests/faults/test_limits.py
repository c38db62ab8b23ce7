"""Past each limit the refusal is clear, and within it nothing is quadratic. All run under a cap on memory and time."""

import os

import pytest

from gpuplane.engines import jsonnet
from gpuplane.load.sizes import MAX_COMPONENTS, MAX_ENTRIES
from tests.faults.running import needs_linux, run
from tests.support.repo import Repo, document

pytestmark = [pytest.mark.slow, needs_linux]

JOB = "type: training-job\nenv: prod\nimage: ghcr.io/acme/app:v1\ngpus: 1\n"


def job(more, name="job"):
    return document("Component", name, JOB + more)


def items(count, form="x{}"):
    return ", ".join(map(form.format, range(count)))


def doubling(times, first="[x, x]"):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))


def many(count, text):
    return "---\n".join([text] * count)


HUGE = 64 * 2**30
PAST = {
    "huge": (HUGE, "yaml", "larger than 16 MiB"),
    "deep": (job("args: " + "[" * 100_000), "yaml", "nest"),
    "aliases": (job(doubling(60)), "yaml", "aliases expand to more than 1,000,000 values"),
    "long-aliases": (job(doubling(60, "x" * 9999)), "yaml", "aliases expand to more than 16 MiB"),
    "aliases-in-many": (many(999, job(doubling(10))), "yaml", "more than 1,000,000 values"),
    "document": (job(doubling(14)), "too-large", "more than 10,000 values"),
    "text": (job(f"args: [{'x' * 2**20}]"), "too-large", "more than 1 MiB of text"),
    "traits": (job(f"traits: [{items(2001)}]"), "too-large", "traits has 2,001 entries"),
    "variables": (job(f"envVars: {{{items(2001, 'V{}: x')}}}"), "too-large", "envVars has 2,001 entries"),
    "merges": (job(f"<<: [{items(30_000, '{{k{}: x}}')}]"), "too-large", "more than 10,000 values"),
    "components": (many(MAX_COMPONENTS + 1, "{}\n"), "too-large", "more than 10,000 components"),
    "environments": (
        job(doubling(10)).replace("env: prod", f"env: [{items(999)}]"),
        "too-large",
        "counted once for each environment",
    ),
    "replicas": (
        job("replicas: 10001").replace("training-job", "inference-service"),
        "invalid-value",
        "at most 10000",
    ),
    "beyond-64-bits": (job("memory: 999999999999Pi"), "pod-too-large", "memory"),
    "trials": (
        job(f"command: [x]\ngrid: {{{items(40, 'p{}: [a, b, c]')}}}").replace("training-job", "sweep"),
        "invalid-value",
        "the limit is 10000",
    ),
}


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("limits") / "lab")
    for name, (content, *_) in PAST.items():
        lab.tenant(name, "quota: {prod: {h100: 8}}")
        path = lab.write(f"tenants/{name}/job.yaml", "" if content == HUGE else content)
        if content == HUGE:
            os.truncate(lab.root / path, HUGE)
    os.truncate(lab.root / lab.write("tenants/team/weights.bin", ""), HUGE)
    return run(lab, "check", "--format", "json").findings


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_there_is_one_finding(refused, name):
    [finding] = (each for each in refused if each["file"] == f"tenants/{name}/job.yaml")
    assert (finding["rule"], finding["severity"]) == (PAST[name][1], "error")
    assert PAST[name][2] in finding["message"]


def test_a_huge_file_that_is_no_source_is_left_alone(refused):
    assert len(refused) == len(PAST)


def test_findings_by_the_thousand_are_each_at_their_line(lab):
    def lines(form):
        return "".join(f"\n  {form.format(n)}" for n in range(MAX_ENTRIES))

    cases = {
        "plain-secrets": "envVars:" + lines("V{}_PASSWORD: hunter2hunter2"),
        "invalid-value": "envVars:" + lines("V{}: [x]"),
        "unknown-trait": "traits:" + lines("- t{}"),
        "unknown-volume": "volumes:" + lines("v{0}: /v{0}"),
    }
    files = {rule: lab.component("team", rule, spec) for rule, spec in cases.items()}
    expected = [(rule, file, 6 + n) for rule, file in files.items() for n in range(MAX_ENTRIES)]
    assert sorted(run(lab, "check", "--format", "json").places) == sorted(expected)


def test_invalid_components_by_the_thousand_are_each_reported(lab):
    texts = [job(f"retries: many-{n}", f"job-{n}") for n in range(1500)]
    lab.write("tenants/team/all.yaml", "---\n".join(texts))
    places = run(lab, "check", "--format", "json").places
    assert places == [("invalid-value", "tenants/team/all.yaml", 9 + 10 * n) for n in range(1500)]


@pytest.mark.parametrize(("failing", "most"), [(range(200), 210), ([77], 25), ([], 7)], ids=str)
def test_a_template_that_fails_is_not_evaluated_over_and_over(tmp_path, failing, most):
    def counting(*arguments, **options):
        with (tmp_path / "evaluations").open("a") as file:
            file.write(".")
        return jsonnet.rjsonnet.evaluate_snippet(*arguments, **options)

    files = {"components/t/template.jsonnet": b"function(params, ctx) assert !params.bad; {a: params.n}"}
    calls = [
        {"template": next(iter(files)), "params": {"n": n, "bad": n in failing}, "ctx": {}, "patches": []}
        for n in range(200)
    ]
    results = jsonnet.render(files, calls, {}, counting)
    assert [getattr(each, "objects", None) for each in results] == [
        None if n in failing else {"a": n} for n in range(200)
    ]
    assert (tmp_path / "evaluations").stat().st_size <= most
