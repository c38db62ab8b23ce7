"""No other tenant's services, grace periods or use of their Role keep a run within its guarantee from its nodes.

With the real Kueue and scheduler, on what `init` makes. docs/hardware.md says what is outside this promise, and
`measure_gaps.py` measures that.
"""

import json
import os
import random

import pytest

from tests.testbed.client import ref
from tests.testbed.control_plane import control_plane
from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.members import AS_KUBECTL, member_of, try_to_free_quota, wait_until_limited
from tests.testbed.neighbours import neighbourhood, new_repository
from tests.testbed.upstream import crds
from tests.testbed.workloads import pods

SEEDS = range(int(os.environ.get("GPUPLANE_TEST_FLEETS", "2")))


def test_the_scheduler_alone_packs_the_services_of_all_tenants(servers, tmp_path):
    repo, env = new_repository(tmp_path / "repo", {"chat": 8, "search": 8}, topology=False)
    with (
        control_plane(tmp_path / "plane", crds("kueue")) as plane,
        neighbourhood(plane.client, repo, env, with_kueue=False) as place,
    ):
        place.serve("chat", "web", replicas=4)
        place.serve("search", "web", replicas=1, gpus=2)
        assert sorted(place.used()) == [0, 0, 0, 6]
        place.scale(place.live["search", "web"], 4)
        assert sorted(place.used()) == [0, 0, 4, 8]


@pytest.fixture(scope="module")
def plane(servers, tmp_path_factory):
    with control_plane_with_kueue(tmp_path_factory.mktemp("guarantees")) as plane:
        yield plane


def assert_owner_starts(place, gpus, after):
    job = place.submit("owner", "train", f"gpus: {gpus}")
    assert place.starts(job), f"after {after}, the nodes hold {place.used()}"
    place.finish("owner", "train")


def borrow(place, gpus):
    """A tenant without a guarantee borrows, with the longest grace period that the gate lets it have."""
    run = f"gpus: {gpus}\ntraits: [burst]\ngracePeriod: "
    job = place.submit("guest", "borrow", run + "7d") or place.submit("guest", "borrow", run + "15m")
    assert place.starts(job)
    return job


def misuse_role(place, tenant, obj):
    """A member tries every delete that would leave pods running without quota."""
    member = member_of(place.client, f"{tenant}-members")
    wait_until_limited(member, obj["metadata"]["namespace"])
    assert try_to_free_quota(member, [obj] * (obj["kind"] == "Job"), pods(place.client, obj)[:1]) == []
    return member


