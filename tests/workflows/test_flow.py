"""The workflows' steps, run in order against local repositories. runner.py says what stands in for GitHub."""

import re
import subprocess

import pytest

from gpuplane.release.plan.report import MARKER
from tests.support.git import GitRepo
from tests.workflows.files import runner_program
from tests.workflows.runner import REPOSITORY, GitHub

pytestmark = pytest.mark.slow

# Its quotes are balanced, or a script that took it in would fail to parse and run nothing.
HOSTILE = "$(touch injected) \"; touch injected; \" '; touch injected; ' ${{ github.token }}"
PROPOSAL = "promote/prod/all"


@pytest.fixture
def platform(lab):
    lab.add("environments/dev.yaml", "Environment", "dev", "clusters: [main]")
    lab.add("environments/staging.yaml", "Environment", "staging", "clusters: [main]\npromotesFrom: dev")
    lab.set("environments/prod.yaml", "prod", promotesFrom="staging", approval="pull-request")
    lab.set(
        "tenants/team/tenant.yaml", "team", quota={env: {"h100": 8} for env in ("dev", "staging", "prod")}
    )
    serve(lab, "v1")
    return GitRepo.of(lab)


@pytest.fixture
def github(platform, tmp_path):
    github = GitHub(platform.remote, tmp_path / "github")
    yield github
    assert not list(tmp_path.rglob("injected"))
    assert_the_real_gh_has_the_flags(github.state["calls"], tmp_path)


def assert_the_real_gh_has_the_flags(calls, home):
    used = {}
    for call in calls:
        command = tuple(call[: 1 if call[0] == "api" else 2])
        used.setdefault(command, set()).update(word for word in call if word.startswith("--"))
    for command, flags in used.items():
        quiet = {"HOME": str(home), "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"}
        shown = subprocess.check_output([runner_program("gh"), *command, "--help"], env=quiet, text=True)
        assert flags <= set(re.findall(r"^ +(?:-\w, )?(--[-a-z]+)", shown, re.MULTILINE))


def serve(repo, tag, gpus=1, tenant="team", envs="[dev, staging, prod]"):
    spec = f"type: inference-service\nenv: {envs}\ngpus: {gpus}\nport: 8000\nimage: ghcr.io/acme/chat:{tag}"
    return repo.component(tenant, "chat", spec)


def served(platform, env, tenant="team"):
    files = platform.files_at(f"env/{env}", remote=True)
    content = b"".join(text for path, text in files.items() if f"/{tenant}/workloads/" in path)
    return re.search(rb"acme/chat:(\w+)", content)[1].decode()


def pull_request(platform, github, source=REPOSITORY):
    """Checks the working tree as pull request 1. It is ahead of main, so it is its own merge."""
    platform.git("push", "--force", "origin", f"{platform.commit(HOSTILE)}:refs/pull/1/merge")
    event = {"pull_request": {"number": 1, "title": HOSTILE, "head": {"repo": {"full_name": source}}}}
    return github.trigger("check.yaml", "pull_request", ref="refs/pull/1/merge", event=event)


def pushed_to_proposal(github, commit, base="env/prod"):
    event = {"pull_request": {"head": {"sha": commit, "ref": HOSTILE}}}
    return github.trigger("verify.yaml", "pull_request_target", base_ref=base, event=event)


def passed(run):
    assert run.results and not run.failed, run.log
    return run


def test_a_change_goes_from_pull_request_to_prod_and_is_rolled_back(platform, github):
    platform.report("publish", "dev", "--push")
    quoted = {"id": 0, "issue": 1, "user": {"login": "ada"}, "body": f"{MARKER}\nNot the workflow's."}
    github.add("comments", quoted)

    path = serve(platform, "v2", gpus=64)
    refused = pull_request(platform, github)
    assert refused.results == {"gate": "failure", "comment": "success"}, refused.log
    assert f"::error file={path},line=" in refused.log
    assert "Refused" in refused.summary
    assert [each["body"] for each in github.state["comments"]] == [quoted["body"], refused.summary]

    serve(platform, "v2")
    mended = passed(pull_request(platform, github))
    assert "acme/chat:v2" in mended.summary
    assert [each["body"] for each in github.state["comments"]] == [quoted["body"], mended.summary]

    platform.merge()
    assert list(passed(github.trigger("publish.yaml", "push")).results) == [
        "find environments",
        "publish dev",
    ]
    assert served(platform, "dev") == "v2"

    before = platform.tips()
    planned = passed(github.dispatch("promote.yaml", environment="staging", dry_run=True))
    assert "acme/chat:v2" in planned.summary
    assert platform.tips() == before
    passed(github.dispatch("promote.yaml", environment="staging"))
    assert (served(platform, "staging"), github.state["pulls"]) == ("v2", [])

    passed(github.dispatch("promote.yaml", environment="prod"))
    [pull] = github.state["pulls"]
    assert (pull["base"], pull["head"]) == ("env/prod", PROPOSAL)
    assert pull["title"] == "Promote everything from staging to prod"
    assert "acme/chat:v2" in pull["body"]
    assert github.state["statuses"] == {platform.tips()["remote"][PROPOSAL]: {"verify env/prod": "success"}}
    assert platform.accept(PROPOSAL)
    assert served(platform, "prod") == "v2"

    passed(github.dispatch("rollback.yaml", environment="dev"))
    assert served(platform, "dev") == "v1"
    serve(platform, "v3")
    platform.merge()
    held = github.trigger("publish.yaml", "push")
    assert (held.failed, served(platform, "dev")) == (["publish dev"], "v1")
    assert "paused by a rollback" in held.log
    passed(github.dispatch("publish.yaml", environment="dev", resume=True))
    assert served(platform, "dev") == "v3"
    assert platform.git("--git-dir", platform.remote, "log", "-1", "--format=%an", "env/dev") == "ada"


