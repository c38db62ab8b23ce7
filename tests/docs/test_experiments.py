"""The docs' examples of submitting, as far as they work without a cluster."""

import ast
import base64
import json
import subprocess

import pytest
import yaml

from gpuplane.cli.commands import split_command
from gpuplane.engines.programs import engine
from tests.docs.commands import shown
from tests.docs.pages import blocks, fields, files
from tests.support.git import GitRepo
from tests.support.repo import Repo, objects_in

pytestmark = pytest.mark.slow

PAGE = "docs/experiments.md"
# An earlier run is read from the cluster.
RUNS = [
    words
    for page in ("README.md", PAGE)
    for words in shown(page)
    if words[0] == "run" and "nlp/train-x7k2p" not in words
]


@pytest.fixture(scope="module")
def granted(tmp_path_factory):
    """The example with the grant that the guard's page shows, and a schedule, published to dev."""
    repo = Repo.example(tmp_path_factory.mktemp("granted") / "repo")
    for (path, name), text in fields("docs/guard.md").items():
        repo.set(path, name, **yaml.safe_load(text))
    repo.write("tenants/nlp/nightly.yaml", files("docs/training.md")["tenants/team/nightly.yaml"])
    repo = GitRepo.of(repo)
    repo.report("publish", "dev", "--push")
    return repo


@pytest.mark.parametrize("words", RUNS, ids=" ".join)
def test_a_run_passes_the_gate(words, granted, tmp_path, monkeypatch):
    repo, (own, command) = granted.copy(tmp_path), split_command(words)
    (folder := tmp_path / "code").mkdir()
    (folder / "experiment.yaml").write_text(files(PAGE)["experiment.yaml"])
    monkeypatch.chdir(folder)
    if "--save" in own:
        assert "Wrote tenants/nlp/sft-lr.yaml." in repo.run(*words).out
        return
    result = repo.run(*(word for word in own if word != "--detach"), "--dry-run", "--", *command)
    assert result.code == 0, result.out + result.err
    assert [body["kind"] for body in objects_in(result.out.encode())] == ["Job"]


def test_the_guard_completes_the_plain_job(granted, tmp_path):
    for body in objects_in(granted.files_at("env/dev")["clusters/onprem/shared/guard.yaml"]):
        for name, text in body.get("data", {}).items():
            (tmp_path / name).write_text(text)
    job = yaml.safe_load(files(PAGE)["job.yaml"])
    request = {"uid": "1", "namespace": "nlp-dev", "userInfo": {"username": "ada"}, "object": job}
    command = [engine("opa"), "eval", "-I", "--format=raw", f"--data={tmp_path}", "data.gpuplaneguard.mutate"]
    answer = subprocess.run(command, input=json.dumps({"request": request}).encode(), capture_output=True)
    response = json.loads(answer.stdout)["response"]
    assert response["allowed"], response["status"]

    metadata, spec = (step["value"] for step in json.loads(base64.b64decode(response["patch"])))
    labels = {"gpuplane.dev/hardware": "l40s", "gpuplane.dev/type": "plain.job", "cost/component": "embed"}
    assert labels.items() <= metadata["labels"].items()
    assert (spec["suspend"], spec["ttlSecondsAfterFinished"]) == (True, 7 * 24 * 3600)


def test_the_dag_is_python():
    [dag] = blocks(PAGE, "python")
    ast.parse(dag)
