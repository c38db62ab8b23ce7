"""Changes of topology against what is published."""

import pytest

from tests.support.git import GitRepo
from tests.support.repo import Repo, objects_in
from tests.testbed.fleets import Fleet, service, training_job
from tests.testbed.ladders import gpu_hardware

PLATFORM = "platform/platform.yaml"
KUEUE = "clusters/main/admin/kueue.yaml"


@pytest.fixture(scope="module")
def _published(tmp_path_factory):
    hardware = {"big": gpu_hardware("big"), "other": gpu_hardware("other")}
    components = {("team", "run"): training_job("big", gpus=1), ("team", "api"): service("big", gpus=1)}
    fleet = Fleet("prod", hardware, {"team": {"big": 8, "other": 8}}, {}, components, cluster={"kueue": {}})
    repo = GitRepo.of(Repo(fleet.write(tmp_path_factory.mktemp("published") / "repo").root))
    repo.report("publish", "prod")
    return repo


@pytest.fixture
def live(_published, tmp_path):
    return _published.copy(tmp_path)


def publish(repo):
    """The names of the flavors, which the queue must list too."""
    repo.merge()
    repo.report("publish", "prod")
    objects = [
        body
        for path, text in repo.files_at("env/prod").items()
        if "clusters/" in path
        for body in objects_in(text)
    ]
    names = [body["metadata"]["name"] for body in objects if body["kind"] == "ResourceFlavor"]
    [queue] = [body for body in objects if body["kind"] == "ClusterQueue"]
    assert [flavor["name"] for flavor in queue["spec"]["resourceGroups"][0]["flavors"]] == names
    return names


def test_topology_is_switched_on_only_so_that_a_published_run_stays_admissible(live):
    live.set(PLATFORM, "big", topology={})
    [finding] = [each for each in live.check().findings if each["severity"] == "error"]
    assert finding["rule"] == "in-use"
    assert "as long as other in the same queue has none" in finding["message"]

    live.set(PLATFORM, "other", topology={})
    assert publish(live) == ["big.prod", "other.prod"]

    live.set(PLATFORM, "big", topology={"rack": {"label": "example.com/rack"}})
    assert [rule for rule, _, _ in live.check().places] == ["in-use"]

    live.set("tenants/team/run.yaml", "run", stopped=True)
    assert publish(live) == ["big.prod.2", "other.prod"]
    assert b"gpuplane.dev/flavor: big.prod.2" in live.workloads("prod", "team")["api"]
    live.report("verify", "prod")

    live.report("rollback", "prod")
    assert b"name: big.prod.3" in live.files_at("env/prod")["clusters/main/shared/queues.yaml"]


def test_the_administrators_file_is_verified_and_removed_like_any_other(live):
    live.edit_branch("env/prod", {KUEUE: live.files_at("env/prod")[KUEUE].replace(b"30m", b"5m")})
    assert [(each["rule"], each["file"]) for each in live.report("verify", "prod", code=1)["findings"]] == [
        ("edited", KUEUE)
    ]
    live.edit(PLATFORM, "  kueue: {}\n", "")
    publish(live)
    assert KUEUE not in live.files_at("env/prod")


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ({"resource": "amd.com/gpu"}, "nvidia.com/gpu on big"),
        ({"deviceClass": "gpu.nvidia.com"}, "way of asking"),
    ],
)
def test_the_devices_of_a_published_run_stay(live, change, lost):
    live.set(PLATFORM, "main", addons=["dra"])
    live.set(PLATFORM, "big", **change)
    [finding] = [each for each in live.check().findings if each["severity"] == "error"]
    assert finding["rule"] == "in-use"
    assert lost in finding["message"]


def test_a_plan_names_a_change_of_department(live):
    live.add("platform/science.yaml", "Department", "science", "weight: 2")
    live.set("tenants/team/tenant.yaml", "team", department="science")
    assert "its department goes from none to science" in live.run("plan", "--base", "main").out
