"""`apply` renames a tenant whose quota is full of work, beside the real Kueue."""

from tests.live.sites import Site
from tests.support.renames import rename
from tests.testbed import busy_tenant, inventory
from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.queues import lacks_quota
from tests.testbed.repository import Repository
from tests.testbed.workloads import running_pods


def test_the_work_goes_on_and_its_gpus_are_counted_once(servers, tmp_path):
    with control_plane_with_kueue(tmp_path / "plane") as plane:
        site, client = Site.plain(plane, tmp_path), plane.client
        for name in ("scaled", "nightly"):
            (site.repo.root / f"tenants/team/{name}.yaml").unlink()
        busy_tenant.fill(site.repo, site.env)
        for node in inventory.nodes(Repository(site.repo.root), "main")["h100"]:
            client.create(node)
        site = site.under_git()
        site.apply()
        for kind in ("Job", "Deployment"):
            running_pods(client, site.one(kind))
        before = busy_tenant.identities(client, site.namespace)

        rename(site.repo, "team", "crew", [site.env])
        site.publish()
        assert {(item["action"], item["result"]) for item in site.apply()} == {("patch", "done")}
        assert site.drift() == {}
        assert busy_tenant.identities(client, site.namespace) == before
        assert busy_tenant.can_call_chat(client, site.env)

        site.repo.component("crew", "next", f"gpus: 8\nenv: {site.env}")
        site.publish()
        site.apply()
        assert lacks_quota(client, client.get(site.one("Job", "next")))
        [tenant] = site.report("status", "crew")["tenants"]
        assert [(quota["guaranteed"], quota["used"]) for quota in tenant["quotas"]] == [(9, 9)]
        phases = {item["component"]: item["phase"] for item in tenant["components"]}
        assert (phases["train"], phases["chat"], phases["next"]) == ("running", "running", "queued")
