"""The API server takes all that the hardware guide renders, and gives it back as written."""

from tests.cluster.test_acceptance import differences
from tests.hardware.guide import guide, with_a_run_on_each
from tests.testbed.client import ref
from tests.testbed.workloads import of_kind, pod_of


def test_every_object_and_pod_is_accepted(equipped, repo):
    client, result = equipped.client, with_a_run_on_each(guide(repo)).render("--env", "research")
    objects = [obj for obj in result.objects("clusters/") if obj["kind"] != "ClusterPolicy"]
    new_kinds = {
        "Topology",
        "AdmissionCheck",
        "ProvisioningRequestConfig",
        "HardwareProfile",
        "ResourceClaimTemplate",
    }
    assert new_kinds <= {obj["kind"] for obj in objects}
    for name in ("gpu-operator", "kueue-system"):
        client.apply(ref("v1", "Namespace", name))
    for obj in objects:
        assert differences(obj, client.apply(obj)) == []
        if obj["kind"] == "ResourceQuota":
            client.wait(obj, "to be counted", lambda live: live["status"].get("used"))
    for job in of_kind(objects, "Job"):
        pod = pod_of(job, "trial")
        assert (
            differences(pod["spec"]["containers"], client.create(pod, dry_run=True)["spec"]["containers"])
            == []
        )
