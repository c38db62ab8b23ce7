"""Releases of one component, and versions that were rolled back."""

import re

import pytest

from tests.release.small import add_run, add_service, add_tenant, change_templates, errors, publish, runs


def versions(repo, env):
    """Returns the version of the image of each of nlp's components."""
    files = b"".join(repo.workloads(env, "nlp").values()).decode()
    return {name: int(version) for name, version in re.findall(r"image: ghcr.io/acme/(\w+):v(\d)", files)}


def kinds(outcome):
    [plan] = outcome["plan"]["environments"]
    return [(item["kind"], item["component"]) for item in plan["consequences"] if "rollback" in item["kind"]]


@pytest.fixture
def bad(live):
    """Version 2 of chat is in dev and staging."""
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.report("promote", "staging")
    return live


def test_one_component_is_promoted_alone_even_from_a_shared_file(live):
    add_service(live, "nlp", "chat", 2)
    add_service(live, "nlp", "rank", 1)
    add_run(live, "nlp", "train", 2)
    both = "---\n".join(live.read(f"tenants/nlp/{name}.yaml") for name in ("chat", "train"))
    live.write("tenants/nlp/all.yaml", both)
    live.remove("tenants/nlp/chat.yaml")
    live.remove("tenants/nlp/train.yaml")
    publish(live)
    live.report("promote", "staging", "--push", "nlp/chat")
    assert versions(live, "staging") == {"chat": 2, "train": 1}
    live.report("promote", "staging", "nlp/train", "--push")
    assert versions(live, "staging") == {"chat": 2, "train": 2}
    assert live.report("verify", "staging")["findings"] == []
    assert live.report("promote", "staging", "nlp/train")["status"] == "unchanged"

    live.report("promote", "prod", "--push")
    assert live.accept("promote/prod/all")
    assert versions(live, "prod") == {"chat": 2, "train": 2}
    live.report("promote", "staging", "--push")
    assert versions(live, "staging") == {"chat": 2, "train": 2, "rank": 1}
    assert "components" not in live.release("staging")["tenants"]["nlp"]
    assert live.report("promote", "prod", "nlp/rank")["branch"] == "promote/prod/component-nlp_rank"


def test_a_removal_is_promoted_by_name_and_an_unknown_name_is_refused(live):
    live.remove("tenants/nlp/chat.yaml")
    publish(live)
    assert [live.report("promote", "staging", "nlp/chat")["status"] for _ in range(2)] == [
        "published",
        "unchanged",
    ]
    assert versions(live, "staging") == {"train": 1}
    for words, message in (
        (["nlp/trian"], "did you mean train?"),
        (["nlp"], "name both"),
        (["nlp/train", "--tenant", "nlp"], "either nlp/train or --tenant"),
    ):
        result = live.run("promote", "staging", *words)
        assert (result.code, message in result.err) == (2, True)


def test_a_component_that_cannot_go_alone_is_refused_at_its_own_line(live):
    live.component("nlp", "more", "type: volume\nenv: [dev, staging]\nsize: 1Gi\nstorageClass: shared")
    add_service(live, "nlp", "chat", 2, "volumes: {more: /more}")
    live.set("tenants/nlp/chat.yaml", "chat", env=["dev", "staging"])
    publish(live)
    outcome = live.report("promote", "staging", "nlp/chat", code=1)
    assert (outcome["status"], errors(outcome)) == ("unchanged", ["unknown-volume"])
    assert re.fullmatch(r"tenants/nlp@\w{12}/chat.yaml", outcome["findings"][0]["file"])
    assert outcome["findings"][0]["line"] > 1


