"""Promoting parts, proposing them, and what `history` says waits."""

from tests.release.small import add_run, add_service, add_tenant, change_templates, errors, publish


def waiting(repo, env):
    [history] = repo.report("history", env)["environments"]
    parts = {"": history["platform"], **history["tenants"]}
    return {name: part["waiting"] for name, part in parts.items() if part["waiting"]}


def test_a_tenant_and_the_platform_are_promoted_apart(live):
    change_templates(live)
    add_service(live, "nlp", "chat", 2)
    add_run(live, "vision", "detect", 2)
    commit = live.merge()
    assert (waiting(live, "dev"), waiting(live, "staging")) == (
        dict.fromkeys(("", "nlp", "vision"), commit),
        {},
    )
    live.report("publish", "dev")
    vision = live.workloads("staging", "vision")

    live.report("promote", "staging", "--tenant", "nlp")
    assert live.git("diff", "--name-only", "env/staging~", "env/staging").split() == [
        "clusters/main/tenants/nlp/workloads/chat.yaml",
        "release.yaml",
    ]
    chat = live.workloads("staging", "nlp")["chat"]
    assert (b"chat:v2" in chat, b"MARK" in chat) == (True, False)
    assert (waiting(live, "dev"), waiting(live, "staging")) == ({}, {"": commit, "vision": commit})

    live.report("promote", "staging", "--platform")
    assert b"MARK" in live.workloads("staging", "nlp")["chat"]
    assert live.workloads("staging", "vision") == vision

    live.report("promote", "staging")
    assert b"MARK" in b"".join(live.workloads("staging", "vision").values())
    assert waiting(live, "staging") == {}
    assert live.report("promote", "staging")["status"] == "unchanged"
    [history] = live.report("history", "staging", "--limit", 2)["environments"]
    assert [each["title"] for each in history["releases"]] == [
        "Promote everything from dev to staging",
        "Promote the platform from dev to staging",
    ]


def test_promotion_gates_for_its_own_environment(live):
    before = live.workloads("staging", "nlp")
    add_run(live, "nlp", "big", more="perEnv: {staging: {gpus: 64}}")
    add_run(live, "vision", "detect", 2)
    publish(live)
    outcome = live.report("promote", "staging", code=1)
    assert (outcome["refused"], errors(outcome)) == (["nlp"], ["quota-exceeded"])
    assert live.workloads("staging", "nlp") == before
    assert b"detect:v2" in b"".join(live.workloads("staging", "vision").values())
    assert live.report("promote", "staging", "--tenant", "vision")["refused"] == []


def test_a_new_tenant_comes_with_the_platform_and_its_components_after_it(live):
    add_tenant(live, "speech")
    add_run(live, "speech", "listen")
    publish(live)
    live.report("promote", "staging", "--platform")
    assert "argocd/tenants/speech.yaml" in live.files_at("env/staging")
    assert live.workloads("staging", "speech") == {}
    live.report("promote", "staging", "--tenant", "speech")
    assert live.workloads("staging", "speech").keys() == live.workloads("dev", "speech").keys() != set()


def test_a_new_environment_waits_for_the_platform_that_declares_it(live):
    live.add("environments/qa.yaml", "Environment", "qa", "clusters: [main]\npromotesFrom: dev")
    live.merge()
    result = live.run("promote", "qa")
    assert (result.code, "has no environment qa" in result.err) == (1, True)


def test_only_what_the_remote_has_run_is_promoted_there(live):
    add_run(live, "vision", "detect", 2)
    live.commit()
    live.report("publish", "dev")
    before = live.tips()["remote"]
    result = live.run("promote", "staging", "--push")
    assert (result.code, "Release dev with --push first" in result.err) == (1, True)
    live.report("promote", "staging")
    result = live.run("rollback", "staging", "--push")
    assert (result.code, "is not on the main branch of origin" in result.err) == (1, True)
    assert live.tips()["remote"] == before


def test_proposals_wait_for_a_merge_and_two_on_one_base_conflict(live):
    first = live.report("promote", "prod", "--push")
    assert (first["status"], first["branch"]) == ("proposed", "promote/prod/all")
    assert live.git("ls-tree", "origin/env/prod") == ""
    assert live.report("verify", "prod", "--ref", "promote/prod/all")["findings"] == []
    assert live.accept("promote/prod/all")

    add_service(live, "nlp", "chat", 2)
    add_run(live, "vision", "detect", 2)
    publish(live)
    live.report("promote", "staging", "--push")
    base = live.tips()["remote"]["env/prod"]
    proposals = [
        live.report("promote", "prod", "--push", "--tenant", each)["branch"] for each in ("nlp", "vision")
    ]
    assert proposals == ["promote/prod/tenant-nlp", "promote/prod/tenant-vision"]
    assert live.tips()["remote"]["env/prod"] == base
    assert live.report("history", "prod")["environments"][0]["proposals"] == proposals

    assert live.accept(proposals[0])
    assert not live.accept(proposals[1])
    assert errors(live.report("verify", "prod", "--ref", proposals[1], code=1)) == ["stale-release"]
    [history] = live.report("history", "prod")["environments"]
    assert (history["proposals"], history["releases"][0]["title"]) == ([], "Promote nlp from staging to prod")

    live.report("promote", "prod", "--push", "--tenant", "vision")
    assert live.accept(proposals[1])
    assert live.report("verify", "prod")["findings"] == []
    assert live.report("rollback", "prod", "--push")["branch"] == "promote/prod/rollback"


def test_a_dry_run_in_markdown_describes_the_proposal(live):
    before = live.tips()
    result = live.run("promote", "prod", "--dry-run", "--format", "markdown")
    assert (result.code, live.tips()) == (0, before)
    assert "Promote everything from staging to prod." in result.out
    assert "on 2 h100 GPUs starts" in result.out
