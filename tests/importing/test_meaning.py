"""What each way of setting up Kueue becomes, and what the report says of it."""

import pytest

from tests.importing.inputs import (
    GPU,
    flavor,
    gpus,
    groups,
    imported,
    kueue,
    local,
    namespace,
    node,
    proposed,
    queue,
    said,
    specs,
)

H100 = flavor("h100")
OPEN = {"namespaceSelector": {}}
SIZE = {GPU: "4", "cpu": "47810m", "memory": "400Gi", "pods": "110"}


def quota(result, tenant):
    return specs(result)[f"Tenant {tenant}"]["quota"]["prod"]


def test_limits_namespaces_and_settings_are_kept(blank):
    settings = {"queueingStrategy": "StrictFIFO", "fairSharing": {"weight": "0.5"}, "stopPolicy": "Hold"}
    objects = [
        H100,
        queue("ads", spec=settings, h100=gpus(8, 4, 2)),
        queue("nlp", h100=gpus(4)),
        local("ads"),
    ]
    result = proposed(blank, [*objects, namespace("ads", {"pod-security.kubernetes.io/enforce": "baseline"})])
    assert specs(result)["Tenant ads"] == {
        "owners": ["@acme/platform"],
        "groups": [],
        "costCenter": "unassigned",
        "namespaces": {"prod": "ads"},
        "quota": {"prod": {"h100": {"gpus": 8, "borrow": 4, "lend": 2}}},
        "traits": ["burst"],
        "weight": 0.5,
        "queueing": "StrictFIFO",
        "podSecurity": "baseline",
        "state": "held",
    }
    assert [each for each in result.proposal.notes if each.topic in ("widened", "broken", "lost")] == []


def test_cohorts_stay_apart(blank):
    queues = [queue("a", "x", h100=gpus(2)), queue("b", "y", h100=gpus(4)), queue("c", None, h100=gpus(8))]
    result = proposed(blank, [H100, *queues])
    assert specs(result)["Department x"] == {"quota": {"prod": {"h100": {"borrow": 0, "lend": 0}}}}
    assert specs(result)["Tenant b"]["department"] == "y"
    assert quota(result, "c") == {"h100": {"gpus": 8, "borrow": 0, "lend": 0}}
    assert "traits" not in specs(result)["Tenant c"]
    assert [each for each in result.proposal.notes if each.topic == "widened"] == []


def test_a_shared_queue_is_shared_still(blank):
    shared = queue("shared", spec=OPEN, h100=gpus(8, 2))
    result = proposed(
        blank, [H100, shared, queue("c", h100=gpus(4)), local("a", "shared"), local("b", "shared")]
    )
    assert specs(result)["Department shared"] == {"quota": {"prod": {"h100": {"spare": 8, "borrow": 2}}}}
    assert quota(result, "a") == quota(result, "b") == {"h100": 0}
    assert "a, b shared it" in said(result, "changed", "ClusterQueue shared")
    assert [each for each in result.proposal.notes if each.topic == "widened"] == []


def test_a_namespaces_queues_are_added(blank):
    queues = [queue("one", spec=OPEN, h100=gpus(2, 1, 1)), queue("two", spec=OPEN, h100=gpus(4, 2))]
    result = proposed(blank, [H100, *queues, local("a", "one"), local("a", "two", "more")])
    assert quota(result, "a") == {"h100": {"gpus": 6, "borrow": 3, "lend": 5}}


def test_a_selector_is_held_against_the_namespaces(blank):
    chosen = queue("q", spec={"namespaceSelector": {"matchLabels": {"team": "ml"}}}, h100=gpus(2))
    spaces = [namespace("a", {"team": "ml"}), namespace("b", {"team": "web"})]
    result = proposed(blank, [H100, chosen, *spaces, local("a", "q"), local("b", "q")])
    assert [name for name in specs(result) if name.startswith("Tenant")] == ["Tenant a"]
    assert "does not let its namespace in" in said(result, "broken", "LocalQueue b/jobs")


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        ([queue("a", spec={"namespaceSelector": None}, h100=gpus(2))], "admits nobody"),
        ([queue("a", spec={"namespaceSelector": {"matchLabels": {"x": "y"}}}, h100=gpus(2))], "lets in no"),
        ([queue("a", h100=gpus(2), gone=gpus(1))], "there is no ResourceFlavor gone"),
        ([queue("a", h100=gpus(2)), kueue("Cohort", "all", {"parentName": "all"})], "in a circle"),
    ],
)
def test_a_queue_that_admitted_nothing_is_held(blank, broken, words):
    result = proposed(blank, [H100, local("a"), namespace("a", {}), *broken])
    assert specs(result)["Tenant a"]["state"] == "held"
    assert words in said(result, "broken", "ClusterQueue a") + said(result, "broken", "Cohort all")


