"""`explain` of types, traits and rules."""

import pytest

from gpuplane.cli.main import main
from gpuplane.explain.topics import policy_rules
from gpuplane.load.folder import FolderTree
from tests.support.repo import PROJECT, Repo

project = Repo(PROJECT)


def explained(*arguments):
    return project.report("explain", *arguments)


def test_it_lists_types_traits_and_both_sorts_of_rule():
    text = project.run("explain").out
    assert all(name in text for name in ("training-job", "checkpoint", "quota-exceeded", "registries"))


@pytest.mark.parametrize(
    "folder", sorted(PROJECT.glob("[ct]*s/*/definition.yaml")), ids=lambda each: each.parent.name
)
def test_every_type_and_trait_has_an_example(folder):
    result = project.run("explain", folder.parent.name)
    example = result.out.partition("\nExample\n")[2]
    assert "kind: Component" in example and folder.parent.name in example and "# error[" not in example


def test_a_type_shows_what_each_parameter_takes():
    text = project.run("explain", "training-job").out
    assert "  retries: a whole number from 0 to 1000; default 2\n      How often each pod may fail" in text
    assert "  gpus: a whole number from 0 to 100000; required\n" in text


def test_one_parameter_comes_with_its_fields():
    names = [each["name"] for each in explained("inference-service.replicas")["parameters"]]
    assert names == ["replicas", "replicas.min", "replicas.max"]
    assert explained("training-job.sidecars.cpu")["parameters"][0]["schema"]["default"] == "100m"
    assert explained("topology.required")["parameters"][0]["schema"]["default"] is True


def test_a_trait_says_what_it_needs():
    facts = explained("burst")["facts"]
    assert (facts["Needs a grant"], "inference-service" in facts["Applies to"]) == ("yes", False)


def test_rules_say_whether_they_can_be_waived():
    waivable = [explained(name)["waivable"] for name in ("registries", "trait-grants", "quota-exceeded")]
    assert waivable == [True, False, False]
    assert [name for name, rule in policy_rules(FolderTree(PROJECT)).items() if not rule.fix] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["trainingjob"], "did you mean training-job?"),
        (["training-job.retrys"], "did you mean retries?"),
        (["quota-exceded"], "did you mean quota-exceeded?"),
        (["nlp"], "nlp/NAME"),
        (["nlp/"], "nlp/NAME"),
        (["sft-run"], "with its tenant: nlp/sft-run"),
        (["retries"], "training-job.retries"),
        (["npl/chat"], "there is no tenant npl"),
        (["nlp/chatt"], "did you mean chat?"),
        (["nlp/chat", "--env", "prd"], "did you mean prod?"),
        (["../x"], "is not a tenant's name"),
        (["burst", "--env", "prod"], "--env is for a component"),
    ],
)
def test_misuse(arguments, words):
    result = project.run("explain", *arguments)
    assert (result.code, words in result.err) == (2, True), result.err


def test_it_works_outside_a_repository(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["explain", "volume"]) == 0
    assert "storageClass" in capsys.readouterr().out
