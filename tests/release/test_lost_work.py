"""No release takes work off a branch without a cause, and a refusal holds back as little as it can."""

import shutil

import pytest

from tests.release.small import HARDWARE, PLATFORM, add_run, add_tenant, add_volume, errors, publish

NLP, TRAIN, CHAT = (f"tenants/nlp/{name}.yaml" for name in ("tenant", "train", "chat"))
OLD_SERVER = "https://main.example.com"


def move(repo, old, new):
    (repo.root / new).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(repo.root / old, repo.root / new)


def only_a_readme(repo):
    repo.remove("tenants/nlp")
    repo.write("tenants/nlp/README.md", "Ours.\n")


def half_deleted(repo):
    for path in (NLP, TRAIN, CHAT):
        repo.remove(path)


def renamed_with_a_typo(repo):
    move(repo, "tenants/nlp", "tenants/speech")
    repo.edit("tenants/speech/tenant.yaml", "name: nlp", "name: speech")
    repo.set("tenants/speech/tenant.yaml", "speech", quota={"dev": {"h1000": 8}})


def renders_no_services(repo):
    repo.write("components/inference-service/template.jsonnet", "function(params, ctx) {}\n")


def renamed_cluster(repo):
    repo.edit(PLATFORM, "name: main", "name: east")
    for env in ("dev", "staging", "prod"):
        repo.set(f"environments/{env}.yaml", env, clusters=["east"])


