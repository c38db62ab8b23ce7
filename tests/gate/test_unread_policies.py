"""What the gate cannot read fails it, in the working folder and in a release. It never passes unchecked."""

import shutil

import pytest

from tests.release.small import add_run
from tests.support.git import git

NO_JOBS = 'package main\n\ndeny contains "no jobs" if input.kind == "Job"\n'


def error_places(report):
    return {(item["rule"], item["file"]) for item in report["findings"] if item["severity"] == "error"}


def assert_refused_everywhere(repo, rule, path):
    """`check` and `publish` report the same, and the branch stays where it is."""
    tips = repo.tips()
    assert (rule, path) in error_places(repo.report("check", "--env", "dev", code=1))
    assert (rule, path) in error_places(repo.report("publish", "dev", code=1))
    assert repo.tips() == tips


def as_submodule(repo, path):
    """Commits a submodule at a path, and leaves its folder empty, as a clone does."""
    commit = repo.merge()
    repo.git("rm", "-r", "--quiet", "--ignore-unmatch", path)
    (repo.root / path).mkdir(parents=True, exist_ok=True)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    repo.merge()


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        ("policies/shared", "invalid-policy"),
        ("policies", "not-a-file"),
        ("traits/burst", "not-a-file"),
        ("tenants/vision", "not-a-file"),
        ("tenants", "not-a-file"),
    ],
)
def test_a_submodule_that_is_not_checked_out(live, path, rule):
    as_submodule(live, path)
    assert_refused_everywhere(live, rule, path)


def test_a_submodule_among_a_tenants_components_holds_back_that_tenant(live):
    add_run(live, "vision", "fresh")
    as_submodule(live, "tenants/nlp/more")
    for command in (("check",), ("publish", "dev")):
        assert error_places(live.report(*command, code=1)) == {("not-a-file", "tenants/nlp/more")}
    assert len(live.workloads("dev", "vision")) == 2


@pytest.mark.parametrize("path", ["tenants", "components/training-job/schema.cue"])
def test_a_link(live, path):
    shutil.move(live.root / path, live.root / "elsewhere")
    (live.root / path).symlink_to(live.root / "elsewhere")
    live.merge()
    assert_refused_everywhere(live, "not-a-file", path)


def test_files_that_are_not_read(lab):
    unread = {
        "policies/a.REGO": NO_JOBS,
        "policies/b.rego.txt": NO_JOBS,
        "policies/c": NO_JOBS,
        "policies/bundle.tar.gz": b"\x1f\x8b",
        "policies/large.rego": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    }
    harmless = dict.fromkeys(("policies/a.rego.off", "policies/a.rego.new", "policies/README.md"), NO_JOBS)
    for path, content in (unread | harmless).items():
        lab.write(path, content)
    (lab.root / "policies/empty").mkdir()
    lab.write("policies/clone/ours.rego", NO_JOBS)
    git(lab.root / "policies/clone", "init", "--quiet")
    expected = {("invalid-policy", path) for path in (*unread, "policies/empty", "policies/clone")}
    assert error_places(lab.report("check", code=1)) == expected


def test_a_rule_whose_name_ends_in_test_is_enforced(lab):
    lab.write(
        "policies/rules/pods/load_test.rego", 'package rules.pods.load_test\n\nfindings contains "no"\n'
    )
    file = lab.component("team", "job")
    assert lab.check().places == [("load-test", file, 3)]


def test_a_policy_for_combine(lab):
    lab.write("policies/ours.rego", NO_JOBS.replace("input.kind", "input[_].contents.kind"))
    lab.component("team", "job")
    assert lab.check().places == [("invalid-policy", "policies/ours.rego", 3)]


def test_a_policy_that_a_sparse_checkout_leaves_out(live):
    live.write("policies/ours.rego", NO_JOBS)
    live.merge()
    live.git("sparse-checkout", "set", "--no-cone", "/*", "!/policies/ours.rego")
    for options in ((), ("--base", "HEAD")):
        result = live.run("check", *options)
        assert (result.code, "leaves out policies/ours.rego" in result.err) == (1, True)


def test_a_policy_that_git_ignores_is_named(live):
    live.write(".gitignore", "vendor/\n")
    live.write("policies/vendor/ours.rego", NO_JOBS)
    assert "git ignores policies/vendor/ours.rego" in live.run("check", "--env", "dev").err
