"""What edits keep in a real cluster: a service's replicas, and a run's folder with one writer at a time."""

from tests.live.sites import Site
from tests.testbed import inventory
from tests.testbed.client import condition
from tests.testbed.control_plane import control_plane
from tests.testbed.inventory import volume_for
from tests.testbed.repository import Repository
from tests.testbed.upstream import crds
from tests.testbed.workloads import pod_of


def test_apply_keeps_replicas_when_an_autoscaler_arrives_and_sets_them_when_it_goes(site):
    def release(replicas, version=1):
        spec = f"type: inference-service\ngpus: 1\nimage: ghcr.io/acme/chat:v{version}\nreplicas: {replicas}"
        site.component("chat", spec)
        site.publish()
        site.apply()
        assert site.drift() == {}
        return site.client.get(site.one("Deployment", "chat"))

    fixed, scaled = release(3), release("{min: 2, max: 6}")
    assert (scaled["spec"], scaled["metadata"]["generation"]) == (
        fixed["spec"],
        fixed["metadata"]["generation"],
    )
    site.client.patch(
        scaled, {"spec": {"replicas": 5}}, subresource="scale", manager="kube-controller-manager"
    )
    assert site.drift() == {}
    assert release("{min: 2, max: 6}", 2)["spec"]["replicas"] == 5
    assert release(3, 2)["spec"]["replicas"] == 3


def test_a_run_starts_on_no_node_while_the_run_before_it_can_still_write(servers, tmp_path):
    with control_plane(tmp_path / "plane", crds("kueue")) as plane:
        assert_takes_turns(Site.published(plane, tmp_path))


def assert_takes_turns(site):
    def pod(name, more=""):
        """Returns a pod of the published run. Its Job stays suspended, as there is no Kueue here."""
        site.component("train", f"gpus: 1\ntraits: [{{checkpoint: {{volume: data}}}}]\n{more}")
        site.publish()
        site.apply()
        job = site.one("Job", "train")
        body = pod_of(job, name)
        body["metadata"]["labels"] = job["spec"]["template"]["metadata"]["labels"]
        return body

    client, old, new = site.client, pod("old"), pod("new", "attempt: 2")
    nodes = inventory.nodes(Repository(site.repo.root), "main")["h100"][:2]
    for body in (*nodes, volume_for(site.one("PersistentVolumeClaim"))):
        client.create(body)
    client.wait(client.create(old), "to run", lambda live: live["status"]["phase"] == "Running")
    waiting = client.wait(client.create(new), "to be tried", lambda live: condition(live, "PodScheduled"))
    assert "2 node(s) didn't match pod anti-affinity" in condition(waiting, "PodScheduled").get("message", "")
    client.delete(old)
    client.wait(new, "to run", lambda live: live["status"]["phase"] == "Running")