def test_a_new_repository_keeps_whole_nodes_for_their_owner(plane, tmp_path):
    repo, env = new_repository(tmp_path, {"chat": 4, "owner": 24, "guest": 0})
    with neighbourhood(plane.client, repo, env) as place:
        place.serve("chat", "web", replicas=4)
        assert_owner_starts(place, 24, "a service")
        place.serve("chat", "web", replicas=4, version=2)
        assert_owner_starts(place, 24, "a rollout")
        misuse_role(place, "guest", borrow(place, 24))
        assert_owner_starts(place, 24, "a loan")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_neighbours_keep_no_run_from_its_guarantee(plane, tmp_path, seed):
    """Every GPU is in a guarantee, and the owner asks for all the whole nodes in its own."""
    rng, topology = random.Random(seed), seed % 2 == 0
    per_node, size = rng.choice([(4, 1), (4, 2), (8, 1), (8, 2), (8, 4)])
    # Without a topology, a new replica does not wait for the place of one that is ending, so it needs its own.
    places = 1 if topology else 2
    most = {f"team{index}": rng.randint(2, 4) for index in range(rng.randint(1, 3))}
    quotas = {name: replicas * size * places for name, replicas in most.items()}
    whole = rng.randint(1, 3)
    nodes = -(-sum(quotas.values()) // per_node) + whole
    quotas |= {"owner": nodes * per_node - sum(quotas.values()), "guest": 0}
    repo, env = new_repository(tmp_path, quotas, nodes, per_node, topology)
    with neighbourhood(plane.client, repo, env) as place:
        versions = dict.fromkeys(most, 1)

        def deploy(team):
            place.serve(team, "web", most[team], size, versions[team])

        def roll(team):
            versions[team] += 1
            deploy(team)

        def scale(team):
            for replicas in (1, rng.randint(1, most[team])):
                place.scale(place.live[team, "web"], replicas)

        def delete_a_replica(team):
            service = place.live[team, "web"]
            member = misuse_role(place, team, service)
            member.delete(rng.choice(pods(place.client, service)), **AS_KUBECTL)
            place.settle(service)

        def lend(_):
            gpus = rng.randint(1, whole) * per_node
            # Without a topology Kueue preempts nobody while enough GPUs are free, wherever they are (seed 19).
            if topology or sum(place.used()) + gpus + whole * per_node > nodes * per_node:
                misuse_role(place, "guest", borrow(place, gpus))

        for team in most:
            deploy(team)
        assert_owner_starts(place, whole * per_node, "the first services")
        for step in rng.sample([roll, scale, delete_a_replica, lend], 4):
            step(rng.choice(list(most)))
            assert_owner_starts(place, whole * per_node, step.__name__)
            if ("guest", "borrow") in place.live:
                place.finish("guest", "borrow")


def status(plane, place, tenant, member=False):
    config = json.loads(plane.kubeconfig.read_text())
    config["users"][0]["user"] |= {"as": "ada", "as-groups": [f"{tenant}-members"]} if member else {}
    (path := plane.folder / "status-kubeconfig").write_text(json.dumps(config))
    arguments = ["status", tenant, "--env", place.env, "--kubeconfig", path, "--context", "testbed"]
    [found] = place.repo.report(*arguments)["tenants"]
    return {item["component"]: item for item in found["components"]}, found, place.repo.run(*arguments).out


@pytest.mark.parametrize("topology", [True, False])
def test_status_names_the_gaps_that_small_runs_leave(plane, tmp_path, topology):
    repo, env = new_repository(tmp_path, {"small": 4, "owner": 4}, 2, 4, topology)
    with neighbourhood(plane.client, repo, env) as place:
        by_node = {}
        for name in "abcd":
            job = place.submit("small", name, "gpus: 2")
            assert place.starts(job)
            by_node[pods(plane.client, job)[0]["spec"]["nodeName"]] = name
        for name in by_node.values():
            place.finish("small", name)
        place.submit("owner", "train", "gpus: 4")

        def told(member):
            found = status(plane, place, "owner", member)[0]["train"]
            return found["reason"] == "scattered" and found["message"]

        assert "no room for 4 GPUs on 2 nodes" in place.wait("a member's reason", lambda: told(True))
        assert told(False).startswith(
            "4 GPUs are free, but scattered over 2 nodes; it needs room for 1 pod of 4 h100 GPUs, which is within "
            "the guarantee, and there is room for 0. Free: 2 on 2 nodes. The easiest to clear is h100-0, with small/"
        )


def test_status_marks_the_runs_that_a_lender_then_preempts_and_finds_orphans(plane, tmp_path):
    repo, env = new_repository(tmp_path, {"busy": 8, "owner": 24}, 4, 8)
    with neighbourhood(plane.client, repo, env) as place:
        for name, priority in {"a": "low", "b": "standard", "c": "standard", "d": "standard"}.items():
            assert place.starts(place.submit("busy", name, f"gpus: 8\npriority: {priority}"))
        runs, tenant, text = status(plane, place, "busy", member=True)
        [safe] = (name for name, run in runs.items() if not run["reclaimable"])
        assert text.count("it borrows, so a lender can preempt it") == 3 and "borrow: 0" in text
        assert tenant["uncounted"] == []

        assert place.starts(place.submit("owner", "train", "gpus: 24"))
        runs = status(plane, place, "busy", member=True)[0]
        assert [name for name, run in runs.items() if run["phase"] == "running"] == [safe]
        assert not any(run["reclaimable"] for run in runs.values())

        [pod] = pods(plane.client, place.live["busy", safe])
        plane.client.delete(place.live["busy", safe], propagationPolicy="Orphan")
        [found] = place.wait("the orphan", lambda: status(plane, place, "busy", member=True)[1]["uncounted"])
        assert (found["name"], found["gpus"], found["node"]) == (
            pod["metadata"]["name"],
            8,
            pod["spec"]["nodeName"],
        )
        assert "No quota counts 1 pod with 8 GPUs" in status(plane, place, "busy")[2]


def test_an_administrator_can_clear_the_node_that_status_names(plane, tmp_path):
    repo, env = new_repository(tmp_path, {"chat": 4, "owner": 4}, 2, 4)
    with neighbourhood(plane.client, repo, env) as place:
        service = place.serve("chat", "web", replicas=1, gpus=2)
        for replicas in (4, 3, 2):
            place.scale(service, replicas)
        assert place.used() == [2, 2]
        job = place.submit("owner", "train", "gpus: 4")
        advice = "The easiest to clear is h100-0, with chat/web"
        place.wait("the advice", lambda: advice in status(plane, place, "owner")[0]["train"]["message"])

        node = ref("v1", "Node", "h100-0")
        plane.client.patch(node, {"spec": {"unschedulable": True}})
        for pod in pods(plane.client, service):
            if pod["spec"]["nodeName"] == "h100-0":
                plane.client.delete(pod)
        place.settle(service)
        plane.client.patch(node, {"spec": {"unschedulable": False}})
        assert place.starts(job)
