"""What is imported passes the gate, and renders the quotas and limits that went in."""

import json
from pathlib import Path

import pytest

from gpuplane.compile.queues import shared_manifest, tenant_queues
from gpuplane.load.folder import FolderTree
from gpuplane.model.quantities import parse
from gpuplane.pipeline.sources import read_sources
from tests.importing.inputs import GPU, imported
from tests.testbed import ladders
from tests.testbed.fetch import read_pins
from tests.testbed.fleets import random_fleet
from tests.testbed.upstream import read_documents, upstream

LIMITS = ("nominalQuota", "borrowingLimit", "lendingLimit")


def quotas(objects, wanted, rename=str):
    """By holder, flavor and resource. What can be neither used nor borrowed is left out."""
    rows = (
        (body["metadata"]["name"], flavor["name"], each)
        for body in objects
        if body["kind"] in ("ClusterQueue", "Cohort")
        for group in body["spec"].get("resourceGroups", ())
        for flavor in group["flavors"]
        for each in flavor["resources"]
    )
    return {
        (rename(holder), flavor.partition(".")[0], each["name"]): [
            parse(each[key]) if key in each else None for key in LIMITS
        ]
        for holder, flavor, each in rows
        if wanted(flavor.partition(".")[0], each["name"])
    }


def real(empty, prefix):
    files = sorted(upstream(pin) for pin in read_pins("real-inputs") if f"/{prefix}-" in pin.path)
    result = empty.run("import", *files, "--format", "json")
    assert (result.code, result.findings) == (0, [])
    notes = [
        f"{each['topic']} {each['subject']}: {each['message']}" for each in json.loads(result.out)["notes"]
    ]
    return read_documents(files), empty.render(), "\n".join(notes)


def test_every_real_set_up_has_a_test():
    files = [Path(pin.path) for pin in read_pins("real-inputs")]
    assert {file.name.partition("-")[0] for file in files} == {"odh", "gke", "konflux"}


def test_open_data_hub_keeps_every_number(empty):
    before, rendered, _ = real(empty, "odh")
    expected = quotas(before, lambda *_: True, "{}-prod".format)
    assert expected["team1-prod", "nvidia-a100-80gb", GPU] == [8000, None, None]
    assert quotas(rendered.objects("clusters/"), lambda *_: True) == expected


def test_gke_keeps_its_quotas_and_names_the_limits_that_it_loses(empty):
    before, rendered, notes = real(empty, "gke")
    names = {"cq-team-a": "team-a-prod", "cq-team-b": "team-b-prod", "spot-cq": "gpuplane.prod"}
    expected = quotas(before, lambda *_: True, names.get)
    after = quotas(rendered.objects("clusters/"), lambda *_: True)
    assert {key: each[0] for key, each in after.items()} == {key: each[0] for key, each in expected.items()}
    assert rendered.one("Namespace", "/team-a/")["metadata"]["name"] == "team-a"
    assert "lost ClusterQueue cq-team-a: on on-demand, borrowingLimit 5 of cpu, borrowingLimit 15Gi" in notes
    assert "widened Tenant team-b: by borrowing it can reach 20 CPUs on on-demand, up from 15" in notes
    assert "broken ClusterQueue spot-cq: without a selector it admits nobody" in notes


def test_konflux_keeps_its_cores_and_names_every_other_resource(empty):
    before, rendered, notes = real(empty, "konflux")
    expected = quotas(before, lambda *_: True, "{}-prod".format)
    after = quotas(rendered.objects("clusters/"), lambda *_: True)
    assert after == {key: each for key, each in expected.items() if key[2] in ("cpu", "memory")}
    assert [key for key in expected.keys() - after.keys() if f" {key[2]} (" not in notes] == []


def compiled(root, env):
    """The platform, and its Kueue objects without the gate's time."""
    sources = read_sources(FolderTree(root))
    assert sources.findings == []
    platform = sources.platform
    own = platform.environments[env]
    [cluster] = own.clusters
    objects = list(shared_manifest(own, cluster, platform, platform.settings).objects)
    for tenant in platform.tenants.values():
        objects += tenant_queues(tenant, own, cluster, platform.queue_hardware(tenant, own, cluster))
    return platform, objects


def tree_of(objects):
    return {
        body["metadata"]["name"]: body["spec"].get("cohortName") or body["spec"].get("parentName")
        for body in objects
        if body["kind"] in ("ClusterQueue", "Cohort")
    }


@pytest.mark.parametrize(
    ("make", "seed"),
    [
        *((random_fleet, seed) for seed in range(8)),
        *((make, seed) for make in (ladders.with_departments, ladders.with_mig) for seed in range(3)),
        (ladders.with_topology, 0),
    ],
)
def test_rendered_queues_come_back_the_same(empty, make, seed):
    fleet = make("lab", seed)
    fleet.without(fleet.components).write(original := empty.root.parent / "original")
    platform, before = compiled(original, "lab")

    def counted(name, resource):
        gpu = platform.hardware[name].resource
        return resource == gpu if gpu else resource in ("cpu", "memory")

    def stated(objects):
        found = quotas(objects, counted).items()
        return {key: each for key, each in found if key[0].endswith("-lab") or each != [0, None, None]}

    imported(empty, before)
    again, after = compiled(empty.root, "lab")
    assert stated(after) == stated(before) != {}
    assert tree_of(after) == tree_of(before)
    for name in {key[1] for key in stated(before)}:
        old, new = platform.hardware[name], again.hardware[name]
        assert (new.node_labels, new.taints, list(new.topology)) == (
            old.node_labels,
            old.taints,
            list(old.topology),
        )
    assert imported(empty, before).files == {}
    if seed == 0:
        assert empty.check().findings == []


def test_the_examples_rendered_folders_come_back_the_same(repo, empty):
    before = repo.render("--env", "prod")
    for cluster in sorted((repo.out / "prod/clusters").iterdir()):
        result = empty.run("import", cluster, "--cluster", cluster.name)
        assert result.code == 0, result.out + result.err
    old, new = (
        quotas(
            each.objects("clusters/"), lambda name, resource: resource == ("cpu" if name == "cpu" else GPU)
        )
        for each in (before, empty.render())
    )
    assert new == old != {}