@pytest.mark.parametrize("part", [["nlp/chat"], ["--tenant", "nlp"], []])
def test_a_version_that_was_rolled_back_does_not_ride_along(bad, part):
    bad.report("rollback", "staging", *part)
    add_run(bad, "nlp", "tune")
    publish(bad)
    assert kinds(bad.report("promote", "staging", "--tenant", "nlp", "--dry-run")) == [
        ("rollback-kept", "chat")
    ]
    assert bad.report("promote", "staging")["rolledBack"] == ["nlp/chat"]
    assert versions(bad, "staging") == {"chat": 1, "train": 1, "tune": 1}
    assert bad.report("verify", "staging")["findings"] == []
    assert "chat from" in bad.run("history", "staging").out

    assert kinds(bad.report("promote", "staging", "nlp/chat", "--dry-run")) == [("rollback-ends", "chat")]
    bad.report("promote", "staging", "nlp/chat")
    assert versions(bad, "staging")["chat"] == 2
    assert not {"components", "rolledBack"} & bad.release("staging")["tenants"]["nlp"].keys()


def test_a_changed_source_ends_the_rollback_and_a_comment_does_not(bad):
    bad.report("rollback", "dev", "nlp/chat")
    bad.write("tenants/nlp/chat.yaml", "# Broken?\n" + bad.read("tenants/nlp/chat.yaml"))
    add_run(bad, "nlp", "train", 2)
    publish(bad)
    assert versions(bad, "dev") == {"chat": 1, "train": 2}
    assert bad.report("promote", "staging", code=1)["older"] == ["nlp/chat"]
    assert versions(bad, "staging") == {"chat": 2, "train": 2}
    for version in (3, 2):
        add_service(bad, "nlp", "chat", version)
        publish(bad)
        assert versions(bad, "dev")["chat"] == version


def test_a_second_rollback_of_a_service_goes_further_back(bad):
    add_service(bad, "nlp", "chat", 3)
    add_run(bad, "nlp", "train", 2)
    publish(bad)
    for version in (2, 1):
        bad.report("rollback", "dev", "nlp/chat")
        assert versions(bad, "dev") == {"chat": version, "train": 2}
    for name, words in (
        ("chat", "no earlier release"),
        ("train", "is no service"),
        ("data", "is no service"),
    ):
        result = bad.run("rollback", "dev", f"nlp/{name}")
        assert (result.code, words in result.err) == (1, True)


def test_a_run_that_was_promoted_by_name_stays_through_a_rollback(live):
    add_run(live, "nlp", "train", 2)
    publish(live)
    live.report("promote", "staging", "nlp/train")
    running = runs(live, "staging", "nlp")
    live.report("rollback", "staging", "--tenant", "nlp")
    assert runs(live, "staging", "nlp") == running
    add_run(live, "nlp", "train", 3)
    publish(live)
    result = live.run("promote", "staging", "nlp/train")
    assert (result.code, "a rollback keeps the runs" in result.err) == (1, True)


def test_publishing_by_name_takes_no_unreadable_file_for_a_removal(live):
    live.write("tenants/nlp/chat.yaml", "{")
    live.merge()
    result = live.run("publish", "dev", "nlp/chat")
    assert (result.code, "cannot be read" in result.err) == (1, True)
    assert versions(live, "dev") == {"chat": 1, "train": 1}


@pytest.mark.parametrize("way_back", ["by name", "a fix"])
def test_a_platform_that_was_rolled_back_does_not_ride_along(live, way_back):
    change_templates(live, "bad")
    publish(live)
    live.report("promote", "staging")
    live.report("rollback", "staging")
    add_run(live, "nlp", "tune")
    add_tenant(live, "vision", 6)
    publish(live)
    for _ in range(2):
        assert (
            "components/inference-service/template.jsonnet" in live.report("promote", "staging")["rolledBack"]
        )
    assert live.report("verify", "staging")["findings"] == []
    assert b'"6"' in live.files_at("env/staging")["clusters/main/tenants/vision/tenancy/tenancy.yaml"]
    assert versions(live, "staging") == {"chat": 1, "train": 1, "tune": 1}
    assert b"MARK" not in live.workloads("staging", "nlp")["chat"]

    if way_back == "a fix":
        change_templates(live, "good")
        publish(live)
    part = ["--platform"] if way_back == "by name" else []
    assert kinds(live.report("promote", "staging", *part, "--dry-run")) == [("rollback-ends", None)]
    live.report("promote", "staging", *part)
    assert b"MARK" in live.workloads("staging", "nlp")["chat"]