MISTAKES = {
    "tenant.yml": lambda repo: move(repo, NLP, "tenants/nlp/tenant.yml"),
    "no tenant.yaml": lambda repo: repo.remove(NLP),
    "empty tenant.yaml": lambda repo: repo.write(NLP, ""),
    "broken tenant.yaml": lambda repo: repo.write(NLP, "{"),
    "half deleted": half_deleted,
    "only a readme": only_a_readme,
    "folder renamed": lambda repo: move(repo, "tenants/nlp", "tenants/speech"),
    "renamed with a typo": renamed_with_a_typo,
    "folder moved into another": lambda repo: move(repo, "tenants/nlp", "platform/nlp"),
    "run renamed to .bak": lambda repo: move(repo, TRAIN, f"{TRAIN}.bak"),
    "service renamed to .txt": lambda repo: move(repo, CHAT, f"{CHAT}.txt"),
    "run moved out of its folder": lambda repo: move(repo, TRAIN, "tenants/train.yaml"),
    "run moved to a misspelt tenant": lambda repo: move(repo, TRAIN, "tenants/npl/train.yaml"),
    "other namespace": lambda repo: repo.set(NLP, "nlp", namespaces={"dev": "elsewhere"}),
    "no quota": lambda repo: repo.set(NLP, "nlp", quota={"prod": {"h100": 8}}),
    "cluster renamed": renamed_cluster,
    "template renders nothing": renders_no_services,
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_takes_nothing_off_a_branch_and_other_tenants_go_ahead(live, mistake):
    before = {env: live.workloads(env, "nlp") for env in ("dev", "staging")}
    MISTAKES[mistake](live)
    assert live.check("--env", "dev").code == 1
    add_run(live, "vision", "detect", 2)
    assert publish(live, code=1)["status"] == "published"
    live.run("promote", "staging")
    for env in ("dev", "staging"):
        assert live.workloads(env, "nlp") == before[env]
        assert b"detect:v2" in b"".join(live.workloads(env, "vision").values())
    assert live.report("verify", "dev")["findings"] == []


def test_a_capital_letter_in_tenants_removes_nobody(live):
    before = live.tips()["remote"]["env/dev"]
    move(live, "tenants", "Tenants")
    assert set(errors(publish(live, code=1))) == {"work-lost"}
    assert live.tips()["remote"]["env/dev"] == before


def test_a_tenant_goes_with_the_last_file_of_its_folder(live):
    live.remove(NLP)
    publish(live, code=1)
    live.remove("tenants/nlp")
    [plan] = live.report("plan", "--base", "main", "--env", "dev")["environments"]
    ends = {item["component"]: item["kind"] for item in plan["consequences"] if item["component"]}
    assert ends == {"train": "run-stops", "chat": "service-removed", "data": "volume-left-behind"}
    publish(live)
    assert list(live.release("dev")["tenants"]) == ["vision"]


def test_a_file_that_was_kept_is_released_once_it_is_fixed(live):
    live.write(NLP, "{")
    add_tenant(live, "vision", 6)
    assert publish(live, code=1)["refusedFiles"] == [NLP]
    assert (live.release("dev")["format"], list(live.release("dev")["keptFiles"])) == (2, [NLP])
    add_tenant(live, "nlp", 7)
    publish(live)
    assert (live.release("dev")["format"], "keptFiles" in live.release("dev")) == (1, False)


def test_a_copy_beside_a_stopped_component_is_only_a_copy(live):
    live.write(f"{TRAIN}.bak", live.read(TRAIN))
    live.edit(TRAIN, "gpus: 2", "gpus: 2\n  stopped: true")
    publish(live)
    assert live.workloads("dev", "nlp").keys() == {"chat", "data"}


def test_the_revert_of_a_removal_brings_the_tenant_back_as_the_plan_says(live):
    before = live.workloads("dev", "nlp")
    live.remove("tenants/nlp")
    publish(live)
    live.git("revert", "--no-edit", "HEAD")
    [plan] = live.report("plan", "--base", "HEAD~", "--env", "dev")["environments"]
    assert {"tenant-added", "run-starts"} <= {item["kind"] for item in plan["consequences"]}
    live.merge()
    assert live.clone(live.root.with_name("shallow"), "--depth", "1").check().code == 0
    publish(live)
    assert live.workloads("dev", "nlp") == before
    live.report("promote", "staging")


def test_the_volumes_of_a_removed_tenant_keep_their_size_for_whoever_adopts_them(live):
    live.remove("tenants/nlp")
    publish(live)
    add_tenant(live, "speech", namespaces={"dev": "nlp-dev"})
    add_volume(live, "speech", "data", "5Gi")
    assert errors(publish(live, code=1)) == ["immutable-field"]


CHANGES = {
    "renamed cluster": renamed_cluster,
    "new server": lambda repo: repo.set(PLATFORM, "main", server="https://new.example.com"),
    "other node labels": lambda repo: repo.set(HARDWARE, "h100", nodeLabels={"example.com/pool": "new"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_in_use_covers_the_work_of_a_refused_tenant(live, change):
    before = live.workloads("dev", "nlp")
    live.remove("tenants/vision")
    live.edit(TRAIN, "gpus: 2", "gpus: 7")
    add_tenant(live, "nlp", 4)
    assert publish(live, code=1)["refused"] == ["nlp"]
    CHANGES[change](live)
    findings = live.check("--base", "main", "--env", "dev").findings
    messages = " ".join(finding["message"] for finding in findings if finding["severity"] == "error")
    assert "the published run nlp/train" in messages
    assert "the published service nlp/chat" in messages
    assert publish(live, code=1)["status"] == "refused"
    assert live.workloads("dev", "nlp") == before


def test_services_and_volumes_follow_a_new_address_only_if_the_cluster_says_so(live):
    for path in (TRAIN, "tenants/vision"):
        live.remove(path)
    live.set(PLATFORM, "main", server="https://new.example.com")
    findings = live.check("--env", "dev").findings
    assert [finding["rule"] for finding in findings] == ["in-use"] * 2
    assert findings[0]["help"].startswith(f"add movedFrom: {OLD_SERVER}")
    live.set(PLATFORM, "main", movedFrom=OLD_SERVER)
    [plan] = publish(live, "--dry-run")["plan"]["environments"]
    moves = [(item["kind"], item["component"]) for item in plan["consequences"] if "-moves" in item["kind"]]
    assert moves == [("service-moves", "chat"), ("volume-moves", "data")]
    publish(live)
    assert live.workloads("dev", "nlp").keys() == {"chat", "data"}


def test_no_run_follows_a_new_address(live):
    live.set(PLATFORM, "main", server="https://new.example.com", movedFrom=OLD_SERVER)
    assert errors(publish(live, code=1)) == ["in-use"] * 2


def test_a_priority_that_goes_while_a_tenant_starts_to_use_it_holds_back_no_other_tenant(live):
    live.edit(TRAIN, "gpus: 2", "gpus: 2\n  priority: low")
    publish(live)
    live.set(PLATFORM, "lab", priorities={"standard": 500, "high": 1000, "serving": 10000})
    add_tenant(live, "speech", 2)
    add_run(live, "speech", "listen")
    outcome = publish(live, code=1)
    assert (outcome["status"], outcome["refusedFiles"], errors(outcome)) == (
        "published",
        [PLATFORM],
        ["in-use"],
    )
    assert live.workloads("dev", "speech")
    assert b"low.dev" in live.files_at("env/dev")["clusters/main/shared/queues.yaml"]

    live.remove(TRAIN)
    publish(live)
    assert b"low.dev" not in live.files_at("env/dev")["clusters/main/shared/queues.yaml"]


def test_a_tenant_that_the_previous_environment_left_out_is_not_removed_by_a_promotion(live):
    add_tenant(live, "audio", 2)
    add_run(live, "audio", "long", env="staging")
    publish(live)
    live.report("promote", "staging")
    live.report("rollback", "dev")
    move(live, "tenants/audio/tenant.yaml", "tenants/audio/tenant.yml")
    publish(live, "--resume", code=1)
    assert live.report("promote", "staging", code=1)["refused"] == ["audio"]
    assert live.workloads("staging", "audio")


def test_a_file_that_the_previous_environment_kept_does_not_go_back_here(live):
    for groups in (["nlp", "interns"], ["nlp"]):
        live.set(NLP, "nlp", groups=groups)
        publish(live)
        live.report("promote", "staging")
    live.report("rollback", "dev")
    live.set(NLP, "nlp", costCentre="typo")
    add_run(live, "vision", "more")
    publish(live, "--resume", code=1)
    assert live.report("promote", "staging")["refusedFiles"] == [NLP]
    assert b"interns" not in live.files_at("env/staging")["clusters/main/tenants/nlp/tenancy/tenancy.yaml"]
