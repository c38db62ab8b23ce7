"""A release is built only from the main branch, and only on a release that gpuplane made."""

import pytest

from tests.release.small import add_run, errors, runs
from tests.support.git import git


def call_it_trunk(repo):
    repo.git("branch", "--move", "main", "trunk")
    git(repo.remote, "branch", "--move", "main", "trunk")
    repo.git("fetch", "--quiet", "--prune")


@pytest.mark.parametrize("options", [["--push"], []])
def test_the_remotes_default_branch_is_the_main_branch(live, options):
    call_it_trunk(live)
    live.git("switch", "--quiet", "--create", "feature")
    add_run(live, "vision", "detect", 2)
    live.commit()
    result = live.run("publish", "dev", *options)
    assert (result.code, "is not on the main branch" in result.err) == (1, True)
    live.git("push", "--quiet", "origin", "feature:trunk")
    assert live.report("publish", "dev", *options)["status"] == "published"
    assert live.report("verify", "dev")["findings"] == []

    live.git("push", "--quiet", "--force", "origin", "trunk")
    assert errors(live.report("verify", "dev", code=1)) == ["unreviewed-commit"]


def test_a_branch_called_main_does_not_count_beside_the_default_branch(live):
    call_it_trunk(live)
    live.git("switch", "--quiet", "--create", "main")
    add_run(live, "vision", "detect", 2)
    live.merge()
    assert "the default branch, which is trunk" in live.run("publish", "dev", "--push").err


def test_without_a_main_branch_nothing_is_published_or_verified(live):
    live.git("branch", "--move", "main", "trunk")
    live.git("remote", "remove", "origin")
    for command in ("publish", "verify"):
        result = live.run(command, "dev")
        assert (result.code, "there is no main branch" in result.err) == (1, True)


def squash(repo, changes):
    edit = repo.edit_branch("env/dev", changes)
    repo.git("branch", "--force", "env/dev", repo.git("commit-tree", f"{edit}^{{tree}}", "-m", "Squashed"))
    repo.git("push", "--quiet", "--force", "origin", "env/dev")


@pytest.mark.parametrize("notes", [{}, {"clusters/NOTES.md": b"Ours.\n"}])
def test_no_release_is_built_on_an_edit_that_was_squashed_into_one(live, notes):
    [(name, content)] = runs(live, "dev", "nlp").items()
    path = f"clusters/main/tenants/nlp/workloads/{name}.yaml"
    squash(live, {path: content.replace(b"train:v1", b"train:v9")} | notes)
    add_run(live, "vision", "detect", 2)
    live.merge()
    result = live.run("publish", "dev")
    assert (result.code, path in result.err) == (1, True)

    live.edit_branch("env/dev", {path: content})
    live.report("publish", "dev")
    assert runs(live, "dev", "nlp") == {name: content}


def test_a_note_that_was_squashed_into_a_release_is_no_edit(live):
    squash(live, {"clusters/README.md": b"Ours.\n"})
    add_run(live, "vision", "detect", 2)
    live.merge()
    assert live.report("publish", "dev")["status"] == "published"
