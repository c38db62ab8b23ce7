"""The real Kueue with slices, claims, departments and changes of topology, also under its rendered settings."""

from copy import deepcopy
from dataclasses import replace

import pytest
import yaml

from tests.support.git import GitRepo
from tests.support.repo import PROJECT, Repo, objects_in
from tests.testbed.client import ApiError, condition, holds, ref
from tests.testbed.fleets import Fleet, training_job
from tests.testbed.inventory import watched_nodes
from tests.testbed.kueue import control_plane_with_kueue, rendered_settings
from tests.testbed.ladders import gpu_hardware
from tests.testbed.queues import (
    admitted_flavors,
    install,
    installed,
    lacks_quota,
    submitted,
    wait_for_workload,
    workload_of,
)
from tests.testbed.workloads import created, job_of, of_kind

ADDONS = sorted(
    {kind.get("addon") for kind in yaml.safe_load((PROJECT / "components/kinds.yaml").read_text())} - {None}
)
CLAIMING = Fleet(
    "claims",
    {"claimed": gpu_hardware("claimed", deviceClass="gpu.nvidia.com") | {"resource": "example.com/claimed"}},
    {"team": {"claimed": 4}},
    components={
        ("team", name): training_job("claimed", gpus=3, cpu=1, memory="1Gi") for name in ("first", "second")
    },
    # The monitoring needs a CRD that this control plane lacks, and is nothing to Kueue.
    cluster={
        "addons": [each for each in ADDONS if each != "prometheus-operator"],
        "kueue": {"fairSharing": True, "podsReadyTimeout": "2h"},
    },
)


@pytest.fixture(scope="module")
def configured(servers, tmp_path_factory):
    """Kueue, started with the file for the administrator."""
    folder = tmp_path_factory.mktemp("configured")
    settings = rendered_settings(Repo(CLAIMING.write(folder / "repo").root))
    assert {"fairSharing", "resources", "waitForPodsReady"} <= settings.keys()
    with control_plane_with_kueue(folder / "servers", settings=settings) as plane:
        yield plane.client


def test_claimed_gpus_are_charged_to_the_quota(configured, tmp_path):
    configured.create(ref("resource.k8s.io/v1", "DeviceClass", "gpu.nvidia.com") | {"spec": {}})
    objects = installed(configured, CLAIMING, tmp_path)
    with submitted(configured, job_of(objects, "first")) as first:
        assert admitted_flavors(configured, first) == {"claimed.claims"}
        [assignment] = workload_of(configured, first)["status"]["admission"]["podSetAssignments"]
        assert assignment["resourceUsage"]["example.com/claimed"] == "3"
        with submitted(configured, job_of(objects, "second")) as second:
            assert lacks_quota(configured, second, "insufficient .*example.com/claimed")


@pytest.mark.parametrize("server", ["kueue", "configured"], ids=["classic", "fair sharing"])
def test_a_guarantee_is_reclaimed_across_departments(servers, server, request, tmp_path):
    """The owner's own department is borrowing, and has the lower weight."""
    client = request.getfixturevalue(server)
    fleet = Fleet(
        "across",
        {"big": gpu_hardware("across"), "other": gpu_hardware("across-other")},
        {"owner": {"big": 8}, "sibling": {"other": 0}, "guest": {"big": 0}},
        {"other": 8},
        {
            ("guest", "borrower"): training_job("big", gpus=8, burst=True),
            ("sibling", "elsewhere"): training_job("other", gpus=8, burst=True),
            ("owner", "rightful"): training_job("big", gpus=8, priority="low"),
        },
        {"home": {"weight": 0.1}, "abroad": {"weight": 100}, "inner": {"parent": "abroad"}},
        {"owner": "home", "sibling": "home", "guest": "inner"},
    )
    objects = installed(client, fleet, tmp_path)
    with (
        submitted(client, job_of(objects, "elsewhere")) as elsewhere,
        submitted(client, job_of(objects, "borrower")) as borrower,
    ):
        assert admitted_flavors(client, elsewhere) == {"other.across"}
        assert admitted_flavors(client, borrower) == {"big.across"}
        with submitted(client, job_of(objects, "rightful")) as rightful:
            assert admitted_flavors(client, rightful) == {"big.across"}
            lost = wait_for_workload(
                client, borrower, "to be preempted", lambda live: holds(live, "Preempted")
            )
            assert condition(lost, "Preempted")["reason"].startswith("InCohort")


def test_a_pod_without_gpus_is_not_charged_to_another_slice_of_its_nodes(kueue, tmp_path):
    """As a launcher is: only the flavors' taints tell the two apart."""
    slices = {"a-small": {"mig": "1g.10gb", "perGpu": 4}, "b-half": {"mig": "3g.40gb", "perGpu": 1}}
    fleet = Fleet(
        "siblings",
        {"mig": gpu_hardware("siblings", model="h100-80gb", slices=slices)},
        {"team": {"a-small": 32, "b-half": 1}},
        components={("team", "run"): training_job("b-half", gpus=1)},
        cluster={"addons": ["gpu-operator"]},
    )
    run = deepcopy(job_of(installed(kueue, fleet, tmp_path), "run"))
    for amounts in run["spec"]["template"]["spec"]["containers"][0]["resources"].values():
        del amounts["nvidia.com/mig-3g.40gb"]
    with submitted(kueue, run) as job:
        assert admitted_flavors(kueue, job) == {"b-half.siblings"}


def test_topology_is_switched_on_under_a_published_run_and_then_changed(kueue, tmp_path):
    components = {("team", name): training_job("big", gpus=8) for name in ("running", "waiting")}
    fleet = Fleet(
        "moving", {"big": gpu_hardware("moving")}, {"team": {"big": 8}}, {}, components, nodes={"big": 2}
    )
    sources = fleet.write(tmp_path / "repo")
    repo = GitRepo.of(Repo(sources.root))

    def publish():
        repo.merge()
        repo.report("publish", "moving")
        files = sorted(repo.files_at("env/moving").items())
        return [body for path, text in files if path.startswith("clusters/") for body in objects_in(text)]

    before = publish()
    install(kueue, before)
    with (
        submitted(kueue, job_of(before, "running")) as running,
        submitted(kueue, job_of(before, "waiting")) as waiting,
    ):
        admitted_flavors(kueue, running)
        sources.edit("platform/platform.yaml", "big", topology={})
        with created(kueue, *watched_nodes(sources, "main")):
            after = publish()
            assert of_kind(after, "Job") == of_kind(before, "Job")
            install(kueue, after)
            assert lacks_quota(kueue, waiting)
            assert not condition(workload_of(kueue, running), "Evicted")
            kueue.delete(running)
            assert admitted_flavors(kueue, waiting) == {"big.moving"}
            assert (
                "topologyAssignment"
                in workload_of(kueue, waiting)["status"]["admission"]["podSetAssignments"][0]
            )

    with pytest.raises(ApiError, match="immutable"):
        kueue.apply(of_kind(before, "ResourceFlavor")[0])
    for name in ("running", "waiting"):
        repo.remove(f"tenants/team/{name}.yaml")
    racked = gpu_hardware("moving", topology={"rack": {"label": "example.com/rack"}})
    for hardware in (racked, gpu_hardware("moving")):
        changed = replace(fleet, hardware={"big": hardware}, components={}).write(
            tmp_path / str(len(hardware))
        )
        repo.write("platform/platform.yaml", (changed.root / "platform/platform.yaml").read_text())
        install(kueue, publish())
