"""The commands that need a server work in the stored repository, against real servers."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.compatibility.stored import WAITING, assert_kept, release_everywhere
from tests.importing.inputs import flavor, gpus, queue
from tests.live.cost.exporters import Exporters, stamped
from tests.live.scenes import Scene
from tests.live.sites import Site
from tests.release.small import change_templates, errors
from tests.testbed import inventory
from tests.testbed.client import describe, ref
from tests.testbed.control_plane import control_plane
from tests.testbed.kueue_records import Records, short_of_quota
from tests.testbed.prometheus import prometheus
from tests.testbed.repository import Repository
from tests.testbed.upstream import crds
from tests.testbed.workloads import created, job_of, of_kind

OLD_FIELD_MANAGER = "gpuplane"


@pytest.fixture
def prod(servers, old, tmp_path):
    """A cluster with the old release of prod, as the old `apply` wrote it. The run augment has finished."""
    with control_plane(tmp_path / "plane", [*crds("kueue"), *crds("jobset"), *crds("kuberay")]) as plane:
        site = Site(plane, old, "prod")
        for nodes in inventory.nodes(Repository(old.root), "main").values():
            for node in nodes:
                plane.client.create(node)
        for obj in site.objects():
            plane.client.apply(obj, manager=OLD_FIELD_MANAGER)
            if obj["kind"] == "ResourceQuota":
                plane.client.wait(obj, "to be counted", lambda live: live["status"].get("used"))
        Scene(plane, old).finish("augment", manager=OLD_FIELD_MANAGER)
        yield site


def drift(site):
    assert site.drift() == {}


def status(site):
    tenants = {tenant["name"]: tenant["components"] for tenant in site.report("status")["tenants"]}
    assert {
        item["component"]: item["phase"] for item in tenants["vision"] if item["component"] != "detect"
    } == {
        "augment": "succeeded",
        "vendor": "queued",
        "grid": "queued",
        "tune": "queued",
    }


def runs(site):
    found = {item["component"]: item["phase"] for item in site.report("runs", "vision")["runs"]}
    assert (found["augment"], found["vendor"]) == ("succeeded", "queued")


def logs(site):
    """No kubelet here has logs, so this finds an old run that has no pod yet."""
    result = site.run("logs", "vision/vendor")
    assert (result.code, result.out, "is queued" in result.err) == (0, "", True), result.err


def shell(site):
    result = site.run("shell", "vision/augment")
    assert (result.code, "there is no running pod to enter" in result.err) == (1, True), result.err


def cancel(site):
    job = site.client.get(job_of(site.objects(), "vendor"))
    workload = Records(site.client).write(job, short_of_quota())
    assert site.report("cancel", "vision/vendor")["outcome"] == "cancelled"
    assert site.client.get(workload)["spec"]["active"] is False
    assert site.drift() == {}


def doctor(site):
    """Kueue does not run in this cluster, so doctor misses its settings, and the services' pods have no quota.

    The old release has no limits on members.
    """
    storage = ref("storage.k8s.io/v1", "StorageClass", "cephfs") | {"provisioner": "example.com/none"}
    assert "storage-class" in errors(site.report("doctor", code=1))
    with created(site.client, storage):
        report = site.report("doctor", code=1)
    assert {*errors(report)} - {"unqueued-pod", "uncounted-pod"} == {"kueue-settings", "member-limits"}
    assert {"kinds", "storage-classes", "node-counts", "allocatable"} <= {*report["clusters"][0]["passed"]}


def cost(site):
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(days=1)
    scraped = Exporters(start, (-1, 3))
    scraped.namespace("nlp", "prod", "cc-1")
    scraped.pod("nlp-prod/train", "h100-0", 2, **stamped("train", "h100"))
    with prometheus(site.plane.folder) as server:
        server.write(scraped.series)
        period = ("--from", start.isoformat(), "--to", (start + timedelta(hours=2)).isoformat())
        [row] = site.repo.report("cost", *period, "--prometheus", server.url)["rows"]
    assert (row["tenant"], row["allocatedHours"], row["cost"]) == ("nlp", 4, 10)


def rerun(site):
    job = job_of(site.objects(), "augment")
    finished = site.client.get(job)["metadata"]["uid"]
    result = site.run("rerun", "vision/augment")
    assert result.code == 0, result.err
    site.apply()
    assert site.client.get(job)["metadata"]["uid"] != finished


def retire(site):
    assert [item["component"] for item in site.report("retire")["marked"]] == ["augment"]
    assert "stopped: true" in site.repo.read("tenants/vision/augment.yaml")
    site.repo.git("checkout", "tenants")


def schemas_pull(site):
    site.repo.report("schemas", *site.arguments("pull"))
    assert list(site.repo.root.glob("platform/schemas/main/*"))
    assert errors(site.repo.report("check")) == []


def import_cluster(site):
    with created(site.client, flavor("a100"), queue("adopted", a100=gpus(4))):
        site.repo.report(*site.arguments("import"))
    assert "a100" in site.repo.read("tenants/adopted/tenant.yaml")


def apply(site):
    """Releases a change of the platform, with all that the steps before wrote, and applies it."""
    lasting = of_kind(site.objects(), "Job", "JobSet", "RayJob", "PersistentVolumeClaim")

    def identities():
        live = map(site.client.get, lasting)
        return {
            describe(obj): (obj["metadata"]["uid"], obj["metadata"]["labels"], obj["spec"]) for obj in live
        }

    before = identities()
    change_templates(site.repo)
    site.repo.merge()
    release_everywhere(site.repo)
    assert ("patch", "Deployment", "chat") in site.drift()
    site.apply()
    assert site.drift() == {}
    assert identities() == before


# Each function uses one command. They run in this order, in one cluster.
USES = {
    "drift": drift,
    "status": status,
    "runs": runs,
    "logs": logs,
    "shell": shell,
    "doctor": doctor,
    "cost": cost,
    "retire": retire,
    "rerun": rerun,
    "cancel": cancel,
    "schemas pull": schemas_pull,
    "import": import_cluster,
    "apply": apply,
}


def test_every_live_command_works_and_keeps_what_is_published(prod, before):
    for use in USES.values():
        use(prod)
    assert_kept(before, prod.repo, WAITING)
