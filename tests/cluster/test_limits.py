"""The real API server has the limits that the gate takes it to have."""

from contextlib import suppress

import pytest

from tests.support.boundaries import BOUNDARIES, INDEXED, job
from tests.testbed.client import ApiError, ApiWarning, ref
from tests.testbed.kueue import API


def workload(count):
    template = job()["spec"]["template"]
    pod_sets = [{"name": f"p{index}", "count": 1, "template": template} for index in range(count)]
    return ref(API, "Workload", "a") | {"spec": {"podSets": pod_sets}}


LIMITS = BOUNDARIES | {
    "pod-sets": (18, workload),
    "host": (10**4, lambda n: job(INDEXED | {"completions": n}, metadata={"name": "n" * 58})),
    "annotations": (256 * 1024, lambda n: job(metadata={"annotations": {"k": "x" * (n - 1)}})),
}


@pytest.mark.parametrize("name", LIMITS)
def test_it_takes_an_object_at_the_limit_and_not_past_it(equipped, name):
    def create(number):
        body = make(number)
        body["metadata"]["namespace"] = "default"
        with suppress(ApiWarning):
            equipped.client.create(body, dry_run=True)

    most, make = LIMITS[name]
    create(most)
    with pytest.raises(ApiError) as refusal:
        create(most + 1)
    assert refusal.value.status in (400, 422)
