"""Work that could never run. Each scenario is an environment of its own, so one run judges all."""

import pytest

from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

SERVICE = "type: inference-service\n"
BURST = "traits: [burst]\n"

# By scenario: the quotas of the tenant and of its peers, then the tenant's components.
SCENARIOS = {
    "node": (
        ["{h100: 32}"],
        {
            "wide": "nodes: 2\ngpus: 24  # error[pod-too-large]: needs 12 h100 GPUs, and one h100 node has 8",
            "replica": SERVICE + "gpus: 12  # error[pod-too-large]",
            "memory": "gpus: 8\nmemory: 2Ti  # error[pod-too-large]: 2Ti of memory, and one h100 node has 1Ti",
            "uneven": "gpus: 9  # error[uneven-split]: ask for 8 or 10",
            "split": "gpus: 12",
            "all": "gpus: 32",
        },
    ),
    "borrow": (
        ["{h100: {gpus: 4, borrow: 6}}", "{h100: {gpus: 8, lend: 3}}"],
        {
            "eight": BURST + "gpus: 8  # error[quota-exceeded]: can get at most 7, borrowing included",
            "seven": BURST + "gpus: 7",
            "no-burst": "gpus: 5  # error[quota-exceeded]: guarantee leaves 4",
        },
    ),
    "limit": (
        ["{h100: {gpus: 4, borrow: 2}}", "{h100: 8}"],
        {"seven": BURST + "gpus: 7  # error[quota-exceeded]: at most 6", "six": BURST + "gpus: 6"},
    ),
    "zero": (
        ["{h100: 0}", "{h100: 8}"],
        {"own": "gpus: 1  # error[quota-exceeded]: leaves 0", "borrowed": BURST + "gpus: 8"},
    ),
    "service": (
        ["{h100: 8}"],
        {
            "chat": SERVICE + "gpus: 1\nreplicas: {min: 2, max: 8}",
            "eight": "gpus: 8  # error[quota-exceeded]: leaves 6. service0 has 8, of which chat holds 2",
            "six": "gpus: 6",
            "six-more": "gpus: 6",
            "stopped": "gpus: 64\nstopped: true",
        },
    ),
    "services": (
        ["{h100: 8}", "{h100: 8}"],
        {
            "small": SERVICE + "gpus: 4",
            "large": SERVICE + "gpus: 1\nreplicas: 5  # error[quota-exceeded]: needs 5 h100 GPUs",
        },
    ),
    "share": (
        ["{h100: 2}"],
        {
            "cores": "cpu: 25  # error[quota-exceeded]: needs 25 CPUs",
            "bytes": "memory: 257Gi  # error[quota-exceeded]: leaves 256Gi",
            "exact": "cpu: 24\nmemory: 256Gi",
        },
    ),
    "cpu": (
        ["{cpu: {cpu: 8, memory: 1.2Gi}}"],
        {
            "exact": "gpus: 0\ncpu: 8\nmemory: 1.2Gi",
            "cores": "gpus: 0\nmemory: 1Gi\ncpu: 9  # error[quota-exceeded]: needs 9 CPUs",
            "gpu": "gpus: 1  # error[no-quota]",
        },
    ),
    "choice": (
        ["{h100: 8, h100-spot: 16}"],
        {
            "unsaid": "gpus: 1  # error[ambiguous-hardware]: none is the default",
            "no-trait": "hardware: h100-spot  # error[trait-required]: add spot-tolerant to traits",
            "gang": """
                hardware: h100-spot
                traits: [spot-tolerant]
                nodes: 3
                gpus: 15  # error[gang-too-large]: needs 3 pods of 5 h100-spot GPUs at once
                """,
        },
    ),
    "root": (["{h100: 8}"], {"restricted": "traits: [run-as-root]  # error[pod-security]: restricted"}),
    "storage": (
        ["{h100: 16}"],
        {
            "one": "type: volume\nstorageClass: block\nsize: 0.6Ti",
            "two": "type: volume\nexistingClaim: old\nsize: 0.6Ti",
            "three": "type: volume\nstorageClass: shared\nsize: 1Ti  # error[storage-exceeded]: needs 1Ti",
            "gang": "gpus: 16\nvolumes:\n  one: /data  # error[volume-not-shared]: has 2 pods",
            "single": "volumes: {one: /data, two: /old}",
        },
    ),
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    repo = Repo.lab(tmp_path_factory.mktemp("lab"))
    repo.edit("tenants/team/tenant.yaml", "h100-spot: 8", "h100-spot: 0")
    grants = "traits: [burst, spot-tolerant, run-as-root]\nstorage: 1.2Ti"
    for env, (quotas, components) in SCENARIOS.items():
        repo.add(f"environments/{env}.yaml", "Environment", env, "clusters: [main]")
        for index, quota in enumerate(quotas):
            repo.tenant(f"{env}{index}", f"quota: {{{env}: {quota}}}\n{grants}")
        for name, spec in components.items():
            repo.edit(repo.component(f"{env}0", name, spec), "env: prod", f"env: {env}")
    return repo, repo.check()


@pytest.mark.parametrize(("env", "name"), [(env, name) for env in SCENARIOS for name in SCENARIOS[env][1]])
def test_a_component_is_judged_with_the_numbers(judged, env, name):
    assert_as_marked(*judged, f"tenants/{env}0/{name}.yaml")


def test_nothing_else_is_found(judged):
    assert_as_marked(*judged)


def test_spare_capacity_and_peers_bound_a_burst(lab):
    lab.tenant("small", "quota: {prod: {h100: 8}}\ntraits: [burst]")
    lab.component("small", "all", BURST + "gpus: 72")
    lab.component("small", "more", BURST + "gpus: 80  # error[quota-exceeded]: has 8 and can borrow 64")
    assert_as_marked(lab, lab.check())


def test_guarantees_and_spare_of_all_environments_must_fit_the_nodes(repo):
    repo.edit("tenants/nlp/tenant.yaml", "      h100: 8", "      h100: 21")
    [finding] = repo.check().findings
    assert (finding["rule"], finding["file"], finding["line"]) == (
        "over-capacity",
        "platform/clusters.yaml",
        8,
    )
    assert "add up to 73 h100 GPUs, and the 9 h100 nodes of onprem have 72" in finding["message"]
    assert "nlp in dev: 21" in finding["help"]
    assert "spare in prod: 8" in finding["help"]
