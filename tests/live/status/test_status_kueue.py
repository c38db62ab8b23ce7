"""`status` and `rerun` with the real Kueue and its visibility API."""

import pytest

from tests.live.scenes import Scene, priced
from tests.support.repo import Repo
from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.kueue_records import stamp
from tests.testbed.processes import wait_for
from tests.testbed.queues import workload_of


@pytest.fixture(scope="module")
def real(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("status-kueue")
    with control_plane_with_kueue(folder / "plane", visibility=True) as plane:
        lab = priced(Repo.lab(folder / "repo"))
        lab.tenant("nlp", "traits: [burst]\npriorities: [high]\nquota: {prod: {h100: 8}}")
        lab.component("nlp", "wide", "gpus: 16\ntraits: [burst]")
        for name in ("first", "second", "third"):
            lab.component("nlp", name, "gpus: 8")
        lab.component("nlp", "urgent", "gpus: 8\npriority: high")
        lab.tenant("vision", "quota: {prod: {h100: 8}}")
        lab.component("vision", "detect", "gpus: 6")
        lab.component("vision", "serve", "type: inference-service\ngpus: 1\nport: 8000\nreplicas: 2")
        yield Scene.published(plane, lab, nodes=2)


def wait_for_status(scene, tenant, name, **wanted):
    """Waits until a member sees these fields of a component, and returns all its fields."""
    seen = {}

    def reached():
        seen.update(scene.component(tenant, name))
        return wanted.items() <= seen.items()

    wait_for(f"{name} to have {wanted}", reached, seen=lambda: seen)
    return seen


def figures(scene, tenant, member=()):
    [quota] = scene.status(tenant, member=member)[tenant]["quotas"]
    return [quota[key] for key in ("guaranteed", "used", "borrowed", "lent")]


def test_borrowing_queueing_and_preemption(real):
    wide = real.sync("wide")
    wait_for_status(real, "nlp", "wide", phase="running", gpus=16, nodes=["h100-0", "h100-1"])
    wait_for("nlp to borrow", lambda: figures(real, "nlp", ["nlp"]) == [8, 16, 8, 0])
    wait_for("vision to lend", lambda: figures(real, "vision") == [8, 0, 0, 8])
    assert figures(real, "vision", ["vision"]) == [8, 0, 0, None]

    line = ["first", "second", "third"]
    for index, name in enumerate(line):
        created = real.sync(name)["metadata"]["creationTimestamp"]
        found = wait_for_status(
            real, "nlp", name, reason="quota-in-use", position=index + 1, behind=line[:index]
        )
        assert "in use by wide" in found["message"]
        # Kueue orders by whole seconds.
        wait_for("the next second", lambda at=created: stamp() > at)
    assert "number 3, behind first, second" in real.run("status", "nlp/third", member=["nlp"]).out

    real.sync("detect")
    found = wait_for_status(real, "nlp", "wide", phase="preempted", reason="reclaimed", gpus=0, preemptions=1)
    assert "vision took back its guarantee" in found["message"]
    assert found["gpuHours"] > 0
    wait_for_status(real, "vision", "detect", phase="running", gpus=6)
    wait_for_status(real, "nlp", "first", phase="running")
    real.sync("serve")
    wait_for_status(real, "vision", "serve", phase="running", message="2 of 2 replicas ready", gpus=2)

    real.sync("urgent")
    assert (
        "gave way to urgent"
        in wait_for_status(real, "nlp", "first", phase="preempted", reason="outranked")["message"]
    )

    real.client.patch(workload_of(real.client, wide), {"spec": {"active": False}})
    wait_for_status(real, "nlp", "wide", phase="failed", reason="deactivated")
    assert real.run("rerun", "nlp/wide", member=["nlp"]).code == 0
    real.client.wait_gone(wide)
    real.sync("wide")
    wait_for_status(real, "nlp", "wide", phase="queued", reason="quota-in-use", preemptions=0)
