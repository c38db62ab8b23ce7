"""The gate and the real Kueue agree on which runs can start, in seeded random fleets.

GPUPLANE_TEST_FLEETS sets the number of fleets, and `pytest -rP` shows how many runs each one compared.
"""

import os
from pathlib import PurePosixPath

import pytest

from tests.testbed.fleets import random_fleet
from tests.testbed.queues import admitted_flavors, install, lacks_quota, submitted, wait_until_idle
from tests.testbed.workloads import component_of, job_of, of_kind

pytestmark = pytest.mark.parametrize("seed", range(int(os.environ.get("GPUPLANE_TEST_FLEETS", "1"))))


def refused_runs(fleet, folder):
    errors = fleet.write(folder).errors()
    assert {finding["rule"] for finding in errors} == {"quota-exceeded"}, errors
    files = [PurePosixPath(finding["file"]) for finding in errors]
    refused = {(file.parent.name, file.stem) for file in files}
    assert {fleet.components[key]["type"] for key in refused} == {"training-job"}, errors
    return refused


def bursts(fleet, key):
    return "burst" in fleet.components[key].get("traits", [])


def stop_lending(objects):
    """To a tenant, this is as if its peers used all their guarantees and someone had the spare."""
    for obj in objects:
        if obj["kind"] == "Cohort":
            obj["spec"] = {}
        elif obj["kind"] == "ClusterQueue":
            flavors = [flavor for group in obj["spec"]["resourceGroups"] for flavor in group["flavors"]]
            for quota in (quota for flavor in flavors for quota in flavor["resources"]):
                quota["lendingLimit"] = "0"


def render(fleet, refused, folder):
    """What the fleet renders without its refused runs, and the Jobs that those would have been."""
    objects = fleet.without(refused).write(folder / "accepted").render()["main"]
    unchecked = fleet.with_room_for_everything().write(folder / "roomy").render()["main"]
    # That a Job does not depend on its tenant's quota is what lets the second rendering speak for the first.
    assert all(job in unchecked for job in of_kind(objects, "Job"))
    return objects, [job_of(unchecked, name) for _, name in sorted(refused)]


def tenant_of(obj):
    return obj["metadata"]["labels"].get("cost/project")


def compare(kueue, fleet, accepted, refused):
    """Submit each run alone."""
    # These go first, so that none can be turned down over quota that an earlier run has yet to give back.
    for run in refused:
        with submitted(kueue, run) as job:
            assert lacks_quota(kueue, job), fleet.components[tenant_of(run), component_of(run)]
    for run in accepted:
        hardware = fleet.components[tenant_of(run), component_of(run)]["hardware"]
        with submitted(kueue, run) as job:
            assert admitted_flavors(kueue, job) == {f"{hardware}.{fleet.env}"}
    print(f"{len(accepted)} accepted runs were admitted, and {len(refused)} refused runs were not")


def test_on_guarantees_alone(kueue, seed, tmp_path):
    """Runs without `burst`, with every tenant's services up and nothing to borrow."""
    fleet = random_fleet(f"alone{seed}", seed)
    refused = refused_runs(fleet, tmp_path / "all")
    bursting = {key for key in fleet.components if bursts(fleet, key)}
    objects, refused_jobs = render(fleet.without(bursting), refused - bursting, tmp_path)
    assert refused_jobs
    stop_lending(objects)
    install(kueue, objects)
    compare(kueue, fleet, of_kind(objects, "Job"), refused_jobs)


def test_with_idle_peers(kueue, seed, tmp_path):
    """Each tenant in turn, with its own services up and all that its peers lend to borrow.

    Kueue would let a run without `burst` borrow too, so the refusals of those are judged only above.
    """
    fleet = random_fleet(f"idle{seed}", seed)
    refused = refused_runs(fleet, tmp_path / "all")
    judged_above = {key for key in refused if not bursts(fleet, key)}
    objects, refused_jobs = render(fleet.without(judged_above), refused - judged_above, tmp_path)
    assert refused_jobs
    services = [obj for obj in objects if obj["kind"] in ("Deployment", "HorizontalPodAutoscaler")]
    install(kueue, [obj for obj in objects if obj not in services])
    for tenant in fleet.quotas:
        own_services, accepted, own_refused = (
            [obj for obj in each if tenant_of(obj) == tenant]
            for each in (services, of_kind(objects, "Job"), refused_jobs)
        )
        install(kueue, own_services)
        compare(kueue, fleet, accepted, own_refused)
        for service in own_services:
            kueue.delete(service)
        wait_until_idle(kueue, f"{tenant}-{fleet.env}")
