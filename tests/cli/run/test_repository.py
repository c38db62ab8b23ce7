"""`run` builds against what is published, in a clone or with only the repository's URL."""

import shutil
from pathlib import Path

import pytest

from tests.cli.run.dry_runs import FROM_FLAGS, dry_run, job_of, main_of, variables_of
from tests.release.small import add_run, add_tenant, allow_submit, change_templates, publish, small_sources
from tests.support.git import GitRepo
from tests.support.member import Member
from tests.support.repo import Repo, objects_in

TRAIN = ("nlp/train", "--env", "dev")
NO_JOBS = 'package main\n\ndeny contains "no trials" if input.metadata.labels["cost/component"] == "app"\n'


def by_url(repo):
    return Repo(repo.remote.as_uri())


def test_neither_the_working_tree_nor_main_counts_before_it_is_published(submitting):
    change_templates(submitting)
    add_run(submitting, "nlp", "train", 2)
    add_tenant(submitting, "nlp", 16, submit=["dev"])
    allow_submit(submitting, "vision")
    submitting.merge()
    job = job_of(submitting, *TRAIN)
    assert (main_of(job)["image"][-2:], "MARK" in variables_of(job)) == ("v1", False)
    assert "guarantee leaves 7" in dry_run(submitting, *TRAIN, "--gpus", 8).err
    assert "vision may not submit to dev" in dry_run(submitting, "vision/detect", "--env", "dev").err

    publish(submitting)
    job = job_of(submitting, *TRAIN, "--gpus", 8)
    assert (main_of(job)["image"][-2:], "MARK" in variables_of(job)) == ("v2", True)
    assert dry_run(submitting, "vision/detect", "--env", "dev").code == 0


def test_the_published_policies_count_even_if_the_working_tree_drops_them(submitting):
    submitting.write("policies/ours.rego", NO_JOBS)
    publish(submitting)
    submitting.remove("policies")
    submitting.write("platform/platform.yaml", "half: [written")
    result = dry_run(submitting, *FROM_FLAGS)
    assert (result.code, "no trials" in result.err) == (1, True), result.out + result.err


def test_a_tenant_that_is_only_in_the_working_tree_is_told_so(submitting):
    add_tenant(submitting, "speech", submit=["dev"])
    result = dry_run(submitting, "speech", *FROM_FLAGS[1:])
    assert (result.code, result.err) == (
        2,
        "error: speech is in the working tree, and not yet published to dev\n",
    )


def test_a_clone_that_is_behind_fetches_the_newest_release(submitting, tmp_path):
    behind = submitting.clone(tmp_path / "behind")
    add_run(submitting, "nlp", "train", 2)
    publish(submitting)
    assert main_of(job_of(behind, *TRAIN, "--no-fetch"))["image"].endswith(":v1")
    assert main_of(job_of(behind, *TRAIN))["image"].endswith(":v2")


def test_a_url_is_copied_once_and_sees_later_releases(submitting, desk, tmp_path):
    assert main_of(job_of(by_url(submitting), *TRAIN))["image"].endswith(":v1")
    add_run(submitting, "nlp", "train", 2)
    publish(submitting)
    assert main_of(job_of(by_url(submitting), *TRAIN))["image"].endswith(":v2")
    assert len(list((tmp_path / "cache/repositories").iterdir())) == 1
    assert list(desk.iterdir()) == []


def test_a_url_sees_an_environment_that_is_published_later(submitting):
    words = ("nlp/train", "--env", "staging")
    submitting.git("push", "--quiet", "origin", ":env/staging")
    assert (
        "nothing is published to staging; releases have gone to: dev"
        in dry_run(by_url(submitting), *words).err
    )
    allow_submit(submitting, "nlp", ["dev", "staging"])
    publish(submitting)
    submitting.report("promote", "staging", "--push")
    assert job_of(by_url(submitting), *words)["metadata"]["namespace"] == "nlp-staging"


def test_a_member_needs_only_the_url_in_a_variable(shared, tmp_path):
    ada = Member.at(tmp_path / "ada", shared.remote, env="dev")
    first, second = (ada.types("run", "nlp/train", "--dry-run") for _ in range(2))
    assert (first.err, second.err) == ("Copying the repository, which is needed only once.\n", "")
    assert [body["kind"] for body in objects_in(second.out)] == ["Job"]


def test_the_copy_serves_while_the_remote_is_away(submitting):
    job_of(by_url(submitting), *TRAIN)
    shutil.rmtree(submitting.remote)
    assert job_of(by_url(submitting), *TRAIN)["metadata"]["namespace"] == "nlp-dev"


def test_one_relative_path_may_name_two_bare_repositories(shared, live, monkeypatch):
    for repo, code in ((shared, 0), (live, 1)):
        monkeypatch.chdir(repo.remote.parent)
        assert dry_run(Repo("remote.git"), *TRAIN).code == code


def test_the_sources_may_be_in_a_folder_of_the_repository(tmp_path):
    sources = small_sources(tmp_path / "all/infra/gpus")
    allow_submit(sources, "nlp")
    whole = GitRepo.of(Repo(tmp_path / "all"))
    sources.report("publish", "dev", "--push")
    assert job_of(by_url(whole), *TRAIN)["metadata"]["namespace"] == "nlp-dev"


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [("missing.git", 3, "git clone failed"), ("remote.git", 2, "has no platform/ and environments/")],
)
def test_a_wrong_url_leaves_no_copy(tmp_path, name, code, words):
    (other := Repo(tmp_path / "other")).write("README.md", "Another project.\n")
    GitRepo.of(other)
    result = dry_run(Repo((tmp_path / name).as_uri()), *TRAIN)
    assert (result.code, words in result.err) == (code, True), result.err
    assert list(Path(tmp_path, "cache/repositories").iterdir()) == []


def test_a_command_that_needs_a_clone_says_so(shared):
    result = by_url(shared).run("check")
    assert (result.code, "this command needs a clone" in result.err) == (2, True)
