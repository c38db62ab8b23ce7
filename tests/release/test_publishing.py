"""Publishing: what makes a release, what a refusal holds back, and what is left alone."""

import pytest

from tests.release.small import PLATFORM, add_run, add_service, add_tenant, change_templates, errors, publish
from tests.support.git import GitRepo
from tests.support.repo import Repo, files_below


def changed(repo, env):
    return repo.git("diff", "--name-only", f"env/{env}~", f"env/{env}").split()


def test_a_first_release_is_what_render_writes(fresh):
    rendered = fresh.render("--env", "dev").files
    outcome = fresh.report("publish", "dev")
    files = fresh.files_at("env/dev")
    del files["release.yaml"], rendered["dev/policy-data.json"]
    assert {f"dev/{path}": content for path, content in files.items()}.items() <= rendered.items()
    assert len(files) == sum(path.startswith(("dev/argocd/", "dev/clusters/")) for path in rendered)
    assert (outcome["status"], outcome["pushed"]) == ("published", False)
    assert outcome["commit"] == fresh.tips()["local"]["env/dev"]
    assert "env/dev" not in fresh.tips()["remote"]

    assert "had commits that the remote lacked" in fresh.run("publish", "dev", "--push").out
    assert fresh.tips()["remote"]["env/dev"] == outcome["commit"]


def test_a_commit_that_touches_no_source_makes_no_release(live):
    live.write("docs/notes.md", "Notes.\n")
    live.merge()
    before = live.tips()
    assert live.report("publish", "dev", "--push")["status"] == "unchanged"
    assert live.tips() == before


def test_a_change_that_renders_nothing_here_is_recorded_for_promotion(live):
    first = live.git("rev-parse", "HEAD")
    add_run(live, "nlp", "later", env="staging")
    commit = live.merge()
    live.write("README.md", "Notes.\n")
    live.merge()
    live.report("publish", "dev")
    release = live.release("dev")
    assert changed(live, "dev") == ["release.yaml"]
    assert (release["platform"], release["tenants"]["vision"]["commit"]) == (first, first)
    assert release["tenants"]["nlp"]["commit"] == commit

    live.report("promote", "staging", "--tenant", "nlp")
    [run, _] = changed(live, "staging")
    assert run.startswith("clusters/main/tenants/nlp/workloads/later-")


def test_a_refused_tenant_keeps_its_workloads_and_the_others_go_ahead(live):
    before, first = live.workloads("dev", "nlp"), live.git("rev-parse", "HEAD")
    add_run(live, "nlp", "huge", more="gpus: 64")
    add_service(live, "nlp", "chat", 2)
    add_run(live, "vision", "detect", 2)
    add_tenant(live, "nlp", 16)
    commit = live.merge()
    outcome = live.report("publish", "dev", code=1)
    assert (outcome["status"], outcome["refused"], errors(outcome)) == (
        "published",
        ["nlp"],
        ["quota-exceeded"],
    )
    assert live.workloads("dev", "nlp") == before
    assert b"detect:v2" in b"".join(live.workloads("dev", "vision").values())
    assert "clusters/main/tenants/nlp/tenancy/tenancy.yaml" in changed(live, "dev")
    entry = live.release("dev")["tenants"]["nlp"]
    assert (entry["commit"], entry["refused"]) == (first, commit)
    assert live.report("verify", "dev")["findings"] == []
    assert f"[{commit[:12]} was refused]" in live.run("history", "dev").out

    live.remove("tenants/nlp/huge.yaml")
    live.merge()
    live.report("publish", "dev")
    assert b"chat:v2" in live.workloads("dev", "nlp")["chat"]
    assert "refused" not in live.release("dev")["tenants"]["nlp"]


def test_two_changes_that_fit_alone_and_not_together_hold_back_only_the_platform(live):
    add_tenant(live, "speech", 12)
    assert live.check().code == 0
    add_tenant(live, "audio", 12)
    live.merge()
    before, platform = live.tips()["remote"]["env/dev"], live.release("dev")["platform"]
    outcome = live.report("publish", "dev", "--push", code=1)
    assert (outcome["status"], errors(outcome)) == ("refused", ["over-capacity"])
    assert live.tips()["remote"]["env/dev"] == before

    add_run(live, "vision", "detect", 2)
    outcome = publish(live, code=1)
    assert (outcome["status"], outcome["refusedFiles"], errors(outcome)) == (
        "published",
        [None],
        ["over-capacity"],
    )
    assert (live.release("dev")["platform"], list(live.release("dev")["tenants"])) == (
        platform,
        ["nlp", "vision"],
    )
    assert b"detect:v2" in b"".join(live.workloads("dev", "vision").values())
    assert live.report("verify", "dev")["findings"] == []


def test_gpus_that_another_environment_has_not_given_up_yet_warn(live):
    live.set(PLATFORM, "main", nodes={"h100": 6})
    live.set("tenants/nlp/tenant.yaml", "nlp", quota={"dev": {"h100": 28}, "staging": {"h100": 4}})
    live.set("tenants/vision/tenant.yaml", "vision", quota={"dev": {"h100": 8}, "staging": {"h100": 8}})
    for path in ("nlp/data", "nlp/train", "nlp/chat", "vision/detect"):
        live.edit(f"tenants/{path}.yaml", ", prod]", "]")
    live.merge()
    [warning] = live.report("publish", "dev")["findings"]
    assert (warning["rule"], warning["severity"]) == ("over-published", "warning")
    assert "52 h100 GPUs are guaranteed in main, which has 48" in warning["message"]
    assert warning["help"].endswith("dev 36, staging 16")
    assert live.report("promote", "staging")["findings"] == []


