"""The arithmetic of admission: flavors, borrowing, and what a pod requests."""

import random
from types import SimpleNamespace

import pytest

from gpuplane.model.capacity import Cohort
from gpuplane.model.findings import Origin
from gpuplane.model.flavors import AFFINITY, can_assign, exclusions
from gpuplane.model.platform import Hardware, Quota
from gpuplane.model.pods import pod_requests
from gpuplane.model.values import ensure


def hardware(name, labels):
    return Hardware(name, Origin("platform"), None, {}, labels, [], [], None)


def test_exclusions_leave_only_the_own_flavor_unless_labels_are_a_subset():
    generator, outcomes = random.Random(0), set()
    for _ in range(1000):
        own, *others = fleet = [
            hardware(
                str(index),
                {key: generator.choice("xy") for key in generator.sample("abcd", generator.randint(1, 3))},
            )
            for index in range(generator.randint(2, 5))
        ]
        terms = exclusions(own, fleet)
        hopeless = any(other.node_labels.items() <= own.node_labels.items() for other in others)
        assert isinstance(terms, Hardware) == hopeless
        outcomes.add("refused" if hopeless else bool(terms))
        if not hopeless:
            pod = {"nodeSelector": own.node_labels}
            ensure(pod, *AFFINITY)["nodeSelectorTerms"] = [{"matchExpressions": term} for term in terms]
            assert [each for each in fleet if can_assign(pod, each)] == [own]
    assert outcomes == {"refused", True, False}


def quota(gpus, borrow=None, lend=None):
    return Quota(*(None if amount is None else {"gpu": amount} for amount in (gpus, borrow, lend)), False)


@pytest.mark.parametrize(
    ("own", "peers", "spare", "most"),
    [
        (quota(4), [], 0, 4),
        (quota(4, borrow=6), [quota(8, lend=3)], 0, 7),
        (quota(4, borrow=2), [quota(8)], 8, 6),
        (quota(4, borrow=0), [quota(8)], 8, 4),
        (quota(4, lend=1), [quota(8), quota(2, lend=0)], 3, 15),
        (quota(0), [quota(8, borrow=0)], 1, 9),
    ],
)
def test_the_most_that_a_queue_can_have(own, peers, spare, most):
    listed = [{"prod": {"h100": each}} for each in (own, *peers)]
    unrelated = [{"dev": {"h100": quota(50)}}, {"prod": {"l40s": quota(50)}}]
    tenants = {
        name: SimpleNamespace(name=name, quota=each, department=None)
        for name, each in enumerate(listed + unrelated)
    }
    env = SimpleNamespace(name="prod", spare={"h100": {"gpu": spare}})
    platform = SimpleNamespace(tenants=tenants, departments={}, lenders_known=True)
    assert Cohort(platform, env).most(own, "h100") == {"gpu": most}


def cores(count, side="requests", **fields):
    return {"resources": {side: {"cpu": count}}, **fields}


@pytest.mark.parametrize(
    ("init", "main", "peak"),
    [
        ([], [cores(1), cores(2, "limits")], 3),
        ([cores(5), cores(4)], [cores(1), cores(2)], 5),
        ([cores(2, restartPolicy="Always"), cores(5)], [cores(1)], 7),
        ([cores(5), cores(2, restartPolicy="Always")], [cores(4)], 6),
    ],
)
def test_a_pod_requests_its_peak(init, main, peak):
    assert pod_requests({"initContainers": init, "containers": main}) == {"cpu": peak * 1000}
