"""A tenant that is renamed and keeps its namespace keeps its work, through every kind of release."""

import pytest
import yaml

from tests.release.small import ENVS, add_run, add_service, add_tenant, errors, publish
from tests.support.renames import rename

NEW = "tenants/language/tenant.yaml"


def consequences(plan, env):
    [own] = (item for item in plan["environments"] if item["name"] == env)
    return [(item["kind"], item["tenant"], item["component"], item["risky"]) for item in own["consequences"]]


def verified(repo, env):
    return repo.report("verify", env)["findings"] == []


def test_it_keeps_its_files_and_its_applications(live):
    before, applications = live.workloads("dev", "nlp"), live.files_at("env/dev")["argocd/tenants/nlp.yaml"]
    rename(live, "nlp", "language", ENVS)
    assert live.check().code == 0
    publish(live)
    files = live.files_at("env/dev")
    assert live.workloads("dev", "language") == before
    assert not [path for path in files if "nlp" in path]
    assert files["argocd/tenants/language.yaml"] == applications.replace(b"/nlp/", b"/language/")
    assert "removed" not in live.release("dev") and verified(live, "dev")
    assert publish(live)["status"] == "unchanged"


def test_the_plan_says_so_and_that_nothing_else_happens(live):
    rename(live, "nlp", "language", ENVS)
    plan = live.report("plan", "--base", "main")
    live.merge()
    dry_run = live.report("publish", "dev", "--dry-run")["plan"]
    assert (
        consequences(plan, "dev")
        == consequences(dry_run, "dev")
        == [("tenant-renamed", "language", None, False)]
    )
    assert "it is renamed from nlp" in live.run("publish", "dev", "--dry-run").out


def test_the_plan_shows_what_else_the_same_change_does(live):
    add_run(live, "nlp", "train", 2)
    live.set("tenants/nlp/tenant.yaml", "nlp", groups=["nlp-members", "guests"])
    rename(live, "nlp", "language", ENVS)
    found = consequences(live.report("plan", "--base", "main"), "dev")
    assert {("run-replaced", "language", "train", True), ("access", "language", None, True)} <= set(found)


def test_other_queue_names_are_refused_with_the_line_that_passes(live):
    rename(live, "nlp", "language", ENVS, queues=False)
    [finding] = (item for item in live.check().findings if item["severity"] == "error")
    assert (finding["rule"], finding["file"]) == ("in-use", NEW)
    assert finding["message"].endswith("cannot move: chat, train")
    line = finding["help"].removeprefix("keep the names with ").partition(";")[0]
    assert yaml.safe_load(line)["queues"]["staging"] == {"cluster": "nlp-staging", "local": "nlp-queue"}
    live.write(NEW, f"{live.read(NEW)}  {line}\n")
    assert live.check().code == 0


def test_a_service_alone_holds_the_names_of_the_queues(live):
    live.remove("tenants/nlp/train.yaml")
    publish(live)
    live.set("tenants/nlp/tenant.yaml", "nlp", queues={"dev": {"cluster": "other", "local": "other"}})
    assert errors(live.report("check", "--env", "dev", code=1)) == ["in-use"]


def test_without_work_both_queues_may_get_other_names_but_not_the_cluster_queue_alone(live):
    live.remove("tenants/vision/detect.yaml")
    publish(live)
    live.set("tenants/vision/tenant.yaml", "vision", queues={"dev": {"cluster": "other"}})
    assert errors(live.report("check", "--env", "dev", code=1)) == ["immutable-field"]
    live.set("tenants/vision/tenant.yaml", "vision", queues={})
    rename(live, "vision", "sight", ["dev"], queues=False)
    assert publish(live)["status"] == "published"


@pytest.mark.parametrize(
    "taken",
    [{"namespaces": {"dev": "nlp-dev"}}, {"queues": {"dev": {"cluster": "nlp-dev", "local": "nlp-queue"}}}],
)
def test_only_a_rename_takes_over_the_namespace_or_queue_of_published_work(live, taken):
    live.remove("tenants/vision/detect.yaml")
    publish(live)
    live.remove("tenants/nlp")
    name = "vision" if "namespaces" in taken else "language"
    add_tenant(live, name, **taken)
    [finding] = live.report("check", "--env", "dev", code=1)["findings"]
    assert (finding["rule"], finding["file"]) == ("in-use", f"tenants/{name}/tenant.yaml")


def test_a_service_takes_the_new_name_when_its_pods_next_change(live):
    rename(live, "nlp", "language", ENVS)
    add_service(live, "language", "chat", more="replicas: 2")
    publish(live)
    assert (
        b"cost/project: language"
        not in live.workloads("dev", "language")["chat"].partition(b"template:")[2][:400]
    )
    add_service(live, "language", "chat", 2, more="replicas: 2")
    publish(live)
    assert (
        b"cost/project: nlp" not in live.workloads("dev", "language")["chat"].partition(b"template:")[2][:400]
    )


def test_components_that_are_refused_in_the_same_release_stay_as_published(live):
    before = live.workloads("dev", "nlp")
    add_run(live, "nlp", "huge", more="gpus: 64")
    rename(live, "nlp", "language", ENVS)
    assert publish(live, code=1)["refused"] == ["language"]
    assert live.workloads("dev", "language") == before and verified(live, "dev")
    live.set("platform/hardware.yaml", "h100", pricePerHour=3)
    publish(live, code=1)
    assert live.workloads("dev", "language") == before


