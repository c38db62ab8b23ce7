import json
import pickle
import subprocess
from copy import deepcopy

import pytest
import yaml

from gpuplane.gate.policy.evaluate import PolicyInput, Verdict, evaluate
from tests.testbed.programs import program
from tests.unit.gate.policy.policy_samples import (
    OWN_RULE,
    PLAIN_POLICY,
    alone,
    context,
    job,
    mixed_batches,
    shipped,
)


def judged(policies, *objects, **changes):
    evaluation = evaluate(policies, [PolicyInput(context(**changes), list(objects))])
    assert evaluation.findings == []
    return evaluation.verdicts


def test_a_verdict_says_which_object_and_what_to_change():
    assert judged(shipped(), job(), job("ghcr.io/acme-evil/x:1")) == [
        Verdict(
            input_index=0,
            object_index=1,
            rule="registries",
            severity="error",
            message="sft uses the image ghcr.io/acme-evil/x:1, which is not from an allowed registry",
            help="use one of ghcr.io/acme, or have it added to registries under platform/",
            field="image",
            path=("spec", "template", "spec", "containers", 0, "image"),
        )
    ]


def test_each_batch_has_its_own_context():
    verdicts = evaluate(pickle.loads(pickle.dumps(shipped())), mixed_batches()).verdicts
    assert [
        (each.input_index, each.object_index, each.severity) for each in verdicts if each.rule == "registries"
    ] == [
        (0, 1, "error"),
        (2, 1, "warning"),
    ]


@pytest.mark.parametrize("policies", [shipped, alone])
def test_ordinary_conftest_policies_are_enforced(policies):
    verdicts = judged(policies(ours=PLAIN_POLICY), job())
    assert [(each.rule, each.severity, each.message) for each in verdicts] == [
        ("policy", "error", "a run needs a time limit"),
        ("no-sft", "error", "sft is paused"),
        ("file", "warning", "job.yaml"),
    ]


def test_ordinary_policies_only_warn_about_a_published_run():
    verdicts = judged(shipped(ours=PLAIN_POLICY), job(), published={"nlp-prod": ["sft-ab12cd"]})
    assert [each.severity for each in verdicts] == ["warning"] * 3


@pytest.mark.parametrize(("waivable", "left"), [("true", []), ("false", ["time-limit"])])
def test_an_organisations_rule_decides_whether_it_can_be_waived(waivable, left):
    policies = shipped(time_limit=OWN_RULE.replace("true", waivable))
    waivers = [{"rule": "time-limit", "tenant": "nlp", "component": None}]
    assert [each.rule for each in judged(policies, job())] == ["time-limit"]
    assert [each.rule for each in judged(policies, job(), waivers=waivers)] == left


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('package main\n\ndeny contains "x" if {\n\tto_number(input.kind) > 1\n}', 4, "to_number"),
        ('package main\n\ndeny contains "x" if unknown(1)', 3, "undefined function"),
        ('package main\n\ndeny contains "x" if opa.runtime().env', 3, "undefined function opa.runtime"),
        ('package main\n\ndeny contains {"message": "x"} if input.kind', 1, "gave no message"),
        ("package main\n\ndeny := input.kind", 1, "gave no message"),
        ("package rules.objects.odd\n\nfindings contains 1 if input.kind", 1, "odd gave no message"),
    ],
)
def test_a_rule_that_cannot_judge_fails_at_its_own_file(text, line, words):
    [finding] = evaluate(shipped(ours=text), [PolicyInput(context(), [job()])]).findings
    assert (finding.origin.file, finding.span.line) == ("policies/ours.rego", line)
    assert words in finding.message


def test_no_policies_is_a_failure():
    [finding] = evaluate(alone(), [PolicyInput(context(), [job()])]).findings
    assert "no policy rules" in finding.message


def with_each_part_replaced(value, odd):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for part in [odd, *with_each_part_replaced(value[key], odd)]:
            changed = value.copy()
            changed[key] = part
            yield changed


def test_no_malformed_workload_makes_a_rule_err():
    """An error would stop the whole batch, and with it every other tenant."""
    full = job(volumes=[{"name": "v", "image": {"reference": "a/b:1"}}], nodeName="n")
    full["metadata"]["annotations"] = {
        "gpuplane.dev/traits": "rdma",
        "argocd.argoproj.io/sync-options": "A=b",
    }
    full["spec"]["template"]["spec"]["containers"][0].update(
        args=["a"],
        env=[{"name": "A_TOKEN", "value": "a"}],
        envFrom=[{"prefix": "A"}],
        ports=[{"hostPort": 1}],
        volumeMounts=[{"mountPath": "/a"}],
    )
    full["spec"]["template"]["spec"]["containers"].append({"name": "bare"})
    objects = [
        each for odd in (None, 7, "x", [7], {}) for each in with_each_part_replaced(deepcopy(full), odd)
    ]
    assert judged(shipped(), *objects)


def conftest(folder, policies, batch, *arguments):
    documents = {**policies.files, "prod/policy-data.json": json.dumps({"gpuplane": batch.context})}
    documents.update(zip(batch.files, map(yaml.safe_dump, batch.objects), strict=True))
    for path, text in documents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    command = [program("conftest"), "test", "-o", "json", "-p", "policies", *arguments, "prod"]
    results = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
    return sorted(
        (result["filename"], severity, said["msg"])
        for result in results
        for key, severity in [("failures", "error"), ("warnings", "warning")]
        for said in result.get(key, [])
    )


@pytest.mark.parametrize(("number", "more"), [(0, {}), (1, {}), (2, {}), (0, {"ours": PLAIN_POLICY})])
def test_conftest_gives_the_same_verdicts(tmp_path, number, more):
    policies, batch = shipped(time_limit=OWN_RULE, **more), mixed_batches()[number]
    verdicts = evaluate(policies, [batch]).verdicts
    assert len(verdicts) > len(batch.objects)
    assert conftest(tmp_path, policies, batch, "-d", "prod/policy-data.json") == sorted(
        (batch.files[each.object_index], each.severity, each.message) for each in verdicts
    )


def test_conftest_refuses_without_the_context(tmp_path):
    said = conftest(tmp_path, shipped(), PolicyInput(context(), [job()], ["prod/job.yaml"]))
    assert [(severity, "data.gpuplane is missing" in text) for _, severity, text in said] == [
        ("error", True)
    ] * 2
