"""Git trouble gets a clear message and the right exit code, and moves no branch."""

import shutil

import pytest

from tests.release.small import add_run, add_service, change_templates, publish, runs
from tests.support.git import git

pytestmark = pytest.mark.slow

COMMANDS = ["publish dev", "promote staging", "rollback dev", "history", "verify dev"]
WITH_BASE = ["plan --base main", "check --base main"]


def assert_fails(result, code, words):
    assert (result.code, result.out) == (code, ""), result.err
    assert words in result.err
    assert "bug in gpuplane" not in result.err


def assert_stuck(repo, command, code, words):
    before = repo.tips()
    assert_fails(repo.run(*command.split()), code, words)
    assert repo.tips() == before


@pytest.fixture
def ahead(live):
    """With a change on the main branch that has not been published."""
    add_service(live, "nlp", "chat", 2)
    live.merge()
    return live


def test_no_repository_and_then_no_commits(fresh):
    fresh.remove(".git")
    for command in COMMANDS + WITH_BASE:
        assert_fails(fresh.run(*command.split()), 2, "is not in a git repository")
    fresh.git("init", "--quiet")
    for command in COMMANDS:
        assert_fails(fresh.run(*command.split()), 2, "Commit the sources first")
    assert fresh.check("--env", "dev").code == 0


def test_a_repository_that_cannot_be_opened(fresh):
    fresh.remove(".git")
    fresh.write(".git", "nonsense")
    for command in ("publish dev", "check"):
        assert_fails(fresh.run(*command.split()), 3, "cannot be opened")


@pytest.mark.parametrize("command", ["publish dev --ref", "verify dev --ref", "plan --base", "check --base"])
def test_an_unknown_ref(live, command):
    for ref in ("nowhere", "main..", "main:platform", "@{u", "ü"):
        assert_stuck(live, f"{command} {ref}", 2, f"git knows no commit {ref}")


def test_no_remote_to_push_to(ahead):
    ahead.git("remote", "remove", "origin")
    assert_stuck(ahead, "publish dev --push", 2, "no remote called origin")
    assert ahead.report("publish", "dev")["status"] == "published"


@pytest.mark.parametrize(
    "options", [("--depth=1",), ("--depth=1", "--no-single-branch"), ("--single-branch",)]
)
def test_a_partial_clone_fetches_what_it_lacks_or_stops(live, tmp_path, options):
    before = runs(live, "dev", "nlp")
    change_templates(live)
    live.merge()
    live.merge("Nothing")
    clone = live.clone(tmp_path / "clone", *options)
    clone.git("remote", "set-url", "origin", tmp_path / "gone.git")
    for command in ("publish dev", "plan --base HEAD", "history"):
        assert_stuck(clone, command, 3, "git ls-remote failed")

    clone.git("remote", "set-url", "origin", live.remote.as_uri())
    clone.report("publish", "dev", "--push")
    assert runs(clone, "dev", "nlp") == before
    assert clone.release("dev", remote=True)["platform"] == live.git("rev-parse", "HEAD~")


def test_check_in_a_shallow_clone_knows_what_is_published_or_says_that_it_does_not(live, tmp_path):
    clone = live.clone(tmp_path / "clone", "--depth=1")
    clone.remove("tenants/nlp/data.yaml")
    clone.git("remote", "set-url", "origin", tmp_path / "gone.git")
    assert "what is published is not known" in clone.check("--env", "dev").err
    clone.git("remote", "set-url", "origin", live.remote.as_uri())
    assert [each["rule"] for each in clone.check("--env", "dev").findings] == ["in-use"]


@pytest.mark.parametrize("lacking", ["blob:none", "tree:0"])
def test_a_filtered_clone_fetches_its_files_or_says_that_it_cannot(ahead, tmp_path, monkeypatch, lacking):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    git(ahead.remote, "config", "uploadpack.allowFilter", "true")
    clone = ahead.clone(tmp_path / "clone", f"--filter={lacking}")
    clone.git("remote", "set-url", "origin", tmp_path / "gone.git")
    assert_stuck(clone, "publish dev", 3, "git fetch failed")
    offline = clone.check("--env", "dev")
    assert (offline.code, "what is published is not known" in offline.err) == (0, True)

    clone.git("remote", "set-url", "origin", ahead.remote.as_uri())
    clone.remove("tenants/nlp/data.yaml")
    assert [each["rule"] for each in clone.check("--env", "dev").findings] == ["in-use"]
    assert clone.report("publish", "dev", "--push")["status"] == "published"
    assert runs(clone, "dev", "nlp") == runs(ahead, "dev", "nlp")


def test_sources_that_a_sparse_checkout_leaves_out_are_named(live, tmp_path):
    clone = live.clone(tmp_path / "clone")
    clone.git("sparse-checkout", "set", "--no-cone", "/*", "!/tenants/vision/")
    for base in ((), ("--base", "main")):
        said = clone.check("--env", "dev", *base).err
        assert "count as removed: 'tenants/vision/detect.yaml' and 1 more" in said


@pytest.mark.parametrize("name", ["env/dev:release.yaml", "env/dev:clusters", "env/dev^{tree}", "main~"])
def test_a_damaged_object(ahead, name):
    found = ahead.git("rev-parse", name)
    ahead.remove(path := f".git/objects/{found[:2]}/{found[2:]}")
    ahead.write(path, "nonsense")
    assert_stuck(ahead, "publish dev", 3, "missing from this clone, or damaged")