def test_a_proposal_is_updated_despite_a_refused_tenant_and_fails_once_edited(platform, github):
    platform.tenant("other", "quota: {dev: {h100: 2}, staging: {h100: 2}, prod: {h100: 1}}")
    serve(platform, "v1", gpus=2, tenant="other")
    platform.merge()
    platform.report("publish", "dev", "--push")
    platform.report("promote", "staging", "--push")
    for number, from_fork in enumerate((True, False)):
        branches = {"base": "env/prod", "head": PROPOSAL, "isCrossRepository": from_fork}
        github.add("pulls", {"number": number, "body": "old", **branches})

    run = github.dispatch("promote.yaml", environment="prod")
    assert run.results == {"promote prod": "failure", "render again": "success", "report": "success"}, run.log
    forks, own = github.state["pulls"]
    assert forks["body"] == "old"
    assert "Refused, and kept as published: other" in own["body"]

    proposed = platform.tips()["remote"][PROPOSAL]
    platform.git("fetch", "origin", f"{PROPOSAL}:{PROPOSAL}")
    path, content = next(each for each in platform.files_at(PROPOSAL).items() if b"chat:v1" in each[1])
    edited = platform.edit_branch(PROPOSAL, {path: content.replace(b"chat:v1", b"chat:v9")})
    platform.git("push", "origin", PROPOSAL)
    assert f"::error file={path}" in pushed_to_proposal(github, edited).log
    pushed_to_proposal(github, proposed, base="env/staging")
    pushed_to_proposal(github, forked := "f" * 40)
    assert github.state["statuses"] == {
        proposed: {"verify env/prod": "success", "verify env/staging": "failure"},
        edited: {"verify env/prod": "failure"},
        forked: {"verify env/prod": "failure"},
    }


def test_a_fork_and_a_merge_queue_get_the_plan_in_the_summary(platform, github):
    platform.component("team", "train", f"args:\n- |-\n  {HOSTILE}")
    queued = "refs/heads/gh-readonly-queue/main/pr-1"
    forked = pull_request(platform, github, source="someone/fork")
    platform.git("push", "origin", f"HEAD:{queued}")
    for run in (forked, github.trigger("check.yaml", "merge_group", ref=queued)):
        assert run.results == {"gate": "success"}, run.log
        assert "$(touch injected)" in run.summary
    assert github.state["calls"] == []


def test_a_hostile_file_name_reaches_the_comment_as_text(platform, github):
    platform.write(f"tenants/team/{HOSTILE}.yaml", "kind: [")
    run = pull_request(platform, github)
    assert run.results == {"gate": "failure", "comment": "success"}, run.log
    [comment] = github.state["comments"]
    assert "touch injected" in comment["body"]


@pytest.mark.parametrize(
    ("name", "inputs", "said"),
    [
        ("publish.yaml", {"environment": HOSTILE}, "$(touch injected)"),
        ("promote.yaml", {"environment": "--help"}, "--help"),
        ("promote.yaml", {"environment": "staging", "tenant": "team", "platform": True}, "not allowed with"),
        (
            "rollback.yaml",
            {"environment": "dev", "tenant": f"x\nstatus=proposed {HOSTILE}"},
            "touch injected",
        ),
        ("verify.yaml", {"environment": "prod", "commit": f"../{HOSTILE}"}, "all 40 digits"),
    ],
    ids=["environment", "flag", "two-parts", "tenant", "commit"],
)
def test_bad_input_stays_text_and_moves_nothing(platform, github, name, inputs, said):
    before = platform.tips()
    run = github.dispatch(name, **inputs)
    assert run.failed
    assert said in run.log
    assert (platform.tips(), github.state["calls"]) == (before, [])
