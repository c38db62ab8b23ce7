"""What a plan says that a change does."""

import re

import pytest

from tests.release.small import (
    HARDWARE,
    PLATFORM,
    add_run,
    add_service,
    add_tenant,
    add_volume,
    change_templates,
    publish,
    runs,
)

NLP, TRAIN = "tenants/nlp/tenant.yaml", "train-1c4cb387"
DEV = ("plan", "--base", "main", "--env", "dev")
TO_SURGE = "To borrow or preempt instead, set rollout: surge"


def consequences(repo, env="dev"):
    [plan] = repo.report("plan", "--base", "main", "--env", env)["environments"]
    return plan["consequences"]


def lines(found):
    """As the text format has them, with all hashes but that of train left out."""
    text = (f"{'!' if each['risky'] else '-'} {subject(each)}: {each['summary']}" for each in found)
    return [re.sub(r"-(?!1c4cb387)[0-9a-f]{8}\b", "-HASH", line) for line in text]


def subject(consequence):
    return "/".join(filter(None, (consequence["tenant"], consequence["component"]))) or "platform"


def test_every_kind_of_consequence_in_all_three_formats(live):
    add_volume(live, "vision", "old", "50Gi")
    add_service(live, "vision", "api", gpus=4)
    add_run(live, "nlp", "eval", more="gpus: 4")
    add_run(live, "nlp", "sweep")
    publish(live)

    add_tenant(live, "nlp", 6, egress=["object-store"], groups=["nlp-members", "interns"])
    live.remove("tenants/nlp/sweep.yaml")
    add_run(live, "nlp", "eval", 2, "gpus: 4")
    add_run(live, "vision", "segment", more="gpus: 2")
    live.remove("tenants/vision/old.yaml")
    add_service(live, "vision", "api", 2, gpus=4)
    change_templates(live)
    plan = live.report(*DEV)
    [dev] = plan["environments"]
    expected = [
        "! nlp: the group interns gains access",
        "! nlp: its pods can reach object-store: 192.0.2.0/24 except 192.0.2.128/25 on port 443",
        "- nlp: its guarantee goes from 8 to 6 h100 GPUs (-2, -5.00 an hour)",
        "- nlp: what its components ask for goes from 8 to 7 h100 GPUs (-1, -2.50 an hour)",
        "! nlp/chat: the service rolls with downtime, although its author changed nothing: one more replica needs "
        f"1 h100 GPU, for which the guarantee of 6 has no room beside eval, train. {TO_SURGE}",
        "! nlp/eval: the run eval-HASH stops and is replaced by eval-HASH on 4 h100 GPUs",
        "! nlp/sweep: the run sweep-HASH on 1 h100 GPU stops, if it has not finished",
        "! nlp/eval: the run eval-HASH may borrow, and be preempted when the owner wants that back: the tenant's work "
        "asks for 7 h100 GPUs in all, and its guarantee is 6. To prevent it, keep the runs that have not finished "
        f"within the guarantee, or have borrow: 0 set for h100 in {NLP} so that they wait their turn",
        f"! nlp/train: the run {TRAIN} may be preempted: "
        "the smaller h100 guarantee no longer covers all of the tenant's work",
        "- vision: what its components ask for goes from 5 to 7 h100 GPUs (+2, +5.00 an hour)",
        "! vision/api: the service rolls with downtime: one more replica needs 4 h100 GPUs, "
        f"for which the guarantee of 8 has no room beside detect, segment. {TO_SURGE}",
        "! vision/old: the volume of 50Gi is left behind in vision-dev with its data, "
        "and counts against the tenant's storage until it is deleted by hand",
        "- vision/segment: the run segment-HASH on 2 h100 GPUs starts",
    ]
    assert lines(dev["consequences"]) == expected
    by_kind = {(each["kind"], each["tenant"]): each for each in dev["consequences"]}
    assert {"gpusBefore": 8, "gpusAfter": 6, "costPerHour": -5.0}.items() <= by_kind["quota", "nlp"].items()
    assert {"downtime": True, "authorChanged": False}.items() <= by_kind["service-rolls", "nlp"].items()
    assert plan["reviews"] == [
        {"for": "the platform", "owners": ["@acme/platform"]},
        {"for": "tenants/nlp/", "owners": ["@acme/owners"]},
        {"for": "tenants/vision/", "owners": ["@acme/owners"]},
    ]

    text, markdown = live.run(*DEV).out, live.run(*DEV, "--format", "markdown").out
    for each in dev["consequences"]:
        assert f"  {'!' if each['risky'] else '-'} {subject(each)}: {each['summary']}\n" in text
        assert f"- {':warning: ' * each['risky']}**{subject(each)}**: {each['summary']}\n" in markdown
    assert "  @acme/platform for the platform\n" in text
    assert "- Review by `@acme/platform` for the platform\n" in markdown
    [api] = (each for each in dev["files"] if each["path"].endswith("/api.yaml"))
    for output in (api["diff"], text, markdown):
        assert re.search(r"^-.* ghcr.io/acme/api:v1\n\+.* ghcr.io/acme/api:v2$", output, re.MULTILINE)
    assert text.index("segment: the run") < text.index("\ndiff dev ")


