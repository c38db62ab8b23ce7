"""Every command works in the stored repository, and changes no published run or volume."""

import pytest
import yaml

from tests.compatibility import test_live_commands
from tests.compatibility.stored import PROPOSAL, assert_kept, differences, lasting_work
from tests.docs.commands import command_parsers
from tests.importing.inputs import flavor, gpus, queue
from tests.release.small import ENVS, add_service, errors


def check(repo):
    assert errors(repo.report("check")) == []
    add_service(repo, "audio", "listen", gpus=8)
    assert errors(repo.report("check", "--base", "origin/main", "--env", "dev", code=1)) == ["quota-exceeded"]


def render(repo):
    rendered = repo.render().files
    for name, published in lasting_work(repo).items():
        if "(" not in name:
            path, content = published
            assert rendered[f"{name.partition('/')[0]}/{path}"] == content


def plan(repo):
    add_service(repo, "audio", "listen", 3)
    [dev] = repo.report("plan", "--base", "origin/main", "--env", "dev")["environments"]
    assert [(item["kind"], item["component"]) for item in dev["consequences"]] == [
        ("service-rolls", "listen")
    ]


def publish(repo):
    report = repo.report("publish", "dev", "--push")
    assert (report["status"], report["refused"], report["held"]) == ("published", [], ["nlp"])
    assert b"listen:v2" in repo.workloads("dev", "audio")["listen"]
    assert b"chat:v1" in repo.workloads("dev", "nlp")["chat"]


def promote(repo):
    assert repo.report("promote", "staging", "--push")["status"] == "published"
    assert b"speak:v2" in repo.workloads("staging", "speech")["speak"]
    assert {"held", "withdrawn"}.isdisjoint(repo.release("staging"))


def rollback(repo):
    assert repo.report("rollback", "dev", "--tenant", "vision", "--push")["status"] == "published"
    assert b"detect:v1" in repo.workloads("dev", "vision")["detect"]


def history(repo):
    result = repo.run("history")
    assert result.code == 0, result.err
    for words in (PROPOSAL, "Roll back staging", "Roll back nlp in dev"):
        assert words in result.out


def verify(repo):
    """The old releases are those of another version. The first release of this one verifies."""
    assert all(differences(repo, env) for env in ENVS)
    repo.report("publish", "dev")
    assert repo.report("verify", "dev")["findings"] == []


def schemas_editor(repo):
    repo.remove(".gpuplane/schemas")
    repo.report("schemas", "editor")
    assert any("nccl-debug" in path.read_text("utf-8") for path in repo.root.glob(".gpuplane/schemas/*"))


def codeowners(repo):
    written = repo.read(".github/CODEOWNERS")
    repo.remove(".github/CODEOWNERS")
    repo.report("codeowners")
    assert repo.read(".github/CODEOWNERS") == written


def init(repo):
    repo.report("init", "--upgrade", "--dry-run")
    assert repo.git("status", "--porcelain") == ""


def new_tenant(repo):
    repo.report("new", "tenant", "search", "--quota", "dev/h100=2")
    publish_edits(repo)
    assert "search" in repo.release("dev")["tenants"]


def new_component(repo):
    repo.report("new", "component", "audio/fresh", "--env", "dev", "--image", "ghcr.io/acme/fresh:v1")
    publish_edits(repo)
    return ["dev/audio/fresh"]


def set_value(repo):
    repo.report("set", "vision/detect", "--tag", "v9")
    publish_edits(repo)
    assert b"detect:v9" in repo.workloads("dev", "vision")["detect"]


def explain(repo):
    published = repo.release("prod")["tenants"]["nlp"]["runs"]["train"].removeprefix("main/")
    topics = {"nlp/train": published, "nccl-debug": "How much to log", "no-nightlies": "Images are releases"}
    for topic, words in topics.items():
        result = repo.run("explain", topic)
        assert (result.code, words in result.out) == (0, True), result.out + result.err


def completion(repo):
    result = repo.run("completion", "bash")
    assert (result.code, "complete " in result.out) == (0, True)


def import_file(repo):
    path = repo.root.with_name("kueue.yaml")
    path.write_text(yaml.safe_dump_all([flavor("a100"), queue("adopted", a100=gpus(4))]))
    repo.report("import", path, "--env", "dev")
    publish_edits(repo)
    assert "adopted" in repo.release("dev")["tenants"]


def site(repo):
    out = repo.root.with_name("site")
    repo.report("site", "--out", out)
    pages = "".join(path.read_text("utf-8") for path in out.rglob("*.html"))
    assert ("Roll back staging" in pages, "pretrain" in pages) == (True, True)


def run(repo):
    """It saves with any policies, and submits only with those that can guard it."""
    words = ("vision/tune", "--env", "dev", "--name", "trial")
    assert repo.report("run", *words, "--save")["files"] == ["tenants/vision/trial.yaml"]
    repo.remove("tenants/vision/trial.yaml")
    assert "vision may not submit to dev" in repo.report("run", *words, "--dry-run", code=1)["error"]
    repo.edit("platform/clusters.yaml", "- jobset", "- cert-manager\n  - jobset")
    repo.report("set", "vision", "submit=[dev]", "--force", code=None)
    if not (repo.root / "policies/rules/submitted").exists():
        assert errors(repo.report("check", code=1)) == ["no-guard"]
        return
    publish_edits(repo)
    job, *_ = repo.report("run", *words, "--dry-run")["items"]
    assert (job["kind"], job["metadata"]["labels"]["gpuplane.dev/submitted"]) == ("RayJob", "true")


def publish_edits(repo):
    repo.merge()
    assert repo.report("publish", "dev", "--push")["status"] == "published"


# Each function uses one command, and returns the runs and volumes that it adds, if any.
USES = {
    "check": check,
    "render": render,
    "plan": plan,
    "publish": publish,
    "promote": promote,
    "rollback": rollback,
    "history": history,
    "verify": verify,
    "schemas editor": schemas_editor,
    "codeowners": codeowners,
    "init": init,
    "new tenant": new_tenant,
    "new component": new_component,
    "set": set_value,
    "explain": explain,
    "completion": completion,
    "import": import_file,
    "site": site,
    "run": run,
}


def test_every_command_is_covered():
    """A new command goes into USES here, or into that of test_live_commands.py if it needs a server."""
    assert {*USES, *test_live_commands.USES} == set(command_parsers())


@pytest.mark.parametrize("command", USES)
@pytest.mark.slow
def test_a_command_works_and_keeps_what_is_published(command, old, before):
    added = USES[command](old)
    assert_kept(before, old, added or ())
