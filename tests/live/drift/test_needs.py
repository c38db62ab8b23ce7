"""`apply` deletes nothing that a change still needs, if it could not make that change."""

from contextlib import contextmanager

from tests.live.sites import Site, requests_sent
from tests.support.renames import rename
from tests.testbed.client import ref

TENANT = "tenants/team/tenant.yaml"


@contextmanager
def name_taken(client, obj):
    """Someone else makes an object of this name just before `apply` does, so the server refuses its write."""
    other, made = client.for_thread(), []
    stub = obj | {
        "metadata": {key: obj["metadata"][key] for key in obj["metadata"].keys() & {"name", "namespace"}}
    }

    stub["metadata"]["labels"] = {"owner": "other"}

    def interlope(method, path):
        is_its_path = f"/{obj['kind'].lower()[:-1]}" in path and path.endswith(f"/{obj['metadata']['name']}")
        if method == "PATCH" and is_its_path and not made:
            made.append(other.create(stub))

    with requests_sent(interlope):
        yield
    client.delete(*made)
    client.wait_gone(obj)


def results(actions):
    return {(item["action"], item["kind"], item["name"]): item["result"] for item in actions}


def test_a_renamed_tenant_keeps_its_old_run_until_the_new_one_is_written(site):
    site.apply()
    old = site.one("Job")
    site.component("train", "gpus: 4")
    rename(site.repo, "team", "crew", [site.env])
    site.publish()
    with name_taken(site.client, site.one("Job")):
        assert results(site.apply(code=3))["delete", "Job", old["metadata"]["name"]] == "skipped"
    assert site.client.get(old)
    site.apply()
    assert site.client.get(old) is None


def test_a_caller_keeps_its_way_to_a_service_that_could_not_be_replaced(site):
    site.repo.tenant("caller", f"quota: {{{site.env}: {{h100: 0}}}}")
    spec = "type: inference-service\ngpus: 1\nport: 8000\ntraits: [allow-from: {tenants: [caller]}]"
    site.component("first", spec)
    site.publish()
    site.apply()
    policies = [obj for obj in site.objects() if obj["metadata"]["name"].startswith("first.")]
    assert {obj["metadata"]["labels"]["cost/project"] for obj in policies} == {"team", "caller"}
    site.repo.remove("tenants/team/first.yaml")
    site.component("second", spec)
    site.publish()
    with name_taken(site.client, site.one("Service", "second")):
        site.apply(code=3)
    assert all(map(site.client.get, policies))
    site.apply()
    assert not any(map(site.client.get, policies))


def test_a_queue_is_not_pointed_at_a_flavor_that_could_not_be_created(site):
    site.apply()
    before = site.client.get(site.one("ClusterQueue"))["spec"]
    node = {"node": {"cpu": 8, "memory": "32Gi"}, "nodeLabels": {"example.com/pool": "small"}}
    site.repo.add("platform/small.yaml", "Hardware", "small", node)
    site.repo.edit("platform/platform.yaml", "  nodes:\n", "  nodes:\n    small: 1\n")
    site.repo.set(TENANT, "team", quota={site.env: {"h100": 16, "small": {"cpu": 4, "memory": "16Gi"}}})
    site.publish()
    with name_taken(site.client, site.one("ResourceFlavor", "small")):
        assert results(site.apply(code=3))["patch", "ClusterQueue", site.namespace] == "skipped"
    assert site.client.get(site.one("ClusterQueue"))["spec"] == before
    site.apply()
    assert site.drift() == {}


def test_what_a_run_that_is_left_alone_mounts_is_left_too(site):
    job = site.one("Job")
    job["spec"]["template"]["spec"]["volumes"].append({"name": "old", "configMap": {"name": "mounted"}})
    site.client.create(site.one("Namespace"))
    site.client.apply(job, manager="gpuplane")
    mounted, unused = site.stray("mounted"), site.stray("unused")
    [left] = (item for item in site.apply(code=1) if item["name"] == "mounted")
    assert left["result"] == "left" and job["metadata"]["name"] in left["reason"]
    assert (bool(site.client.get(mounted)), bool(site.client.get(unused))) == (True, False)
    site.client.delete(job)
    site.client.wait_gone(job)
    site.apply()
    assert site.client.get(mounted) is None


def test_the_old_objects_stay_while_a_new_one_is_still_being_deleted(site):
    site.apply()
    service = site.one("Service", "chat")
    site.edit(service, {"metadata": {"finalizers": ["example.com/hold"]}})
    site.client.delete(service)
    site.stray("old", labels=service["metadata"]["labels"])
    assert results(site.apply(code=1))["delete", "ConfigMap", "old"] == "skipped"
    site.edit(service, {"metadata": {"finalizers": None}})
    site.apply()
    assert site.client.get(ref("v1", "ConfigMap", "old", site.namespace)) is None


def test_it_refuses_to_replace_a_queue_that_work_stays_in(commons, tmp_path):
    """With nothing published, the gate does not know what runs."""
    site = Site.plain(commons, tmp_path)
    site.apply()
    rename(site.repo, "team", "crew", [site.env], queues=False)
    for queues, kind in (
        ({}, "LocalQueue team-queue"),
        ({"local": "team-queue"}, f"ClusterQueue {site.namespace}"),
    ):
        site.repo.set("tenants/crew/tenant.yaml", "crew", queues={site.env: queues})
        with requests_sent() as sent:
            refused = site.run("apply", "--yes")
        assert (
            refused.code == 1
            and f"uses the {kind}" in refused.err
            and "tenants/crew/tenant.yaml" in refused.err
        )
        assert {method for method, _ in sent} == {"GET"}