def rename_run(repo):
    repo.edit("tenants/nlp/train.yaml", "name: train", "name: learn")


def rename_file(repo):
    repo.git("mv", "tenants/nlp/train.yaml", "tenants/nlp/other.yaml")


CASES = {
    "renamed file": (rename_file, []),
    "renamed component": (
        rename_run,
        [
            "! nlp/learn: train is renamed, so it runs again from the start as learn-1c4cb387 on 2 h100 GPUs",
            f"! nlp/train: the run {TRAIN} on 2 h100 GPUs stops, if it has not finished",
        ],
    ),
    "room to roll": (
        lambda repo: add_service(repo, "nlp", "chat", 2),
        ["- nlp/chat: the service rolls without downtime"],
    ),
    "less quota that still holds all": (
        lambda repo: add_tenant(repo, "vision", 1),
        ["- vision: its guarantee goes from 8 to 1 h100 GPUs (-7, -17.50 an hour)"],
    ),
    "higher priority": (
        lambda repo: add_run(repo, "vision", "urgent", more="gpus: 8\npriority: high"),
        [
            "- vision: what its components ask for goes from 1 to 9 h100 GPUs (+8, +20.00 an hour)",
            "- vision/urgent: the run urgent-HASH on 8 h100 GPUs starts",
            "! vision/detect: the run detect-HASH may be preempted: "
            "urgent has a higher priority, and the h100 guarantee does not cover both",
        ],
    ),
    "larger volume": (
        lambda repo: add_volume(repo, "nlp", "data", "20Gi"),
        ["- nlp/data: the volume of 10Gi becomes a volume of 20Gi"],
    ),
    "price": (
        lambda repo: repo.set(HARDWARE, "h100", pricePerHour=3),
        [
            f"- {name}: its guarantee goes from 8 to 8 h100 GPUs (+0, +4.00 an hour)"
            for name in ("nlp", "vision")
        ],
    ),
    "grants and state": (
        lambda repo: add_tenant(
            repo,
            "vision",
            traits=["burst"],
            types=["manifest"],
            priorities=[],
            podSecurity="baseline",
            state="held",
            costCenter="cc-2",
        ),
        [
            "! vision: it is granted the trait burst",
            "! vision: it is granted the type manifest",
            "- vision: it loses the priority high",
            "! vision: its Pod Security level goes from restricted to baseline",
            "! vision: it is held: no new run or replica is admitted",
            "- vision: its cost center goes from cc-1 to cc-2; published runs keep theirs",
            "! vision/detect: the run detect-HASH may not start again if it is interrupted: the tenant is held",
        ],
    ),
    "new tenant": (
        lambda repo: add_tenant(repo, "speech", 4, priorities=[]),
        [
            "- speech: it gets the namespace speech-dev",
            "! speech: the group speech-members gains access",
            "- speech: its storage goes from 0 to 1Ti",
            "- speech: its guarantee goes from 0 to 4 h100 GPUs (+4, +10.00 an hour)",
        ],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_consequences(live, case):
    change, expected = CASES[case]
    change(live)
    assert [line for line in lines(consequences(live)) if " platform: " not in line] == expected


def test_new_values_of_priorities_name_the_runs_that_are_overtaken(live):
    add_run(live, "vision", "filler", more="gpus: 8\npriority: low")
    live.merge()
    live.edit(PLATFORM, "low: 100", "low: 200")
    assert [each for each in consequences(live) if each["risky"]] == []
    live.edit(PLATFORM, "low: 200", "low: 501")
    live.set("tenants/vision/tenant.yaml", "vision", priorities=["high", "low"])
    assert lines(each for each in consequences(live) if each["kind"] == "run-exposed") == [
        "! vision/detect: the run detect-HASH may be preempted: "
        "filler has a higher priority, and the h100 guarantee does not cover both"
    ]


def test_a_new_address_of_a_cluster_warns_of_its_data(fresh):
    fresh.set(PLATFORM, "main", server="https://new.example.com")
    risk, *moves = lines(each for each in consequences(fresh) if each["risky"])
    assert [move.partition(" moves to ")[0] for move in moves] == [
        "! nlp/chat: the service",
        "! nlp/data: the volume",
    ]
    assert risk.startswith("! platform: the cluster main moves from https://")
    assert "to https://new.example.com; if that is another cluster, its volumes start empty" in risk


def test_a_wider_egress_target_is_told_to_each_tenant_that_has_it(live):
    add_tenant(live, "nlp", egress=["object-store"])
    live.merge()
    live.set(PLATFORM, "lab", egress={"object-store": {"cidrs": ["198.51.100.0/24"]}})
    assert lines(consequences(live)) == [
        "! nlp: its pods can reach object-store: 198.51.100.0/24 on every port, "
        "which was 192.0.2.0/24 except 192.0.2.128/25 on port 443",
        f"! nlp/train: the run {TRAIN} may fail, as it loses a part of its egress to object-store",
        "- nlp: its namespace, queue or Argo CD objects change, although its tenant.yaml did not",
    ]


def test_a_change_to_dns_is_told_once_and_an_open_network_to_its_tenant(live):
    live.set(PLATFORM, "main", dns={"cidrs": ["192.0.2.10/32"]})
    add_tenant(live, "nlp", openNetwork={"dev": ["egress"]})
    assert lines(each for each in consequences(live) if each["risky"]) == [
        "! platform: all pods in main can reach DNS: namespace kube-system, 192.0.2.10/32 on port 53, "
        "which was namespace kube-system on port 53",
        "! nlp: the egress of its namespace becomes open to everything",
    ]


def test_schedules_canaries_and_a_change_of_kind_are_not_taken_for_rolls(live):
    scheduled = "type: scheduled-job\ngpus: 1\nschedule: '@daily'"
    model = "type: llm-service\nmodel: a/b\ngpus: 2"
    for name in ("edited", "removed"):
        add_run(live, "vision", name, more=scheduled)
    add_run(live, "nlp", "llm", more=model)
    live.merge()
    add_run(live, "vision", "edited", 2, scheduled)
    live.remove("tenants/vision/removed.yaml")
    add_tenant(live, "vision", 1)
    add_service(live, "nlp", "chat", more="traits: [canary: {image: ghcr.io/acme/chat:v2}]")
    add_run(live, "nlp", "llm", more=f"{model}\nnodes: 2")
    found = [each for each in consequences(live) if each["component"] not in (None, "detect")]
    assert lines(found) == [
        "- nlp/chat: the service changes without a restart, and goes from 1 h100 GPU to 2 h100 GPUs",
        "! nlp/llm: the service's pods are all replaced at once, with downtime",
        "- vision/edited: the schedule changes: a run in progress goes on, and its next run is on 1 h100 GPU",
        "! vision/removed: the schedule is removed, and a run in progress stops",
        "! vision/edited: a run of edited may be preempted: "
        "the smaller h100 guarantee no longer covers all of the tenant's work",
    ]


def test_a_canarys_downtime_is_its_own_and_a_new_autoscaler_restarts_nothing(live):
    def release(version, replicas):
        add_service(
            live, "nlp", "chat", more=f"traits: [canary: {{image: ghcr.io/acme/chat:v{version}}}]", gpus=3
        )
        add_service(live, "vision", "api", more=f"replicas: {replicas}")

    release(2, 3)
    live.merge()
    release(3, "{min: 3, max: 5}")
    assert lines(consequences(live)) == [
        "! nlp/chat: the service rolls with downtime for chat-canary alone: one more replica needs 3 h100 GPUs, "
        f"for which the guarantee of 8 has no room beside train. {TO_SURGE}",
        "- vision/api: the service changes without a restart, and goes from 3 h100 GPUs to 3 to 5 h100 GPUs",
    ]


def test_removing_a_tenant_names_the_runs_that_a_lagging_environment_still_has(live):
    add_run(live, "vision", "detect", 2)
    publish(live)
    live.remove("tenants/vision")
    found = consequences(live, "staging")
    stopped = {each["before"] for each in found if each["kind"] == "run-stops"}
    assert stopped == {*runs(live, "staging", "vision"), *runs(live, "dev", "vision")}
    assert [each["risky"] for each in found if each["kind"] == "tenant-removed"] == [True]


def test_deleting_a_broken_file_names_the_run_that_it_stops(live):
    live.write("tenants/nlp/train.yaml", "{")
    live.merge()
    add_service(live, "nlp", "chat", 2)
    assert [each["kind"] for each in consequences(live)] == ["tenant-refused"]
    live.remove("tenants/nlp/train.yaml")
    assert [each["before"] for each in consequences(live) if each["kind"] == "run-stops"] == [TRAIN]


@pytest.mark.parametrize("path", [HARDWARE, "tenants/vision/tenant.yaml"])
def test_mending_a_platform_that_cannot_be_read_is_compared_with_what_is_published(live, path):
    sound, [run] = live.read(path), runs(live, "dev", "vision")
    live.write(path, "{")
    live.merge()
    live.write(path, sound)
    assert consequences(live) == []
    live.remove("tenants/vision")
    assert [each["before"] for each in consequences(live) if each["kind"] == "run-stops"] == [run]


def test_environments_come_in_the_order_of_promotion_and_a_refusal_has_no_plan(live):
    assert (
        live.run("plan", "--base", "main").out == "dev: no change\n\nstaging: no change\n\nprod: no change\n"
    )
    add_run(live, "nlp", "train", more="gpus: 64")
    assert live.report(*DEV, code=1)["environments"] == []


def test_a_change_cannot_choose_its_own_reviewers(live):
    live.set(NLP, "nlp", owners=["@mallory"])
    live.set(PLATFORM, "lab", owners=["@mallory"])
    add_service(live, "nlp", "chat", 2)
    assert [each["owners"] for each in live.report(*DEV)["reviews"]] == [["@acme/platform"], ["@acme/owners"]]