def test_the_platform_alone_brings_the_name_and_none_of_the_newer_components(live):
    before = live.workloads("staging", "nlp")
    add_service(live, "nlp", "chat", 2)
    rename(live, "nlp", "language", ENVS)
    publish(live)
    assert live.report("promote", "staging", "--platform", "--push")["refused"] == []
    assert live.workloads("staging", "language") == before and verified(live, "staging")

    proposal = live.report("promote", "prod", "--push")
    assert live.accept(proposal["branch"])
    assert live.workloads("prod", "language").keys() == before.keys() and verified(live, "prod")

    live.report("promote", "staging", "--tenant", "language", "--push")
    after = live.workloads("staging", "language")
    assert [name for name in before if before[name] != after[name]] == ["chat"]


def test_a_rollback_gives_the_old_name_back(live):
    files = live.files_at("env/dev")
    rename(live, "nlp", "language", ENVS)
    publish(live)
    renamed = live.files_at("env/dev")
    for command, expected in ((("rollback", "dev"), files), (("publish", "dev", "--resume"), renamed)):
        live.report(*command, "--push")
        assert live.files_at("env/dev") | {"release.yaml": b""} == expected | {"release.yaml": b""}
        assert verified(live, "dev") and not {"removed", "withdrawn"} & live.release("dev").keys()


def test_a_rollback_of_the_tenant_reaches_its_components_from_before_the_rename(live):
    before = live.workloads("dev", "nlp")
    add_service(live, "nlp", "chat", 2)
    rename(live, "nlp", "language", ENVS)
    publish(live)
    live.report("rollback", "dev", "--tenant", "language", "--push")
    after = live.workloads("dev", "language")
    assert after.keys() == before.keys() and b"chat:v1" in after["chat"] and verified(live, "dev")


def test_a_paused_tenant_stays_paused_under_its_new_name(live):
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.report("rollback", "dev", "--tenant", "nlp", "--push")
    before = live.workloads("dev", "nlp")
    rename(live, "nlp", "language", ENVS)
    assert publish(live)["held"] == ["language"]
    assert live.workloads("dev", "language") == before


def test_it_never_gets_the_components_of_an_earlier_tenant_of_its_new_name(live):
    before = live.workloads("staging", "nlp")
    live.remove("tenants/vision")
    publish(live)
    live.report("promote", "staging", "--platform", "--push")
    rename(live, "nlp", "vision", ENVS)
    publish(live)
    live.report("promote", "staging", "--platform", "--push")
    assert live.workloads("staging", "vision") == before


def test_components_from_before_the_rename_may_name_the_old_project(live):
    path = live.edit("tenants/nlp/chat.yaml", "{name: chat}", "{name: chat, project: nlp}")
    publish(live)
    live.report("promote", "staging", "--push")
    rename(live, "nlp", "language", ENVS)
    assert errors(live.report("check", code=1)) == ["wrong-place"]
    live.edit(path.replace("nlp", "language"), "project: nlp", "project: language")
    publish(live)
    assert live.report("promote", "staging", "--platform", "--push")["refused"] == []


def test_a_service_that_was_rolled_back_stays_so_and_can_be_rolled_back_across_the_rename(live):
    for version in (2, 3):
        add_service(live, "nlp", "chat", version)
        publish(live)
    live.report("rollback", "dev", "nlp/chat", "--push")
    rename(live, "nlp", "language", ENVS)
    publish(live)
    assert b"chat:v2" in live.workloads("dev", "language")["chat"] and verified(live, "dev")
    live.report("rollback", "dev", "language/chat", "--push")
    assert b"chat:v1" in live.workloads("dev", "language")["chat"] and verified(live, "dev")


def test_no_file_that_was_added_by_hand_keeps_the_old_folder(live):
    path = "clusters/main/tenants/nlp/workloads/notes.txt"
    live.edit_branch("env/dev", {path: "by hand"})
    rename(live, "nlp", "language", ENVS)
    publish(live)
    assert [name for name in live.files_at("env/dev") if "notes" in name] == [path.replace("nlp", "language")]


def test_a_refused_rename_holds_back_no_other_tenant_and_goes_out_once_it_is_fixed(live):
    before = live.workloads("dev", "nlp")
    rename(live, "nlp", "language", ENVS, queues=False)
    add_run(live, "vision", "segment")
    publish(live, code=1)
    assert live.workloads("dev", "nlp") == before and len(live.workloads("dev", "vision")) == 2
    live.set(NEW, "language", queues={env: {"cluster": f"nlp-{env}", "local": "nlp-queue"} for env in ENVS})
    publish(live)
    assert live.workloads("dev", "language") == before and verified(live, "dev")


def test_a_new_tenant_of_the_old_name_gets_nothing_of_it(live):
    rename(live, "nlp", "language", ENVS)
    publish(live)
    before = live.workloads("dev", "language")
    add_tenant(live, "nlp")
    assert "name-collision" in errors(publish(live, code=1))
    assert live.workloads("dev", "language") == before and "nlp" not in live.release("dev")["tenants"]

    own = {env: {"cluster": f"second-{env}"} for env in ENVS}
    add_tenant(live, "nlp", namespaces={env: f"second-{env}" for env in ENVS}, queues=own)
    publish(live)
    assert (live.workloads("dev", "language"), live.workloads("dev", "nlp")) == (before, {})
    assert b"name: dev.main.second.workloads" in live.files_at("env/dev")["argocd/tenants/nlp.yaml"]
    assert errors(live.report("promote", "staging", "--push", code=1))
    assert len(live.workloads("staging", "nlp")) == len(before)
