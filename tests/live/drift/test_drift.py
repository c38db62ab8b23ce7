"""`drift` against a real API server, and that `apply` then removes what it found."""

import json
from collections import Counter

from gpuplane.cluster import client as client_module
from tests.golden.test_catalogue import ACCEPTED, lab_with
from tests.live.sites import RBAC, Site, add, requests_sent
from tests.testbed.client import ref
from tests.testbed.kueue import API, admit
from tests.testbed.processes import LOOPBACK, free_port, wait_for
from tests.testbed.showcase import in_parallel

POD = "/spec/template/spec"


def test_one_deletion_one_edit_and_one_orphan(site):
    assert len(site.drift()) == len(site.objects())
    site.apply()
    assert site.drift() == {}
    foreign = [
        site.stray("unlabelled", labels={}),
        site.stray(
            "neighbours", labels={"app.kubernetes.io/managed-by": "gpuplane", "cost/environment": "other"}
        ),
    ]

    site.client.delete(site.one("Service", "chat"))
    site.edit(site.one("Deployment", "chat"), add(f"{POD}/containers/0/image", "evil:\x1b[2J1"))
    orphan = site.stray("orphan")
    assert site.drift() == {
        ("create", "Service", "chat"): [],
        ("patch", "Deployment", "chat"): ["spec.template.spec.containers[main].image"],
        ("delete", "ConfigMap", "orphan"): [],
    }
    shown = site.run("drift").out
    assert f"Compared with env/{site.env} at {site.repo.git('rev-parse', f'env/{site.env}')[:12]}." in shown
    assert '.image: "evil:\\u001b[2J1" (by kubectl-edit) -> "ghcr.io/acme/app:v1"' in shown

    assert [each["result"] for each in site.apply()] == ["done"] * 3
    assert site.drift() == {}
    assert site.client.get(orphan) is None
    assert [site.client.get(obj) for obj in foreign] == foreign


def test_additions_and_removals_by_hand_are_found_and_undone(site):
    site.apply()
    sidecar = {"name": "miner", "image": "miner:1"}
    sidecar["securityContext"] = site.one("Deployment", "chat")["spec"]["template"]["spec"]["containers"][0][
        "securityContext"
    ]
    everything = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    pod = "spec.template.spec"
    rules = len(site.one("Role")["rules"])
    cases = [
        ("Role", "member", add("/rules/-", everything), [f"rules[{rules}]"]),
        ("RoleBinding", "member", add("/subjects/0", {"kind": "User", "name": "eve"}), ["subjects[eve]"]),
        ("NetworkPolicy", "default-deny", add("/spec/ingress", [{}]), ["spec.ingress"]),
        (
            "NetworkPolicy",
            "allow",
            add("/spec/ingress/0/from/0/namespaceSelector", {}),
            ["spec.ingress[0].from[0].namespaceSelector"],
        ),
        (
            "Deployment",
            "chat",
            add(f"{POD}/containers/0", sidecar)
            + add(f"{POD}/tolerations/-", {"operator": "Exists"})
            + add(f"{POD}/containers/1/env/-", {"name": "DEBUG", "value": "1"})
            + add(f"{POD}/priorityClassName", "system-node-critical")
            + add("/spec/replicas", 3),
            [
                "spec.replicas",
                f"{pod}.containers[main].env[DEBUG]",
                f"{pod}.containers[miner]",
                f"{pod}.priorityClassName",
                f"{pod}.tolerations[1]",
            ],
        ),
        # Neither side of this can be undone without the other.
        (
            "Deployment",
            "scaled",
            add(f"{POD}/containers/0/livenessProbe", {"exec": {"command": ["true"]}}),
            None,
        ),
        ("CronJob", "nightly", {"spec": {"suspend": True}}, ["spec.suspend"]),
        (
            "ServiceAccount",
            "workload",
            {"automountServiceAccountToken": None, "metadata": {"annotations": {"cloud/role": "admin"}}},
            ["automountServiceAccountToken", "metadata.annotations.cloud/role"],
        ),
        (
            "ClusterQueue",
            site.namespace,
            add("/spec/resourceGroups/0/flavors/0/resources/0/lendingLimit", "0"),
            None,
        ),
        (
            "ResourceQuota",
            "limits",
            {"metadata": {"labels": None}},
            [f"metadata.labels.{key}" for key in sorted(site.one("ResourceQuota")["metadata"]["labels"])],
        ),
        (
            "Service",
            "chat",
            {"metadata": {"labels": {"cost/environment": "other"}}},
            ["metadata.labels.cost/environment"],
        ),
    ]

    def content(obj):
        live = site.client.get(obj)
        return {key: live[key] for key in live.keys() - {"metadata", "status"}}, live["metadata"].get(
            "labels"
        )

    objects = [site.one(kind, name) for kind, name, _, _ in cases]
    before = list(map(content, objects))
    for obj, (_, _, changes, _) in zip(objects, cases, strict=True):
        site.edit(obj, changes, manager="rbac-operator" if obj["kind"] == "Role" else "some-script")

    found = site.drift()
    assert found.keys() == {("patch", kind, name) for kind, name, _, _ in cases}
    for kind, name, _, fields in cases:
        assert fields in (None, found["patch", kind, name])
    site.apply()
    assert site.drift() == {}
    # The autoscaler may have set a count meanwhile, to the same value.
    assert list(map(content, objects)) == before


