"""A rollback takes services and the platform back, and leaves runs and volumes alone."""

from tests.release.small import add_run, add_service, add_tenant, add_volume, change_templates, publish, runs


def chat(repo, env="dev"):
    return repo.workloads(env, "nlp")["chat"]


def test_runs_and_volumes_stay_and_publishing_is_held_until_resumed(live):
    first = chat(live)
    add_service(live, "nlp", "chat", 2)
    add_run(live, "nlp", "train", 2)
    add_volume(live, "nlp", "data", "20Gi")
    add_volume(live, "nlp", "more")
    live.remove("tenants/vision/detect.yaml")
    change_templates(live)
    publish(live)
    second = live.workloads("dev", "nlp")

    live.report("rollback", "dev", "--push")
    assert live.workloads("dev", "nlp") == second | {"chat": first}
    assert live.workloads("dev", "vision") == {}
    assert live.report("verify", "dev")["findings"] == []
    assert "paused by a rollback" in live.run("history", "dev").out

    before = live.tips()
    result = live.run("publish", "dev", "--push")
    assert (result.code, "--resume" in result.err, live.tips()) == (1, True, before)
    refusal = live.report("publish", "dev", code=1)
    assert (refusal["status"], "paused by a rollback" in refusal["error"]) == ("refused", True)
    assert live.report("publish", "dev", "--resume")["rolledBack"] == ["nlp/chat"]
    assert b"chat:v1" in chat(live)
    live.report("publish", "dev", "nlp/chat")
    assert live.workloads("dev", "nlp") == second
    assert not {"held", "newest"} & {*live.release("dev"), *live.release("dev")["tenants"]["nlp"]}


def test_a_tenants_rollback_holds_only_that_tenant(live):
    first = chat(live)
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.report("rollback", "dev", "--tenant", "nlp")
    add_service(live, "nlp", "chat", 3)
    add_run(live, "vision", "detect", 2)
    assert publish(live)["held"] == ["nlp"]
    assert chat(live) == first
    assert b"detect:v2" in b"".join(runs(live, "dev", "vision").values())
    live.report("publish", "dev", "--resume")
    assert b"chat:v3" in chat(live)


def test_a_second_rollback_goes_further_back(live):
    versions = [chat(live)]
    for version in (2, 3):
        add_service(live, "nlp", "chat", version)
        add_run(live, "nlp", "train", version)
        publish(live)
        versions.append(chat(live))
    running = runs(live, "dev", "nlp")
    for expected in (versions[1], versions[0]):
        live.report("rollback", "dev")
        assert (chat(live), runs(live, "dev", "nlp")) == (expected, running)
    result = live.run("rollback", "dev")
    assert (result.code, "no earlier release" in result.err) == (1, True)


def test_rolled_back_sources_start_and_stop_no_run_in_the_next_environment(live):
    running = runs(live, "staging", "nlp")
    for version in (2, 3):
        add_service(live, "nlp", "chat", version)
        add_run(live, "nlp", "train", version)
        publish(live)
    live.report("rollback", "dev", "--tenant", "nlp")
    live.report("promote", "staging")
    assert b"chat:v2" in chat(live, "staging")
    assert runs(live, "staging", "nlp") == running

    change_templates(live)
    publish(live)
    live.report("promote", "staging", "--platform")
    assert runs(live, "staging", "nlp") == running
    live.report("publish", "dev", "--resume")
    live.report("promote", "staging")
    assert runs(live, "staging", "nlp").keys() == runs(live, "dev", "nlp").keys() != running.keys()


def test_promotion_does_not_carry_a_rollback_backwards(live):
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.report("promote", "staging")
    live.report("rollback", "dev")
    outcome = live.report("promote", "staging", code=1)
    assert (outcome["status"], outcome["older"]) == ("unchanged", ["nlp"])
    assert b"chat:v2" in chat(live, "staging")


def test_a_rollback_does_not_take_away_a_tenant_that_has_a_run(live):
    add_tenant(live, "speech")
    add_run(live, "speech", "listen")
    publish(live)
    before = live.tips()
    result = live.run("rollback", "dev")
    assert (result.code, "speech has listen" in result.err, live.tips()) == (1, True, before)


def test_a_tenant_that_a_rollback_took_out_returns_under_its_own_name(live):
    add_tenant(live, "speech")
    publish(live)
    live.report("rollback", "dev")
    assert list(live.release("dev")["withdrawn"]) == ["speech"]
    live.report("publish", "dev", "--resume")
    assert "argocd/tenants/speech.yaml" in live.files_at("env/dev")


def test_a_removed_tenant_comes_back_without_its_runs(live):
    before = live.workloads("dev", "nlp")
    live.remove("tenants/nlp")
    publish(live)
    live.report("rollback", "dev")
    assert live.workloads("dev", "nlp") == {name: before[name] for name in ("chat", "data")}
    assert live.report("verify", "dev")["findings"] == []


def test_a_tenant_whose_run_has_outlived_its_type_can_be_rolled_back(live):
    first = live.workloads("dev", "nlp")
    live.remove("components/training-job")
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.report("rollback", "dev", "--tenant", "nlp")
    assert live.workloads("dev", "nlp") == first


def test_a_broken_main_branch_does_not_keep_an_environment_from_going_back(live):
    first = chat(live)
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.write("environments/dev.yaml", "{")
    live.merge()
    live.report("rollback", "dev", "--push")
    assert chat(live) == first


def test_sources_that_are_changed_back_during_a_hold_take_effect_when_it_ends(live):
    first = runs(live, "dev", "vision")
    add_run(live, "vision", "detect", 2)
    publish(live)
    live.report("rollback", "dev", "--tenant", "vision")
    add_run(live, "vision", "detect", 1)
    live.merge()
    add_service(live, "nlp", "chat", 2)
    publish(live)
    live.report("publish", "dev", "--resume")
    assert runs(live, "dev", "vision") == first
