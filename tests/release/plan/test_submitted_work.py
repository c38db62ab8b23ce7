"""A plan says who may submit, and where a change can hit submitted work."""

import pytest

from tests.release.plan.test_exposed_runs import DEV, VISION, nlp, quota, target
from tests.release.plan.test_plan import NLP, consequences, lines
from tests.release.small import HARDWARE, PLATFORM, add_run, add_service, add_tenant, allow_submit, publish

PRIORITIES = {"standard": 500, "high": 1000, "serving": 10000}


def priorities(**values):
    return lambda repo: repo.set(PLATFORM, "lab", priorities=PRIORITIES | values)


def relabel(repo):
    """The gate refuses this while published runs use the hardware."""
    repo.set(HARDWARE, "h100", nodeLabels={"example.com/pool": "new"})
    repo.set("tenants/nlp/train.yaml", "train", stopped=True)
    repo.set("tenants/vision/detect.yaml", "detect", stopped=True)


def remove_nlp(repo):
    repo.remove("tenants/nlp")
    add_service(repo, "vision", "api")


REASONS = {
    "less quota": (lambda repo: quota(repo, NLP, gpus=4), "its h100 guarantee is smaller"),
    "more quota": (lambda repo: quota(repo, NLP, gpus=12), None),
    "no borrowing": (lambda repo: quota(repo, NLP, borrow=0), "it can borrow less h100"),
    "another lends less": (lambda repo: quota(repo, VISION, lend=0), "it can borrow less h100"),
    "less spare": (lambda repo: repo.set(DEV, "dev", spare={}), "it can borrow less h100"),
    "fewer nodes": (
        lambda repo: repo.set(PLATFORM, "main", nodes={"h100": 11, "cpu": 2}),
        "fewer or smaller",
    ),
    "other labels": (relabel, "other node labels"),
    "a higher run": (
        lambda repo: add_run(repo, "nlp", "rush", more="priority: high"),
        "rush may preempt them",
    ),
    "a service": (lambda repo: add_service(repo, "nlp", "api"), "api may preempt them"),
    "an equal run": (lambda repo: add_run(repo, "nlp", "more"), None),
    "another tenant's run": (lambda repo: add_run(repo, "vision", "rush", more="priority: high"), None),
    "a priority goes": (priorities(), "the priority low goes"),
    "a priority changes": (priorities(low=600), "the values of the priorities change"),
    "held": (nlp(state="held"), "the tenant is held"),
    "no egress": (nlp(egress=[]), "egress to object-store"),
    "a narrower target": (target(cidrs=["192.0.2.0/26"]), "egress to object-store"),
    "a cost center, which rolls its service": (nlp(costCenter="cc-2"), "chat may preempt them"),
    "another group": (nlp(groups=["interns"]), None),
    "no allow-from": (
        lambda repo: add_service(repo, "vision", "api"),
        "they lose their access to vision/api",
    ),
    "removed": (remove_nlp, "their namespace loses its queue and its members"),
}


@pytest.fixture(scope="module")
def _calling(_submitting, tmp_path_factory):
    """nlp, which may submit, can call a service of vision, which may not. 8 GPUs are spare."""
    repo = _submitting.copy(tmp_path_factory.mktemp("calling"))
    repo.set(DEV, "dev", spare={"h100": 8})
    add_tenant(repo, "vision", traits=["allow-from"])
    add_service(repo, "vision", "api", more="traits: [{allow-from: {tenants: [nlp]}}]")
    publish(repo)
    return repo


def hits(repo, env="dev"):
    return [line for line in consequences(repo, env) if line["kind"] == "submitted-work"]


@pytest.mark.parametrize("case", REASONS)
def test_submitted_work_is_named_with_the_reason(_calling, tmp_path, case):
    repo, (change, reason) = _calling.copy(tmp_path), REASONS[case]
    change(repo)
    found = hits(repo)
    assert [(line["tenant"], line["risky"]) for line in found] == ([("nlp", True)] if reason else [])
    for line in found:
        assert reason in "; ".join(line["reasons"])
        assert line["summary"].endswith(". To see them: gpuplane runs nlp --env dev")


def test_nothing_is_hit_where_nothing_could_be_submitted_before(_calling, tmp_path):
    repo = _calling.copy(tmp_path)
    add_tenant(repo, "nlp", 4, submit=["dev", "staging"])
    add_service(repo, "vision", "api")
    assert ({line["tenant"] for line in hits(repo)}, hits(repo, "staging")) == ({"nlp"}, [])


def test_less_lending_is_not_named_for_a_tenant_whose_runs_all_fit_in_its_guarantee(submitting):
    submitting.set(NLP, "nlp", traits=[])
    publish(submitting)
    quota(submitting, VISION, lend=0)
    assert hits(submitting) == []


def test_the_first_grant_adds_the_guard(live):
    allow_submit(live, "nlp", submitters=["airflow/worker"])
    assert lines(consequences(live)) == [
        "- platform: the guard in main is added",
        "! nlp: its members may start runs without a pull request",
        "! nlp: the service account airflow/worker may start runs without a pull request",
    ]
    assert consequences(live, "staging") == []


def test_the_last_grant_takes_the_guard_along(submitting):
    submitting.set(NLP, "nlp", submit=[])
    assert lines(consequences(submitting)) == [
        "- platform: the guard in main is removed",
        "- nlp: its members may no longer submit; what runs goes on",
    ]


def test_a_new_policy_restarts_the_guard(submitting):
    submitting.write("policies/ours.rego", 'package main\n\ndeny contains "no pods" if input.kind == "Pod"\n')
    [line] = lines(consequences(submitting))
    assert line.startswith("- platform: the guard in main restarts with this change's rules and grants")