def test_an_empty_value_or_a_second_tenant_is_misuse(live):
    for arguments, words in (
        (("verify", "dev", "--ref", ""), "--ref: it is empty"),
        (("render", "--out", ""), "--out: it is empty"),
        (("promote", "staging", "--tenant", "nlp", "--tenant", "vision"), "--tenant: give only one"),
        (("rollback", "dev", "--tenant", "nlp", "--tenant", "vision"), "--tenant: give only one"),
    ):
        assert_fails(live.run(*arguments), 2, words)


def test_verify_names_the_ref_that_is_another_environments(live):
    assert_stuck(live, "verify dev --ref env/staging", 3, "release.yaml on env/staging")


def test_a_refused_push(ahead):
    hook = ahead.remote / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho protected branch >&2\nexit 1\n")
    hook.chmod(0o755)
    assert_stuck(ahead, "publish dev --push", 3, "protected branch")
    assert_stuck(ahead, "promote prod --push", 3, "no branch moved")


def test_sources_that_are_not_pushed(live):
    add_run(live, "vision", "detect", 2)
    live.commit()
    assert_stuck(live, "publish dev --push", 1, "Push it first")


def test_a_branch_that_has_diverged(ahead, tmp_path):
    ahead.edit_branch("env/dev", {"README.md": "Ours.\n"})
    ahead.clone(tmp_path / "clone").report("publish", "dev", "--push")
    assert_stuck(ahead, "publish dev --push", 3, "git branch -D env/dev")
    ahead.git("branch", "-D", "env/dev")
    assert ahead.report("publish", "dev", "--push")["status"] == "unchanged"


def test_a_branch_that_is_checked_out(ahead, tmp_path):
    ahead.git("worktree", "add", "--quiet", tmp_path / "other", "env/dev")
    assert_stuck(ahead, "publish dev --push", 2, "env/dev is checked out")


def test_a_stale_lock_moves_neither_of_two_branches(ahead):
    ahead.write(".git/refs/heads/env/dev.lock", "")
    assert_stuck(ahead, "publish dev", 3, "env/dev.lock")
    ahead.write(".git/refs/heads/promote/prod/all.lock", "")
    assert_stuck(ahead, "promote prod", 3, "all.lock")


def test_a_lock_here_does_not_undo_a_release_that_is_pushed(ahead):
    ahead.write(".git/refs/heads/env/dev.lock", "")
    commit = ahead.report("publish", "dev", "--push")["commit"]
    assert ahead.tips()["remote"]["env/dev"] == commit
    assert ahead.report("publish", "dev")["commit"] == commit


DAMAGE = {
    "does not match its checksum": lambda text: text.replace("nlp-dev", "nlp-qa"),
    "upgrade it": lambda text: text.replace("format: 1", "format: 3"),
    "it lacks 'format'": lambda _: "kind: HelmRelease\n",
    "it is not a release": lambda _: "- 1\n",
    "it is not one document": lambda _: "",
    "is damaged": lambda text: f"<<<<<<< ours\n{text}=======\n",
    "removed it": lambda _: None,
}


@pytest.mark.parametrize("words", DAMAGE)
def test_a_release_file_that_cannot_be_used(ahead, words):
    text = ahead.files_at("env/dev")["release.yaml"].decode()
    ahead.edit_branch("env/dev", {"release.yaml": DAMAGE[words](text)})
    for command in [*COMMANDS, *WITH_BASE, "check"]:
        assert_stuck(ahead, command, 3, words)


def test_reverting_the_damage_is_enough(ahead):
    text = ahead.files_at("env/dev")["release.yaml"]
    ahead.edit_branch("env/dev", {"release.yaml": ahead.files_at("env/staging")["release.yaml"]})
    assert_stuck(ahead, "publish dev", 3, "it belongs to staging")
    ahead.edit_branch("env/dev", {"release.yaml": text})
    assert ahead.report("verify", "dev")["findings"] == []
    assert ahead.report("publish", "dev")["status"] == "published"


def test_a_branch_that_had_another_use_is_taken_over_with_its_files(fresh):
    fresh.git("branch", "env/dev")
    fresh.edit_branch("env/dev", {"release.yaml": "kind: HelmRelease\n"})
    fresh.edit_branch("env/dev", {"release.yaml": None})
    before = fresh.files_at("env/dev")
    fresh.report("publish", "dev")
    assert before.items() < fresh.files_at("env/dev").items()


def test_rewritten_history_is_published_only_on_purpose_and_repeats_no_run(live, tmp_path):
    add_run(live, "nlp", "train", 2)
    publish(live)
    live.report("promote", "staging", "--push")
    live.report("rollback", "staging", "--push")
    before = runs(live, "dev", "nlp")
    live.git("checkout", "--quiet", "--orphan", "anew")
    live.commit("Start again")
    live.git("push", "--quiet", "--force", "origin", "anew:main")
    clone = live.clone(tmp_path / "clone")
    shutil.rmtree(live.root)

    assert_stuck(clone, "publish dev --push", 1, "--rewritten")
    assert_stuck(clone, "verify dev", 3, "is not in this clone")
    clone.report("history")
    clone.report("publish", "dev", "--push", "--rewritten")
    assert runs(clone, "dev", "nlp") == before
    clone.report("promote", "staging", "--push")
    assert "newest" not in clone.release("staging")["tenants"]["nlp"]
    assert clone.report("verify", "staging")["findings"] == []


def test_without_a_user_name_gpuplane_is_the_author(ahead):
    ahead.git("config", "--remove-section", "user")
    ahead.git("config", "user.name", "")
    result = ahead.spawn("publish", "dev", "--push")
    assert result.code == 0, result.err
    assert git(ahead.remote, "log", "-1", "--format=%an", "env/dev").stdout == b"gpuplane\n"


def test_without_the_git_program(ahead, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_fails(ahead.run("publish", "dev", "--push"), 3, "git is needed for this")
