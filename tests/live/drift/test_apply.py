"""What `apply` does, in which order, and what it never does."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from gpuplane.http_client import UnreachableError
from tests.live.sites import RBAC, Site, add, requests_sent
from tests.testbed.client import ApiError, ref
from tests.testbed.kueue import admit
from tests.testbed.processes import wait_for
from tests.testbed.workloads import pods, wait_without_pods

# The real command, killed as soon as the server has taken a write to a path that holds the first argument.
KILLED_AFTER = """
import os, signal, sys
from gpuplane.cli.main import main
from gpuplane.cluster.transport import Transport
send = Transport.send
def fatal(self, what, method, path, *rest, **options):
    answer = send(self, what, method, path, *rest, **options)
    if method != "GET" and sys.argv[1] in path:
        os.kill(os.getpid(), signal.SIGKILL)
    return answer
Transport.send = fatal
main(sys.argv[2:])
"""


def test_it_asks_first_and_then_isolates_before_it_starts_anything(site, monkeypatch):
    def answering(text):
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "w") as keyboard, os.fdopen(theirs) as terminal:
            print(text, file=keyboard, flush=True)
            monkeypatch.setattr(sys, "stdin", terminal)
            return site.run("apply")

    with requests_sent() as sent:
        unasked, declined = site.run("apply"), answering("")
    assert unasked.code == 1 and "--yes" in unasked.err
    assert declined.code == 1 and f"create   Namespace {site.namespace}" in declined.out
    assert {method for method, _ in sent} == {"GET"}

    with requests_sent() as sent:
        assert answering("y").code == 0
    written = [path.split("/")[-2] for method, path in sent if method == "PATCH"]
    for earlier, later in [
        ("namespaces", "networkpolicies"),
        ("resourceflavors", "clusterqueues"),
        ("clusterqueues", "localqueues"),
        *(
            (each, "jobs")
            for each in ("networkpolicies", "resourcequotas", "localqueues", "persistentvolumeclaims")
        ),
        ("deployments", "horizontalpodautoscalers"),
    ]:
        assert earlier not in written[written.index(later) :]
    [entry] = site.client.get(site.one("Role"))["metadata"]["managedFields"]
    assert (entry["manager"], entry["operation"]) == ("gpuplane", "Apply")


def test_it_converges_after_being_killed(site):
    def killed_after(path):
        arguments = ["--repo", site.repo.root, *site.arguments("apply", "--yes")]
        done = subprocess.run([sys.executable, "-c", KILLED_AFTER, path, *arguments], capture_output=True)
        assert done.returncode == -signal.SIGKILL, done.stderr

    killed_after("/networkpolicies/")
    assert site.client.get(site.one("Namespace")) and not site.client.get(site.one("Job"))

    binding = site.one("RoleBinding")
    site.client.create(
        binding | {"roleRef": binding["roleRef"] | {"kind": "ClusterRole", "name": "cluster-admin"}}
    )
    assert ("replace", "RoleBinding", "member") in site.drift()
    killed_after("/rolebindings/")
    assert site.client.get(binding) is None

    site.apply()
    assert site.drift() == {}
    assert site.client.get(binding)["roleRef"] == binding["roleRef"]


def test_a_cluster_that_is_lost_midway_says_to_apply_again(site):
    def cut(method, path):
        if method == "PATCH" and "/networkpolicies/" in path:
            raise UnreachableError("cannot reach cluster main")

    with requests_sent(cut):
        result = site.run("apply", "--yes")
    assert result.code == 3 and "cannot reach cluster main" in result.err and "Run apply again" in result.err


def test_a_new_release_spares_a_running_run_and_a_removed_tenant_keeps_its_data(site):
    site.apply()
    job, service, claim = site.one("Job"), site.one("Deployment", "chat"), site.one("PersistentVolumeClaim")
    admit(site.client, job)
    [pod] = wait_for("the run's pod", lambda: pods(site.client, job))
    spec = site.client.get(job)["spec"]
    site.edit(
        job, {"metadata": {"labels": {"cost/project": "other"}}, "spec": {"ttlSecondsAfterFinished": 0}}
    )
    site.edit(service, {"spec": {"replicas": 2}}, "gpuplane")
    site.repo.set("tenants/team/tenant.yaml", "team", costCenter="cc-2", egress=[])
    site.component("chat", "type: inference-service\ngpus: 1\nport: 8000\nreplicas: {min: 1, max: 3}")
    site.publish()
    site.apply()
    assert site.drift() == {}
    assert site.client.get(job)["spec"] == spec
    assert [each["metadata"]["uid"] for each in pods(site.client, job)] == [pod["metadata"]["uid"]]
    assert site.client.get(service)["spec"]["replicas"] == 2
    assert len(site.client.get(site.one("NetworkPolicy", "allow"))["spec"]["egress"]) == 2

    kept = [site.one("Namespace"), site.one("NetworkPolicy", "default-deny"), claim]
    for obj in kept:
        site.edit(obj, {"metadata": {"annotations": None}})
    site.repo.remove("tenants/team")
    site.repo.write("tenants/.keep", "")
    site.publish()
    deleted = [each["kind"] for each in site.apply()]
    assert deleted.index("Job") < deleted.index("ClusterQueue") < deleted.index("NetworkPolicy")
    wait_without_pods(site.client, job)
    wait_without_pods(site.client, service)
    assert not any("deletionTimestamp" in site.client.get(obj)["metadata"] for obj in kept)
    assert len(site.report("drift")["clusters"][0]["kept"]) == len(kept)


def test_it_takes_over_only_a_namespace_that_is_adopted(commons, tmp_path):
    site = Site.plain(commons, tmp_path)
    namespace = ref("v1", "Namespace", site.namespace)
    namespace["metadata"]["labels"] = {"owner": "legacy"}
    commons.client.apply(namespace, manager="kubectl")
    role = commons.client.create(ref(RBAC, "Role", "member", site.namespace))
    with requests_sent() as sent:
        refused = site.run("apply", "--yes")
    assert refused.code == 1 and f"Namespace {site.namespace}, Role {site.namespace}/member" in refused.err
    assert {method for method, _ in sent} == {"GET"}

    site.repo.set("tenants/team/tenant.yaml", "team", namespaces={site.env: site.namespace})
    site = site.under_git()
    assert [key for key in site.drift() if key[0] == "conflict"] == [("conflict", "Role", "member")]
    commons.client.delete(role)
    site.apply()
    assert site.drift() == {}
    assert {"owner": "legacy", "cost/project": "team"}.items() <= site.client.get(namespace)["metadata"][
        "labels"
    ].items()


def test_what_appears_after_it_has_looked_is_spared_and_holds_back_the_workloads(site):
    policy = ref("networking.k8s.io/v1", "NetworkPolicy", "default-deny", site.namespace) | {"spec": {}}
    other, made = site.client.for_thread(), []

    def interlope(method, path):
        if method == "PATCH" and path.endswith("/default-deny") and not made:
            made.append(other.create(policy))

    with requests_sent(interlope):
        results = {(each["kind"], each["name"]): each["result"] for each in site.apply(code=3)}
    assert (results["NetworkPolicy", "default-deny"], results["Deployment", "chat"]) == ("failed", "skipped")
    assert site.client.get(policy) == made.pop()
    site.client.delete(policy)
    site.apply()

    orphan = site.stray("orphan")

    def swap(method, path):
        if method == "DELETE" and not made:
            other.delete(orphan)
            made.append(site.stray("orphan", labels={}))

    with requests_sent(swap):
        assert [each["result"] for each in site.apply(code=3)] == ["failed"]
    assert [site.client.get(orphan)] == made


def test_it_refuses_where_argo_cd_is_in_charge(site):
    site.apply()
    orphan, service = site.stray("orphan"), site.one("Service", "chat")
    key, application = "argocd.argoproj.io/tracking-id", f"{site.env}.main.team.workloads"
    site.edit(service, {"metadata": {"annotations": {key: f"{application}:/Service:x/chat"}}})
    tracked = site.run("apply", "--yes")
    assert tracked.code == 1 and application in tracked.err

    site.edit(service, {"metadata": {"annotations": {key: None}}})
    root = ref("argoproj.io/v1alpha1", "Application", f"{site.env}.gpuplane", "default")
    root["metadata"]["labels"] = orphan["metadata"]["labels"]
    site.client.create(root | {"spec": {"project": "default", "destination": {}}})
    bootstrapped = site.run("apply", "--yes")
    assert bootstrapped.code == 1 and f"{site.env}.gpuplane" in bootstrapped.err
    assert site.drift() == {("delete", "ConfigMap", "orphan"): []}


def test_a_volume_that_cannot_be_changed_back_is_left_and_never_replaced(site):
    claim = site.one("PersistentVolumeClaim")
    site.client.create(site.one("Namespace"))
    larger = claim["spec"] | {"resources": {"requests": {"storage": "20Gi"}}}
    live = site.client.create(claim | {"spec": larger})
    site.edit(live, add("/metadata/labels/cost~1center", "cc-9"))
    site.apply(code=1)
    assert site.drift() == {("manual", "PersistentVolumeClaim", "data"): ["spec.resources.requests.storage"]}
    assert site.client.get(claim)["metadata"]["uid"] == live["metadata"]["uid"]
    with pytest.raises(ApiError, match=r"immutable|less than"):
        site.client.apply(claim, force=True, dry_run=True)