def test_what_controllers_do_is_not_drift(site):
    site.apply()
    job, service, cron = (
        site.one("Job"),
        site.one("Deployment", "scaled"),
        site.client.get(site.one("CronJob")),
    )
    site.edit(job, add("/spec/template/metadata/labels/kueue.x-k8s.io~1podset", "main"), "kueue")
    site.edit(job, add(f"{POD}/tolerations/-", {"key": "flavor", "operator": "Exists"}), "kueue")
    admit(site.client, job)
    site.client.patch(
        service, {"spec": {"replicas": 3}}, subresource="scale", manager="kube-controller-manager"
    )
    tracked = {"argocd.argoproj.io/tracking-id": f"{site.env}.main.team.workloads:apps/Deployment:x/scaled"}
    site.edit(service, {"metadata": {"annotations": tracked}}, "argocd-controller")
    site.edit(
        site.one("Namespace"), {"metadata": {"annotations": {"console.example.com/seen": "1"}}}, "agent"
    )
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": cron["metadata"]["uid"]}
    fired = ref("batch/v1", "Job", "nightly-1", site.namespace) | {
        "spec": cron["spec"]["jobTemplate"]["spec"]
    }
    fired["metadata"] |= cron["spec"]["jobTemplate"]["metadata"] | {"ownerReferences": [owner]}
    site.client.create(fired)
    wait_for(
        "the run's pod", lambda: site.client.list("v1", "Pod", site.namespace, {"cost/component": "train"})
    )
    assert site.drift() == {}