def test_a_plan_says_that_an_edit_ends_a_rollback(bad):
    bad.report("rollback", "dev", "nlp/chat")
    add_service(bad, "nlp", "chat", 2, "replicas: 2")
    assert kinds({"plan": bad.report("plan", "--base", "main", "--env", "dev")}) == [
        ("rollback-ends", "chat")
    ]
    assert kinds(publish(bad, "--dry-run")) == [("rollback-ends", "chat")]


def test_a_first_version_that_was_rolled_back_stays_out(fresh):
    publish(fresh)
    fresh.report("promote", "staging", "--platform")
    fresh.report("promote", "staging", "nlp/chat")
    fresh.report("rollback", "staging")
    assert fresh.report("promote", "staging")["rolledBack"] == ["nlp/chat"]
    assert versions(fresh, "staging") == {"train": 1}
    assert fresh.report("verify", "staging")["findings"] == []


def test_a_rolled_back_service_names_no_commit_of_a_rewritten_history(bad):
    bad.report("rollback", "staging", "nlp/chat")
    bad.git("reset", "--quiet", bad.git("commit-tree", "HEAD^{tree}", "-m", "Start again"))
    bad.git("push", "--quiet", "--force", "origin", "main")
    bad.report("publish", "dev", "--rewritten")
    assert kinds(bad.report("promote", "staging", "--dry-run")) == [("rollback-ends", "chat")]
    bad.report("promote", "staging")
    assert bad.report("verify", "staging")["findings"] == []


def test_publishing_by_name_takes_no_renamed_file_for_a_removal(live):
    live.git("mv", "tenants/nlp/train.yaml", "tenants/nlp/train.yaml.txt")
    assert errors(publish(live, "nlp/train", code=1)) == ["work-lost"]
    assert versions(live, "dev") == {"chat": 1, "train": 1}


def test_a_stopped_service_that_a_rollback_brought_back_goes_with_its_file(live):
    add_service(live, "nlp", "chat", more="stopped: true")
    publish(live)
    live.report("rollback", "dev")
    assert publish(live, "--resume")["rolledBack"] == ["nlp/chat"]
    live.remove("tenants/nlp/chat.yaml")
    publish(live)
    assert versions(live, "dev") == {"train": 1}


def test_a_tenants_rollback_after_a_services_goes_further_back(bad):
    add_service(bad, "nlp", "chat", 3)
    publish(bad)
    bad.report("rollback", "dev", "nlp/chat")
    bad.report("rollback", "dev", "--tenant", "nlp")
    assert versions(bad, "dev")["chat"] == 1


def test_history_shows_what_waits_after_a_release_by_name(live):
    add_service(live, "nlp", "chat", 2)
    publish(live, "nlp/chat")
    waiting = {
        env["name"]: bool(env["tenants"]["nlp"]["waiting"]) for env in live.report("history")["environments"]
    }
    assert waiting == {"dev": False, "staging": True, "prod": True}


def test_a_new_tenant_that_was_released_only_by_name_is_promoted_further(fresh):
    publish(fresh)
    fresh.report("promote", "staging", "--platform", "--push")
    fresh.report("promote", "staging", "nlp/chat", "--push")
    fresh.report("promote", "prod", "--push")
    assert fresh.accept("promote/prod/all")
    assert versions(fresh, "prod") == {"chat": 1}
    assert fresh.report("verify", "prod")["findings"] == []


def test_a_new_tenants_service_that_was_rolled_back_does_not_return_with_the_tenant(live):
    add_tenant(live, "speech", 2)
    add_service(live, "speech", "tts")
    publish(live)
    live.report("promote", "staging")
    live.report("rollback", "staging")
    assert live.report("verify", "staging")["findings"] == []
    assert live.report("promote", "staging")["rolledBack"] == ["speech/tts"]
    assert live.workloads("staging", "speech") == {}
