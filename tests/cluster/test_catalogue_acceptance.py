"""The API server takes every example of every type and trait. The client is strict, and fails on any warning."""

from itertools import product

import pytest

from tests.cluster.test_acceptance import differences
from tests.cluster.test_access import READ, WRITE, may
from tests.testbed.client import ApiError, describe, ref
from tests.testbed.showcase import EXAMPLES, in_parallel

RUNS = {"Job", "JobSet", "MPIJob", "PyTorchJob", "RayJob", "TrainJob"}


def pods_of(workload):
    """Each template as a Pod. Pod Security sees no template inside a custom kind, and only warns of others."""
    for pods in workload.pod_sets:
        metadata, spec = pods.template.get("metadata", {}), pods.template["spec"]
        if metadata is spec:
            scaling = ("labels", "annotations", "deploymentStrategy", "minReplicas", "maxReplicas", "scale")
            spec = {name: value for name, value in spec.items() if not name.startswith(scaling)}
        pod = ref("v1", "Pod", "trial", workload.body["metadata"]["namespace"]) | {"spec": spec}
        pod["metadata"] |= {key: metadata[key] for key in ("labels", "annotations") if key in metadata}
        yield pod


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_is_accepted_as_written_and_so_are_its_pods(furnished, showcase, example):
    objects = showcase.objects(example)
    assert objects
    for obj in objects:
        assert differences(obj, furnished.apply(obj, dry_run=True)) == [], describe(obj)
    for workload in showcase.workloads(example):
        pods = list(pods_of(workload))
        assert pods
        for pod in pods:
            furnished.create(pod, dry_run=True)


def test_a_pod_that_is_not_restricted_would_be_refused(furnished, showcase):
    [pod] = pods_of(showcase.workloads("training-job-fine-tune")[0])
    del pod["spec"]["containers"][0]["securityContext"]
    with pytest.raises(ApiError, match=r"violates PodSecurity .*restricted"):
        furnished.create(pod, dry_run=True)


def test_members_read_every_kind_and_delete_runs_only_at_home(furnished, showcase):
    offered = [
        kind for kind in showcase.catalogue.kinds.values() if kind.addon in (None, *showcase.cluster.addons)
    ]
    # The plurals are the server's, so that a wrong one in kinds.yaml shows.
    kinds = {
        (kind.group, entry["name"]): kind.kind
        for kind in offered
        for entry in furnished.resources(kind.api_version)
        if entry["kind"] == kind.kind and "/" not in entry["name"]
    }
    assert {*kinds.values()} >= RUNS
    assert len(kinds) == len(offered)
    actions = [(verb, *resource) for verb, resource in product([*READ, *WRITE, "deletecollection"], kinds)]
    granted = {action for action in actions if action[0] in READ}
    granted |= {("delete", *resource) for resource, kind in kinds.items() if kind in RUNS}
    member = furnished.acting_as("someone", "team-members")
    for namespace, expected in [("team-prod", granted), ("default", set())]:
        answers = in_parallel(member, lambda own, action, at=namespace: may(own, at, *action), actions)
        assert {action for action, allowed in zip(actions, answers, strict=True) if allowed} == expected