def test_a_run_resumed_by_hand_is_drift_until_it_is_admitted(site):
    site.apply()
    job = site.edit(site.one("Job"), {"spec": {"suspend": False}})
    name = job["metadata"]["name"]
    assert site.drift() == {("manual", "Job", name): ["spec.suspend"]}
    [left] = site.apply(code=1)
    assert left["result"] == "left" and "rerun" in left["reason"]
    assert site.client.get(job)["spec"] == job["spec"]

    workload = ref(API, "Workload", name, site.namespace)
    workload["metadata"]["ownerReferences"] = [
        {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"]}
    ]
    site.client.create(workload | {"spec": {"podSets": [{"count": 1, "template": job["spec"]["template"]}]}})
    admitted = {"type": "Admitted", "status": "True", "reason": "Admitted", "message": ""}
    admitted["lastTransitionTime"] = "2026-01-01T00:00:00Z"
    site.client.patch(workload, {"status": {"conditions": [admitted]}}, subresource="status")
    assert site.drift() == {}


def test_the_release_counts_and_not_the_working_tree(commons, tmp_path):
    site = Site.plain(commons, tmp_path)
    first = site.run("apply", "--yes")
    assert first.code == 0 and "Compared with the working tree" in first.out
    site.component("broken", "gpus: 999")
    refused = site.run("drift")
    assert refused.code == 1 and "the gate refuses the working tree" in refused.err

    (site.repo.root / "tenants/team/broken.yaml").unlink()
    site = site.under_git()
    stale = Site(commons, site.repo.clone(tmp_path / "stale"), site.env)
    site.component("broken", "gpus: 999")
    assert site.report("drift")["source"] == "published"

    site.component("broken", "gpus: 1")
    site.publish()
    assert stale.run("drift", "--no-fetch").code == 0
    assert [key[:2] for key in stale.drift()] == [("create", "Job")]
    stale.repo.git("remote", "set-url", "origin", tmp_path / "gone.git")
    unfetched = stale.run("apply", "--yes")
    assert unfetched.code == 3 and "--no-fetch" in unfetched.err


def test_no_example_drifts_and_requests_do_not_grow_with_them(commons, tmp_path, monkeypatch):
    site = Site(commons, lab_with(tmp_path / "all", ACCEPTED), "prod").under_git()
    objects = site.objects()
    commons.client.apply(ref("v1", "Namespace", "monitoring"))
    # Without server-side apply, as Argo CD does it, the creator is recorded as having written the defaults.
    for part in (
        [o for o in objects if o["kind"] == "Namespace"],
        [o for o in objects if o["kind"] != "Namespace"],
    ):
        created = [obj for obj in part if obj["kind"] != "ResourceQuota"]
        in_parallel(commons.client, lambda own, obj: own.create(obj), created)
    assert {kind for _, kind, _ in site.drift()} == {"ResourceQuota"}
    site.apply()

    with requests_sent() as sent:
        assert site.drift() == {}
    assert {method for method, _ in sent} == {"GET"}
    assert len(sent) == len(set(sent)), "one request for each kind"
    assert not [path for _, path in sent if "/namespaces/" in path]

    monkeypatch.setattr(client_module, "PAGE", 20)
    route = next(obj for obj in objects if obj["kind"] == "HTTPRoute")
    site.edit(route, add("/spec/rules/0/backendRefs/0/namespace", "elsewhere"))
    with requests_sent() as paged:
        [fields] = site.drift().values()
    assert len(paged) > len(sent)
    assert [field.rpartition(".")[2] for field in fields] == ["namespace"]


def test_requests_do_not_grow_with_what_is_missing(commons, tmp_path):
    site = Site.plain(commons, tmp_path)
    for number in range(30):
        site.component(f"run-{number}", "gpus: 1")
    site = site.under_git()
    commons.client.create(site.one("Namespace"))
    taken = site.one("Job", "run-7-")
    taken["metadata"]["labels"] = {"owner": "another"}
    commons.client.create(taken)
    with requests_sent() as sent:
        verbs = Counter(verb for verb, kind, _ in site.drift() if kind == "Job")
    assert verbs == {"create": 30, "conflict": 1}
    assert sum("jobs" in path.split("/") for _, path in sent) == 3


def test_failures_outside_end_with_status_3(site, tmp_path):
    for user, words in (({"token": "expired"}, "credentials"), ({"as": "nobody"}, "does not let you list")):
        for command in (["drift"], ["apply", "--yes"]):
            result = site.run(*command, kubeconfig=site.kubeconfig_with(tmp_path, **user))
            assert (result.code, result.out) == (3, "") and words in result.err
    config = json.loads(site.plane.kubeconfig.read_text())
    config["clusters"][0]["cluster"]["server"] = f"https://{LOOPBACK}:{free_port()}"
    (tmp_path / "closed").write_text(json.dumps(config))
    for command in ("drift", "apply", "doctor"):
        result = site.run(command, kubeconfig=tmp_path / "closed")
        assert result.code == 3 and "cannot reach cluster main" in result.err
    assert site.client.list(RBAC, "Role", site.namespace) == []
