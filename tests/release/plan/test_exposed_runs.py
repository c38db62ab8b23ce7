"""The plan names each run that a change lets be preempted, strands or cuts off."""

import pytest

from tests.release.plan.test_plan import NLP, consequences
from tests.release.small import ENVS, PLATFORM, add_run, add_service, add_tenant, publish

DEV, VISION = "environments/dev.yaml", "tenants/vision/tenant.yaml"
IDENTITY = {"dev": {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/a"}}
ALL = ("big", "root", "train")


def named(repo, tenant="nlp"):
    """Returns the kind and summary of each consequence that names a run which stays, by component."""
    found = [line for line in consequences(repo) if "run" in line and line["tenant"] == tenant]
    assert all(line["risky"] and line["run"] in line["summary"] for line in found)
    return {line["component"]: f"{line['kind']}: {line['summary']}" for line in found}


def quota(repo, path, **h100):
    tenant = path.split("/")[1]
    repo.set(
        path, tenant, quota={env: {"h100": {"gpus": 8} | (h100 if env == "dev" else {})} for env in ENVS}
    )


def spare_to_vision(repo):
    repo.set(DEV, "dev", spare={})
    quota(repo, VISION, gpus=16)


def department(repo, **h100):
    repo.add("platform/research.yaml", "Department", "research", {"quota": {"dev": {"h100": h100}}})
    repo.set(NLP, "nlp", department="research")


@pytest.fixture(scope="module")
def _borrowing(_published, tmp_path_factory):
    """nlp has 8 GPUs, a service on 1, and runs on 16, 1 and 2. vision has 8, and 8 are spare."""
    repo = _published.copy(tmp_path_factory.mktemp("borrowing"))
    repo.set(DEV, "dev", spare={"h100": 8})
    grants = {"egress": ["object-store"], "imagePullSecrets": ["ghcr"], "serviceAccountAnnotations": IDENTITY}
    open_network = {"dev": ["ingress"]}
    add_tenant(
        repo,
        "nlp",
        traits=["burst", "run-as-root"],
        podSecurity="privileged",
        openNetwork=open_network,
        **grants,
    )
    add_tenant(repo, "vision", traits=["allow-from"])
    add_run(repo, "nlp", "big", more="gpus: 16\ntraits: [burst]", env="dev")
    add_run(repo, "nlp", "root", more="traits: [run-as-root]", env="dev")
    add_service(repo, "vision", "api", more="traits: [{allow-from: {tenants: [nlp]}}]")
    publish(repo)
    return repo


def nlp(**fields):
    return lambda repo: repo.set(NLP, "nlp", **fields)


def target(**fields):
    return lambda repo: repo.set(PLATFORM, "lab", egress={"object-store": fields})


def everyone(text):
    return dict.fromkeys(ALL, text)


STRANDED = "run-stranded: the run big-"
CASES = {
    "spare moves into a guarantee": (
        spare_to_vision,
        everyone("nobody reclaims, and that goes from 8 to 0 h100 GPUs"),
    ),
    "borrow: 0": (
        lambda repo: quota(repo, NLP, borrow=0),
        everyone("goes from 24 to 8 h100 GPUs")
        | {"big": "it needs 16 h100 GPUs, and the tenant can now get 7"},
    ),
    "a borrowing limit that leaves enough": (lambda repo: quota(repo, NLP, borrow=12), {}),
    "a lending limit": (lambda repo: quota(repo, VISION, lend=0), {"big": STRANDED}),
    "a lending limit that leaves enough for each": (
        lambda repo: quota(repo, VISION, lend=1),
        {"big": "may wait longer"},
    ),
    "a department": (
        lambda repo: department(repo, borrow=4),
        everyone("another department") | {"big": STRANDED},
    ),
    "less weight": (nlp(weight=0.5), everyone("weight in fair sharing")),
    "fewer nodes": (
        lambda repo: repo.set(PLATFORM, "main", nodes={"h100": 11, "cpu": 2}),
        everyone("is interrupted if its node goes: h100 goes from 12 to 11 nodes"),
    ),
    "more nodes": (lambda repo: repo.set(PLATFORM, "main", nodes={"h100": 13, "cpu": 2}), {}),
    "a level that refuses one": (nlp(podSecurity="restricted"), {"root": "Pod Security level restricted"}),
    "a level that refuses none": (nlp(podSecurity="baseline"), {}),
    "held": (nlp(state="held"), everyone("the tenant is held")),
    "no pull Secret": (nlp(imagePullSecrets=[]), everyone("no longer pulled with the Secret ghcr")),
    "no egress": (nlp(egress=[]), everyone("loses its egress to object-store")),
    "no grant but open egress": (nlp(egress=[], openNetwork={"dev": ["ingress", "egress"]}), {}),
    "a narrower target": (target(cidrs=["192.0.2.0/26"]), everyone("a part of its egress to object-store")),
    "a wider target": (target(cidrs=["192.0.0.0/16"], ports=[80, 443]), {}),
    "other DNS": (lambda repo: repo.set(PLATFORM, "main", dns={"namespace": "dns"}), everyone("the DNS")),
    "a closed network": (nlp(openNetwork={}), everyone("loses open ingress")),
    "no identity": (
        nlp(serviceAccountAnnotations={}),
        everyone("cloud identity eks.amazonaws.com/role-arn="),
    ),
    "no allow-from": (lambda repo: add_service(repo, "vision", "api"), everyone("its access to vision/api")),
}


@pytest.mark.parametrize("case", CASES)
def test_published_runs_are_named(_borrowing, tmp_path, case):
    repo, (change, expected) = _borrowing.copy(tmp_path), CASES[case]
    change(repo)
    found = named(repo)
    assert found.keys() == expected.keys(), found
    assert all(text in found[name] for name, text in expected.items()), found


def test_runs_within_their_guarantee_are_not_named_for_spare_capacity(live):
    live.set(DEV, "dev", spare={"h100": 8})
    publish(live)
    spare_to_vision(live)
    assert named(live) == {}


def test_four_runs_of_eight_on_a_guarantee_of_eight(live):
    live.remove("tenants/vision/detect.yaml")
    add_run(live, "vision", "a", more="gpus: 8")
    publish(live)
    for name in "bcd":
        add_run(live, "vision", name, more="gpus: 8")
    found = named(live, "vision")
    assert sorted(found) == list("abcd")
    for summary in found.values():
        assert summary.startswith("run-borrows: ")
        assert "asks for 32 h100 GPUs in all, and its guarantee is 8" in summary
        assert f"borrow: 0 set for h100 in {VISION}" in summary
    add_run(live, "vision", "b", more="gpus: 8\npriority: high")
    assert sorted(named(live, "vision")) == list("acd")
    add_run(live, "vision", "b", more="gpus: 8")
    quota(live, VISION, borrow=0)
    [only] = named(live, "vision").values()
    assert "may wait longer" in only
