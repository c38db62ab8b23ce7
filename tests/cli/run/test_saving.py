"""`run --save` writes a Component for a pull request."""

import json

from tests.cli.run.dry_runs import FROM_FLAGS, IMAGE, job_of, main_of
from tests.release.small import errors, publish
from tests.support.repo import Repo, objects_in

COMMAND = ("--", "python", "tune.py", "$(HOME)", "0.10", "")


def test_what_is_saved_passes_and_is_published_as_it_was_tried(submitting):
    words = (*FROM_FLAGS, "--gpus", 2, "envVars.LR=1e-5", *COMMAND)
    tried = main_of(job_of(submitting, *words))
    result = submitting.run("run", "--save", *words)
    assert (result.code, result.out.startswith("Wrote tenants/nlp/tune.yaml. Open a pull request")) == (
        0,
        True,
    )
    assert submitting.git("status", "--porcelain") == "?? tenants/nlp/tune.yaml"
    assert errors(submitting.report("check")) == []
    publish(submitting)
    [text] = (text for name, text in submitting.workloads("dev", "nlp").items() if name.startswith("tune-"))
    del tried["imagePullPolicy"]
    tried["env"].remove({"name": "PYTHONUNBUFFERED", "value": "1"})
    assert main_of(objects_in(text)[0]) == tried


def test_saving_needs_no_submit_and_takes_a_service(submitting):
    words = ("vision", "--env", "dev", "--image", IMAGE, "--type", "inference-service")
    report = submitting.report("run", "--save", *words)
    assert (report["files"], report["written"]) == (["tenants/vision/app.yaml"], True)
    assert errors(submitting.report("check")) == []


def test_nothing_is_overwritten(submitting):
    for words in (("nlp/train", "--env", "dev", "gpus=1"), (*FROM_FLAGS, "--name", "tenant")):
        result = submitting.run("run", "--save", *words)
        assert result.code == 1
        assert result.err.endswith(".yaml already exists. Give the Component another name, with --name.\n")
    assert submitting.git("status", "--porcelain") == ""
    submitting.report("run", "--save", "nlp/train", "--env", "dev", "gpus=1", "--name", "small")
    [saved] = objects_in(submitting.read("tenants/nlp/small.yaml"))
    assert (saved["spec"]["env"], saved["spec"]["gpus"], saved["spec"]["volumes"]) == (
        "dev",
        1,
        {"data": "/data"},
    )


def test_what_the_gate_refuses_is_not_saved(submitting):
    submitting.git("mv", "tenants/nlp/train.yaml", "tenants/nlp/runs.yaml")
    submitting.commit()
    for words, rule in ((("--gpus", 64), "quota-exceeded"), (("--name", "train"), "duplicate-name")):
        report = submitting.report("run", "--save", *FROM_FLAGS, *words, code=1)
        assert (report["written"], errors(report)) == (False, [rule])
    assert submitting.git("status", "--porcelain") == ""


def test_inside_a_clone_it_goes_there_even_if_the_repository_is_a_url(submitting, monkeypatch):
    monkeypatch.chdir(submitting.root / "tenants")
    report = Repo(submitting.remote.as_uri()).report("run", "--save", *FROM_FLAGS)
    assert report["files"] == ["tenants/nlp/app.yaml"]
    assert submitting.git("status", "--porcelain") == "?? tenants/nlp/app.yaml"


def test_without_a_clone_it_goes_to_the_current_folder_and_can_be_run_from_there(shared, desk):
    url = Repo(shared.remote.as_uri())
    result = url.run("run", "--save", *FROM_FLAGS, *COMMAND)
    assert result.out.startswith("Wrote tune.yaml. Move it to tenants/nlp/ in the repository.")
    saved = (desk / "tune.yaml").read_bytes()
    assert main_of(job_of(url, "-f", "tune.yaml")) == main_of(job_of(url, *FROM_FLAGS, *COMMAND))

    (desk / "link.yaml").symlink_to("nowhere")
    for name in ("tune", "link"):
        again = url.run("run", "--save", "--format=json", *FROM_FLAGS, "--name", name)
        assert (again.code, "already exists" in json.loads(again.out)["error"]) == (1, True)
    assert ((desk / "tune.yaml").read_bytes(), (desk / "nowhere").exists()) == (saved, False)
