"""`drift`, `apply` and `doctor` beside the real Kueue and its webhooks."""

from tests.live.sites import Site, add
from tests.testbed.client import holds
from tests.testbed.kueue import control_plane_with_kueue
from tests.testbed.processes import wait_for
from tests.testbed.queues import admitted_flavors
from tests.testbed.workloads import pods


def test_admission_and_eviction_are_not_drift_and_a_stopped_queue_is_found(servers, tmp_path):
    with control_plane_with_kueue(tmp_path / "plane") as plane:
        site, client = Site.published(plane, tmp_path), plane.client
        site.apply()
        job, service, queue = site.one("Job"), site.one("Deployment", "chat"), site.one("ClusterQueue")
        job = client.get(job)
        assert admitted_flavors(client, job) == {f"h100.{site.env}"}
        assert "kueue.x-k8s.io/managed" in client.get(service)["spec"]["template"]["metadata"]["labels"]
        assert site.drift() == {}

        [pod] = wait_for("the run's pod", lambda: pods(client, job))
        site.edit(job, add("/metadata/labels/cost~1center", "cc-9"))
        site.edit(service, add("/spec/template/spec/tolerations/-", {"operator": "Exists"}))
        assert [each["result"] for each in site.apply()] == ["done", "done"]
        assert site.drift() == {}
        assert [each["metadata"]["uid"] for each in pods(client, job)] == [pod["metadata"]["uid"]]
        assert "queues" in site.report("doctor", code=1)["clusters"][0]["passed"]

        site.edit(queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
        client.wait(job, "to be evicted", lambda live: live["spec"]["suspend"])
        client.wait(queue, "to stop", lambda live: not holds(live, "Active"))
        assert site.drift() == {("patch", "ClusterQueue", site.namespace): ["spec.stopPolicy"]}
        [inactive] = (f for f in site.report("doctor", code=1)["findings"] if f["rule"] == "inactive-queue")
        assert "is stopped" in inactive["message"]

        site.apply()
        assert admitted_flavors(client, job) == {f"h100.{site.env}"}
        assert site.drift() == {}
