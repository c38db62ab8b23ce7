"""Exit codes, and the forms in which findings are printed."""

import json
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from gpuplane.cli.main import main
from tests.support.repo import Repo

HOSTILE = "x\n::error::<script>&{{a}}%0A\x1b[2J]]>=1"
FILE = "tenants/team/a,b:c\n::warning::d.yaml"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("lab"))
    (lab.root / lab.component("team", "job", f"type: {json.dumps(HOSTILE)}")).rename(lab.root / FILE)
    return lambda form: lab.run("check", "--format", form)


def test_text_shows_the_line_the_numbers_and_the_fix(repo):
    repo.edit("tenants/nlp/sft-run.yaml", "gpus: 4", "gpus: 16")
    result = repo.run("check")
    assert (result.code, result.err) == (1, "")
    assert result.out.splitlines() == [
        "error[quota-exceeded]: sft-run needs 16 h100 GPUs in prod, and nlp's guarantee leaves 6",
        "  --> tenants/nlp/sft-run.yaml:10:9 (prod)",
        "   |",
        "10 |   gpus: 16",
        "   |         ^^",
        "  help: nlp has 8, of which chat holds 2. Ask for 6 or fewer, or for more quota in tenants/nlp/tenant.yaml",
        "",
        "Refused: 1 error.",
    ]
    assert repo.check("--env", "dev").code == 0


def test_text_does_not_repeat_a_secret(lab):
    lab.component("team", "job", "envVars:\n  DB_PASSWORD: correct-horse-battery")
    result = lab.run("check")
    assert "plain-secrets" in result.out
    assert "correct-horse" not in result.out


def test_json_holds_hostile_text_unchanged(hostile):
    [finding] = hostile("json").findings
    assert list(finding) == ["rule", "severity", "message", "help", "file", "line", "column", "envs"]
    assert (finding["file"], finding["message"]) == (FILE, f"there is no type {HOSTILE}")


@pytest.mark.parametrize(("form", "commands"), [("text", 0), ("github", 1)])
def test_hostile_text_starts_no_workflow_command_and_moves_no_cursor(hostile, form, commands):
    out = hostile(form).out
    lines = [line for line in out.splitlines() if line.lstrip().startswith("::")]
    assert "\x1b" not in out
    assert len(lines) == commands
    for line in lines:
        _, head, text = line.split("::", 2)
        fields = dict(field.split("=") for field in head.removeprefix("error ").split(","))
        assert (unquote(fields["file"]), fields["line"]) == (FILE.replace("\n", "\\n"), "5")
        assert "<script>&{{a}}%0A" in unquote(text)


def test_sarif_names_the_place(hostile):
    [run] = json.loads(hostile("sarif").out)["runs"]
    [result] = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (unquote(place["artifactLocation"]["uri"]), place["region"]["startLine"]) == (FILE, 5)
    assert run["tool"]["driver"]["rules"] == [{"id": result["ruleId"]}] == [{"id": "unknown-type"}]


def test_junit_is_xml_in_which_markup_is_text(hostile):
    report = ElementTree.fromstring(hostile("junit").out)
    assert [each.tag for each in report.iter()] == ["testsuites", "testsuite", "testcase", "failure"]
    assert "<script>&{{a}}" in report.find(".//failure").text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "--env", "prd"], "did you mean prod?"),
        (["check", "--format", "xml"], "invalid choice"),
        (["check", "--repo", "nowhere"], "has no platform/"),
        (["render"], "--out"),
        (["render", "--out", "tenants/out"], "inside tenants/"),
    ],
)
def test_misuse_is_exit_2(lab, monkeypatch, arguments, words):
    monkeypatch.chdir(lab.root)
    result = lab.run(*arguments)
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_the_repository_is_found_upwards(lab, monkeypatch, capsys):
    monkeypatch.chdir(lab.root / "tenants/team")
    assert main(["check"]) == 0
    assert capsys.readouterr().out.startswith("Passed: 0 components of 1 tenant")


def test_an_engine_that_cannot_be_had_is_exit_3_with_what_to_install(repo):
    cache = repo.root / repo.write("a-file", "") / "cache"
    result = repo.spawn("render", "--out", repo.out, PATH="", GPUPLANE_CACHE=str(cache))
    assert (result.code, result.out, repo.out.exists()) == (3, "", False)
    assert "Install cue 0.16.0 or newer on PATH" in result.err
    assert "Traceback" not in result.err
