"""With the real Kueue, what `doctor` reports keeps work from running, and what it passes runs."""

import pytest
import yaml

from tests.live.doctor.checkups import (
    CLUSTER,
    TRAIN,
    assert_findings,
    changed,
    install_platform,
    kueue_webhooks,
    limit_range,
    small_platform,
    wait_until_counted,
)
from tests.live.sites import Site
from tests.support.repo import Repo
from tests.testbed.client import condition, holds, ref
from tests.testbed.kueue import API, control_plane_with_kueue
from tests.testbed.processes import wait_for
from tests.testbed.queues import admitted_flavors, lacks_quota, submitted, wait_for_workload, wait_until_idle
from tests.testbed.workloads import created, pods, running_pods, wait_without_pods

NAMESPACE = ref("v1", "Namespace", "capped")
AT_TRAIN = TRAIN, "metadata: {name: train}"
FILE = "controller_manager_config.yaml"


@pytest.fixture(scope="module")
def installed(servers, tmp_path_factory):
    """Kueue manages only namespaces with the label that the Cluster gives them."""
    folder = tmp_path_factory.mktemp("doctor-kueue")
    repo = small_platform(folder / "repo")
    repo.set(CLUSTER, "main", namespaceLabels={"queued": "yes"})
    repo.component("capped", "chat", "type: inference-service\ngpus: 1\nport: 8000\nreplicas: 1")
    config = repo.render().one("ConfigMap", "admin/kueue")
    settings = yaml.safe_load(config["data"][FILE])
    settings["managedJobsNamespaceSelector"] = {"matchLabels": {"queued": "yes"}}
    with control_plane_with_kueue(folder / "plane", settings=settings) as plane:
        rendered = install_platform(plane.client, repo)
        plane.client.patch(config, {"data": {FILE: yaml.safe_dump(settings)}})
        plane.client.wait(rendered.one("LocalQueue"), "to be active", lambda live: holds(live, "Active"))
        yield plane, repo, rendered


@pytest.fixture
def site(installed, tmp_path):
    plane, repo, _ = installed
    yield Site(plane, Repo.example(tmp_path / "repo", repo.root), "prod")
    wait_until_idle(plane.client, "capped")


@pytest.fixture
def job(installed):
    return installed[2].one("Job")


@pytest.fixture
def service(installed):
    return installed[2].one("Deployment")


def errors(site):
    findings = site.report("doctor", code=1)["findings"]
    return {finding["rule"]: f"{finding['message']}. {finding['help']}" for finding in findings}


def test_what_doctor_passes_runs(site, job, service):
    [cluster] = (report := site.report("doctor"))["clusters"]
    assert (report["findings"], cluster["notChecked"]) == ([], [])
    assert site.client.list(API, "Workload") == []
    with created(site.client, job, service):
        running_pods(site.client, job)
        running_pods(site.client, service)
        assert_findings(site, code=0)


def test_a_namespace_outside_kueues_selector(site, job):
    client = site.client
    site.repo.set(CLUSTER, "main", namespaceLabels={})
    with changed(client, NAMESPACE, "/metadata/labels/queued", "no"), submitted(client, job):
        assert 'give main namespaceLabels: {queued: "yes"}' in errors(site)["unmanaged-namespace"]
        assert client.get(job)["spec"]["suspend"] and client.list(API, "Workload") == []
    with submitted(client, job) as live:
        assert admitted_flavors(client, live) == {"plain.prod"}
    wait_without_pods(client, job)


def test_a_namespace_outside_the_webhooks_selector(site, service):
    client, hooks = site.client, kueue_webhooks()
    narrow = [
        hook | {"namespaceSelector": {"matchLabels": {"other": "true"}}}
        for hook in client.get(hooks)["webhooks"]
    ]

    def is_left_alone():
        return "kueue.x-k8s.io/managed" not in str(client.create(service, dry_run=True))

    with changed(client, hooks, "/webhooks", narrow):
        assert "needs other=true, and leaves out capped" in errors(site)["unmanaged-namespace"]
        wait_for("the API server to skip the webhooks", is_left_alone)
        with created(client, service):
            running_pods(client, service)
            assert client.list(API, "Workload") == []
    wait_for("the API server to call them again", lambda: not is_left_alone())


@pytest.mark.parametrize(
    ("defaults", "ours", "kueues"),
    [
        ({"default": {"cpu": "2"}}, "below its request of 12", "requests must not exceed its limits"),
        (
            {"defaultRequest": {"ephemeral-storage": "1Gi"}},
            "Kueue never admits it",
            "ephemeral-storage unavailable",
        ),
    ],
)
def test_a_limit_range_under_which_kueue_admits_nothing(site, job, defaults, ours, kueues):
    with created(site.client, limit_range(**defaults)):
        assert ours in errors(site)["pod-refused"]
        with submitted(site.client, job) as live:
            wait_for_workload(
                site.client,
                live,
                "to be refused",
                lambda own: kueues in condition(own, "QuotaReserved").get("message", ""),
            )


def test_a_quota_that_refuses_what_kueue_has_admitted(site, job):
    client = site.client
    quota = ref("v1", "ResourceQuota", "theirs", "capped") | {"spec": {"hard": {"limits.cpu": "100"}}}
    with created(client, quota):
        wait_until_counted(client, quota)
        assert "counts limits.cpu" in errors(site)["pod-refused"]
        with submitted(client, job) as live:
            admitted_flavors(client, live)
            wait_for(
                "the refusal", lambda: "must specify limits.cpu" in str(client.list("v1", "Event", "capped"))
            )
            assert pods(client, job) == []


def test_an_overhead_that_is_not_declared(site):
    client = site.client
    runtime = ref("node.k8s.io/v1", "RuntimeClass", "kata")
    runtime |= {"handler": "kata", "overhead": {"podFixed": {"cpu": "1"}}}
    (site.repo.root / "tenants/capped/chat.yaml").unlink()
    site.repo.component("capped", "train", "gpus: 4")
    site.repo.set(CLUSTER, "main", pods={"runtimeClass": "kata"})
    with created(client, runtime):
        assert "declare overhead: {cpu: 1}" in errors(site)["runtime-class"]
        with submitted(client, site.repo.render().one("Job")) as live:
            assert lacks_quota(client, live)
        site.repo.set(CLUSTER, "main", pods={"runtimeClass": "kata", "overhead": {"cpu": 1}})
        assert_findings(site, code=0)
        with created(client, job := site.repo.render().one("Job")):
            running_pods(client, job)