def test_a_late_job_cannot_publish_an_older_commit_even_one_that_was_reverted(live):
    add_run(live, "vision", "detect", 2)
    older = live.merge()
    add_run(live, "vision", "detect", 1)
    live.merge()
    live.report("publish", "dev", "--push")
    before = live.tips()
    for options in ((), ("--rewritten",)):
        result = live.run("publish", "dev", "--push", "--ref", older, *options)
        assert (result.code, "is older than" in result.err) == (1, True)
    assert live.tips() == before


def test_a_merge_commit_is_published_like_any_other(live):
    live.git("switch", "--quiet", "--create", "topic")
    add_run(live, "vision", "detect", 2)
    live.commit()
    refusal = live.run("publish", "dev")
    assert (refusal.code, "is not on the main branch" in refusal.err) == (1, True)
    live.git("switch", "--quiet", "main")
    live.git("merge", "--quiet", "--no-ff", "--no-edit", "topic")
    live.report("publish", "dev")
    assert live.release("dev")["tenants"]["vision"]["commit"] == live.git("rev-parse", "main")


def test_the_working_tree_and_the_index_are_neither_published_nor_touched(live):
    add_run(live, "vision", "detect", 2)
    live.merge()
    add_run(live, "vision", "detect", 3)
    live.git("add", "--all")
    live.write("tenants/vision/broken.yaml", "{")

    def state():
        files = files_below(live.root)
        return {
            path: files[path] for path in files if path in (".git/index", ".git/HEAD") or ".git/" not in path
        }

    before = state()
    live.report("publish", "dev", "--push")
    assert b"detect:v2" in b"".join(live.workloads("dev", "vision").values())
    live.report("rollback", "dev", "--push")
    live.report("plan", "--base", "HEAD", "--env", "dev", code=1)
    assert state() == before


def test_uncommitted_sources_are_said_to_be_left_out(live):
    live.write("notes.md", "Not a source.\n")
    assert live.run("publish", "dev").err == ""

    add_run(live, "vision", "later")
    result = live.run("publish", "dev")
    assert (result.code, "nothing changes" in result.out) == (0, True)
    assert result.err == "warning: uncommitted changes are left out: 'tenants/vision/later.yaml'\n"


def test_a_dry_run_plans_and_moves_nothing(live):
    change_templates(live)
    live.merge()
    before = live.tips()
    outcome = live.report("publish", "dev", "--push", "--dry-run")
    [plan] = outcome["plan"]["environments"]
    assert [(each["kind"], each["component"]) for each in plan["consequences"]] == [("service-rolls", "chat")]
    assert (outcome["status"], live.tips()) == ("planned", before)
    live.report("publish", "dev")
    assert changed(live, "dev") == [*(each["path"] for each in plan["files"]), "release.yaml"]


def test_a_tenants_last_component_leaves_a_folder_to_prune_from(live):
    live.remove("tenants/vision/detect.yaml")
    live.merge()
    live.report("publish", "dev")
    folder = "clusters/main/tenants/vision/workloads/"
    assert [path for path in live.files_at("env/dev") if path.startswith(folder)] == [f"{folder}.keep"]


def test_a_removed_tenants_name_is_refused_until_its_namespace_is_adopted(live):
    live.remove("tenants/vision")
    live.merge()
    live.report("publish", "dev")
    assert not [path for path in live.files_at("env/dev") if "vision" in path]
    assert live.release("dev")["removed"] == {"vision-dev": "vision"}

    add_tenant(live, "vision", groups=["other-people"])
    assert [(each["rule"], each["envs"]) for each in live.check().findings] == [
        ("name-reused", ["dev"]),
        ("name-reused", ["staging"]),
    ]
    live.merge()
    assert errors(live.report("publish", "dev", code=1)) == ["name-reused"]
    add_tenant(live, "vision", groups=["other-people"], namespaces={"dev": "vision-dev"})
    live.merge()
    live.report("publish", "dev")
    assert "removed" not in live.release("dev")


def test_sources_below_the_top_of_the_repository(fresh, tmp_path):
    (tmp_path / "top").mkdir()
    fresh.remove(".git")
    inner = Repo(fresh.root.rename(tmp_path / "top" / "gpus"))
    top = GitRepo.of(Repo(tmp_path / "top"), tmp_path / "top.git")
    repo = GitRepo(inner.root, top.remote)
    repo.report("publish", "dev", "--push")
    top.write("tenants/nlp/unrelated.yaml", "{")
    add_run(repo, "vision", "huge", more="gpus: 64")
    assert repo.check("--base", "main").places == [("quota-exceeded", "tenants/vision/huge.yaml", 7)] * 3
    repo.remove("tenants/vision/huge.yaml")
    top.merge()
    assert repo.report("publish", "dev")["status"] == "unchanged"
    assert repo.report("verify", "dev")["findings"] == []
    refusal = repo.run("codeowners")
    assert (refusal.code, "only at the top of a repository" in refusal.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("publish staging", 2, "Run gpuplane promote staging"),
        ("promote dev", 2, "Run gpuplane publish dev"),
        ("publish deb", 2, "has no environment deb"),
        ("promote staging --tenant visoin", 2, "did you mean vision?"),
        ("rollback dev --tenant visoin", 2, "did you mean vision?"),
        ("rollback dev", 1, "no earlier release"),
        ("rollback prod", 1, "has not been published"),
        ("promote prod --tenant nlp", 1, "Promote with --platform first"),
        ("verify prod", 1, "has no release"),
    ],
)
def test_what_cannot_be_done_says_what_can(live, arguments, code, words):
    before = live.tips()
    result = live.run(*arguments.split())
    assert (result.code, live.tips()) == (code, before)
    assert words in result.err
