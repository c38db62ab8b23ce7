"""With departments, MIG and topology, the real Kueue admits the largest run that the gate accepts, and not the next.

GPUPLANE_TEST_FLEETS sets the number of fleets, and `pytest -rP` shows how many runs each one compared.
"""

import os
from itertools import groupby
from pathlib import PurePosixPath

import pytest

from tests.testbed import ladders
from tests.testbed.inventory import watched_nodes
from tests.testbed.queues import admitted_flavors, install, lacks_quota, submitted
from tests.testbed.workloads import created, job_of

REFUSALS = {"quota-exceeded", "gang-too-large", "topology-too-small"}


def edges(fleet, errors):
    assert {finding["rule"] for finding in errors} <= REFUSALS, errors
    refused = {(file.parent.name, file.stem) for file in (PurePosixPath(each["file"]) for each in errors)}
    largest, smallest = [], []
    for _, rungs in groupby(fleet.components, ladders.ladder_of):
        rungs = list(rungs)
        edge = next(index for index, rung in enumerate(rungs) if rung in refused)
        assert refused.issuperset(rungs[edge:])
        largest += rungs[:edge][-1:]
        smallest.append(rungs[edge])
    return largest, smallest


@pytest.mark.parametrize("seed", range(int(os.environ.get("GPUPLANE_TEST_FLEETS", "1"))))
@pytest.mark.parametrize("feature", ["departments", "mig", "topology"])
def test_the_edges(kueue, feature, seed, tmp_path):
    fleet = getattr(ladders, f"with_{feature}")(f"{feature}{seed}", seed)
    accepted, refused = edges(fleet, fleet.write(tmp_path / "all").errors())
    assert accepted
    repository = fleet.without(fleet.components.keys() - {*accepted}).write(tmp_path / "accepted")
    objects = repository.render()["main"]
    roomy = fleet.without(fleet.components.keys() - {*accepted, *refused}).with_room_for_everything()
    unchecked = roomy.write(tmp_path / "roomy").render()["main"]
    # That a Job does not depend on quota or node counts is what lets the second rendering speak for the first.
    assert all(job_of(objects, name) == job_of(unchecked, name) for _, name in accepted)

    with created(kueue, *watched_nodes(repository, "main")):
        install(kueue, objects)
        # The first shows that Kueue has seen the nodes, so that no refusal is for want of them.
        for key in (accepted[-1], *refused, *accepted[:-1]):
            spec = fleet.components[key]
            with submitted(kueue, job_of(unchecked, key[1])) as job:
                if key in refused:
                    assert lacks_quota(kueue, job, "insufficient quota|allows? to fit"), spec
                else:
                    assert admitted_flavors(kueue, job) == {f"{spec['hardware']}.{fleet.env}"}, spec
    print(f"{feature}: {len(accepted)} accepted runs were admitted, and {len(refused)} refused runs were not")