def test_cores_and_memory_follow_the_gpus_and_never_grow_unsaid(blank):
    rich = queue("rich", h100={GPU: 4, "cpu": 64, "memory": "256Gi", "pods": 10})
    result = proposed(blank, [H100, rich, queue("bare", h100={GPU: 2, "cpu": 8}), local("x", "nothing")])
    assert "cpu from 64 to 16" in said(result, "changed", "ClusterQueue rich")
    assert "pods is no longer limited" in said(result, "widened", "ClusterQueue rich")
    assert "does not cover memory" in said(result, "broken", "ClusterQueue bare")
    assert "memory from none to 128Gi" in said(result, "widened", "ClusterQueue bare")
    assert "no ClusterQueue nothing" in said(result, "broken", "LocalQueue x/jobs")


def test_nodes_give_sizes_counts_taints_labels_and_the_version(blank):
    taints = [
        {"key": GPU, "effect": "NoSchedule"},
        {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"},
        {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"},
    ]
    labels = {"nvidia.com/gpu.product": "L40S"}
    nodes = [node(f"n{n}", labels, SIZE, taints=taints, unschedulable=n == 0) for n in range(3)]
    result = proposed(
        blank, [flavor("l40", {}), queue("a", l40=gpus(16)), *nodes, node("web", {}, SIZE | {GPU: "0"})]
    )
    assert specs(result)["Hardware l40"] == {
        "resource": GPU,
        "node": {"gpus": 4, "cpu": "46.81", "memory": "398Gi"},
        "nodeLabels": labels,
        "taints": taints[:1],
    }
    cluster = specs(result)["Cluster main"]
    assert (cluster["kubernetes"], cluster["nodes"], cluster["unavailable"]) == (
        "1.33",
        {"l40": 4},
        {"l40": 2},
    )
    assert "need 4 l40 nodes, and it has 3" in said(result, "broken", "Cluster main")
    assert "cpu from 128 to 187.24" in said(result, "widened", "ClusterQueue a")
    assert "nothing that is imported uses it" in said(result, "lost", "Node web")


def test_awkward_set_ups_pass_the_gate_and_import_again_as_nothing(empty):
    cuts = {"nvidia.com/mig-1g.10gb": 8, "nvidia.com/mig-3g.40gb": 2}
    long = "a.very-long-flavor-name-that-no-source-could-have"
    objects = [
        flavor("default", {}),
        flavor("any-gpu", {"gpu": "true"}),
        flavor("t4", {"gpu": "true", "model": "t4"}),
        flavor("mig", {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}),
        flavor(long, {}),
        flavor(f"{long}-2", {}),
        node("cut", {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}, SIZE | cuts | {GPU: "0"}),
        queue("split", default={"cpu": "9500m", "memory": 10**10 + 1}, t4={GPU: 3}, **{"any-gpu": {GPU: 1}}),
        queue("sliced", "other", mig={**cuts, "cpu": 40, "memory": "300Gi"}),
        queue("default", **{long: gpus(1), f"{long}-2": gpus(1)}),
        kueue("Cohort", "other", {"resourceGroups": groups(t4={GPU: 2})}),
        kueue("WorkloadPriorityClass", "urgent.now") | {"value": 5000},
    ]
    result = imported(empty, objects)
    assert empty.check().findings == []
    assert specs(result)["Hardware mig-nodes"]["slices"] == {
        "mig-mig-1g-10gb": {"mig": "1g.10gb", "perGpu": 4},
        "mig-mig-3g-40gb": {"mig": "3g.40gb", "perGpu": 1},
    }
    assert specs(result)["Platform acme"]["priorities"]["urgent-now"] == 5000
    assert "belongs to the system" in said(result, "lost", "Tenant default")
    assert imported(empty, objects).files == {}
