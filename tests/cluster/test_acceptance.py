"""The API server takes all that the example renders. The client is strict, and fails on any warning."""

import pytest

from tests.testbed.client import ApiError, ApiWarning, describe, ref
from tests.testbed.processes import wait_for
from tests.testbed.workloads import job_of, of_kind, pod_of, renamed


def differences(written, live, path=""):
    """Where the live object does not hold what was written. Fields that the server adds are none."""
    if isinstance(written, dict) and isinstance(live, dict):
        return [d for key in written for d in differences(written[key], live.get(key), f"{path}.{key}")]
    if isinstance(written, list) and isinstance(live, list) and len(written) == len(live):
        return [d for i, item in enumerate(written) for d in differences(item, live[i], f"{path}[{i}]")]
    # Go leaves out a field that has its zero value.
    return [] if written == live or (live is None and not written) else [(path, written, live)]


def test_every_environment_reaches_its_clusters(rendered):
    environments = {
        name: {
            namespace["metadata"]["labels"]["cost/environment"] for namespace in of_kind(objects, "Namespace")
        }
        for name, objects in rendered.items()
    }
    assert environments == {"onprem": {"dev", "staging", "prod"}, "cloud": {"prod"}}


def test_no_object_has_two_owners(cluster):
    names = [describe(obj) for obj in cluster.objects]
    assert len(names) == len(set(names))


def test_every_object_reads_back_as_written(cluster):
    changed = {describe(obj): differences(obj, cluster.client.get(obj)) for obj in cluster.objects}
    assert {name: fields for name, fields in changed.items() if fields} == {}


def test_a_second_apply_changes_nothing(cluster):
    def apply_undisturbed(obj):
        before, after = cluster.client.get(obj), cluster.client.apply(obj, dry_run=True)
        return (before, after) if cluster.client.get(obj) == before else None

    for obj in cluster.objects:
        before, after = wait_for(f"controllers to leave {describe(obj)}", lambda o=obj: apply_undisturbed(o))
        assert after == before


def test_every_pod_is_accepted(cluster):
    for workload in of_kind(cluster.objects, "Job", "Deployment"):
        accepted = cluster.client.create(pod_of(workload, "trial"), dry_run=True)
        assert (
            differences(workload["spec"]["template"]["spec"]["containers"], accepted["spec"]["containers"])
            == []
        )


def test_pod_security_is_enforced_and_warned_of_in_every_namespace(cluster):
    job = renamed(of_kind(cluster.objects, "Job")[0], "privileged")
    job["spec"]["template"]["spec"]["containers"][0]["securityContext"] = {"privileged": True}
    for namespace in of_kind(cluster.objects, "Namespace"):
        job["metadata"]["namespace"] = namespace["metadata"]["name"]
        with pytest.raises(ApiWarning, match=r"would violate PodSecurity .*restricted"):
            cluster.client.create(job, dry_run=True)
        with pytest.raises(ApiError, match=r"violates PodSecurity .*restricted"):
            cluster.client.create(pod_of(job, "privileged"), dry_run=True)


def test_an_unknown_field_would_be_refused(onprem):
    job = renamed(job_of(onprem.objects, "sft-run"), "misspelt")
    job["spec"]["suspended"] = True
    queue = ref("kueue.x-k8s.io/v1beta2", "ClusterQueue", "outdated") | {"spec": {"cohort": "prod"}}
    for obj in (job, queue):
        with pytest.raises(ApiError, match="field not declared in schema"):
            onprem.client.apply(obj, dry_run=True)
