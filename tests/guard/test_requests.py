"""What the guard makes of members' requests, verb by verb."""

import json
import re
import ssl
from copy import deepcopy

import pytest
import urllib3

from tests.guard.conftest import IMAGE, NAMESPACE, refusal
from tests.testbed.client import ApiError, ApiWarning, ref
from tests.testbed.guard import bare_job, wait_until_guarded
from tests.testbed.kueue import API
from tests.testbed.kueue_records import Records
from tests.testbed.members import refusal as refusal_by_policy
from tests.testbed.processes import LOOPBACK, wait_for
from tests.testbed.queues import wait_for_workload, workload_of

RACKED = {"example.com/pool": "h100-racked"}
SENDER = "gpuplane.dev/submitted-by"


def job(name="plain", **options):
    return bare_job(name, NAMESPACE, IMAGE, **options)


def pod(name="plain", **options):
    return ref("v1", "Pod", name, NAMESPACE) | {"spec": job(**options)["spec"]["template"]["spec"]}


def labelled(body, **labels):
    return body | {"metadata": body["metadata"] | {"labels": labels}}


def published(site, kind, component, namespace=NAMESPACE):
    version = {"Job": "batch/v1"}.get(kind, "v1")
    return site.admin.list(version, kind, namespace, {"cost/component": component})[0]


def status_of(request):
    with pytest.raises(ApiError) as raised:
        request()
    return raised.value.status, str(raised.value)


def test_a_plain_job_is_queued_placed_and_attributed(site):
    live = site.ada.create(job(gpus=2), dry_run=True)
    expected = {"cost/project": "team", "cost/center": "cc-1", "cost/component": "plain"}
    expected |= {"gpuplane.dev/hardware": "h100", "gpuplane.dev/type": "plain.job"}
    assert expected.items() <= live["spec"]["template"]["metadata"]["labels"].items()
    assert live["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] == "standard.prod"
    assert (live["spec"]["suspend"], live["spec"]["ttlSecondsAfterFinished"]) == (True, 7 * 24 * 3600)
    [container] = live["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["requests"] == {"cpu": "24", "memory": "256Gi", "nvidia.com/gpu": "2"}


def test_what_its_author_chose_stays(site):
    body = labelled(job(gpus=0), dag_id="Nightly_ETL")
    body["spec"]["template"]["spec"]["containers"][0]["resources"] = {
        "requests": {"cpu": "3", "memory": "1Gi"}
    }
    live = site.ada.create(body, dry_run=True)["spec"]["template"]
    [container] = live["spec"]["containers"]
    assert container["resources"] == {"requests": {"cpu": "3", "memory": "1Gi"}, "limits": {"memory": "1Gi"}}
    assert container["env"] == [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]
    assert live["metadata"]["labels"]["cost/component"] == "Nightly_ETL"
    assert live["metadata"]["labels"]["gpuplane.dev/hardware"] == "cpu"


def test_a_sidecar_comes_out_of_a_whole_nodes_share(site):
    body = pod(gpus=8)
    body["spec"]["containers"].append({"name": "helper", "image": IMAGE})
    main, helper = site.ada.create(body, dry_run=True)["spec"]["containers"]
    assert (main["resources"]["requests"]["cpu"], helper["resources"]["requests"]["cpu"]) == (
        "95900m",
        "100m",
    )


def test_a_node_selector_chooses_the_hardware(site):
    live = site.ada.create(job(nodeSelector=RACKED), dry_run=True)
    assert live["metadata"]["labels"]["gpuplane.dev/hardware"] == "h100-racked"


def test_a_tenant_with_only_gpus_runs_a_small_job_beside_them(site):
    live = site.admin.acting_as("ada", "nlp-team").create(
        bare_job("a", "nlp-prod", IMAGE, gpus=0), dry_run=True
    )
    [container] = live["spec"]["template"]["spec"]["containers"]
    assert (
        live["metadata"]["labels"]["gpuplane.dev/hardware"],
        container["resources"]["requests"]["cpu"],
    ) == ("h100", "1")


def test_a_job_without_gpus_gets_no_more_of_their_node_than_a_component(site):
    ada, body = site.admin.acting_as("ada", "nlp-team"), bare_job("a", "nlp-prod", IMAGE, gpus=0)
    [container] = body["spec"]["template"]["spec"]["containers"]
    container["resources"] = {"requests": {"cpu": "12", "memory": "128Gi"}}
    assert ada.create(body, dry_run=True)
    container["resources"]["requests"]["cpu"] = "12001m"
    assert "one GPU's share, which is 12." in refusal(lambda: ada.create(body, dry_run=True))


def test_unknown_hardware_is_the_only_reason_given(site):
    reason = refusal(
        lambda: site.ada.create(labelled(job(), **{"gpuplane.dev/hardware": "h1000"}), dry_run=True)
    )
    assert "h1000" in reason
    assert set(re.findall(r"error\[(.*?)\]", reason)) <= {"node-selection", "placement"}


def test_a_name_that_the_server_makes(site):
    body = pod() | {"metadata": {"generateName": "step-", "namespace": NAMESPACE}}
    assert site.ada.create(body, dry_run=True)["metadata"]["labels"]["cost/component"] == "step"


def test_the_sender_cannot_be_forged(site):
    body = job("forged")
    body["metadata"]["annotations"] = {SENDER: "bob"}
    live = site.ada.create(body)
    assert live["metadata"]["annotations"][SENDER] == "ada"
    for value in ("bob", None):
        assert SENDER in refusal(
            lambda value=value: site.ada.patch(live, {"metadata": {"annotations": {SENDER: value}}})
        )


def test_a_submitter_is_judged_even_with_rights_of_its_own(site):
    name, rbac = "system:serviceaccount:airflow:worker", "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["update"]}]
    site.admin.apply(ref(f"{rbac}/v1", "Role", "own", NAMESPACE) | {"rules": rules})
    binding = {"roleRef": {"kind": "Role", "name": "own"}, "subjects": [{"kind": "User", "name": name}]}
    site.admin.apply(ref(f"{rbac}/v1", "RoleBinding", "own", NAMESPACE) | binding)
    worker = site.admin.acting_as(name)
    assert worker.create(pod(), dry_run=True)["metadata"]["annotations"][SENDER] == name
    assert "error[registries]" in refusal(
        lambda: worker.create(bare_job("a", NAMESPACE, "a:v1"), dry_run=True)
    )


def test_the_organisations_own_rules_count(site):
    reason = refusal(lambda: site.ada.create(labelled(job(), purpose="mining"), dry_run=True))
    assert reason == "error[no-mining]: the organisation allows no mining"
    with pytest.raises(ApiWarning, match=r"warning\[owner\]: name an owner"):
        site.ada.create(labelled(job(), purpose="anonymous"), dry_run=True)


def test_what_could_never_run_or_would_fill_etcd(site):
    wide, long = job(gpus=8), job()
    wide["spec"]["parallelism"] = 5
    long["metadata"]["annotations"] = {"notes": "x" * 130 * 1024}
    settings = ref("v1", "ConfigMap", "large", NAMESPACE) | {"data": {"a": "x" * 33 * 1024}}
    for body, reason in [
        (job(gpus=9), "a pod of plain needs 9 of nvidia.com/gpu, and one h100 node has 8"),
        (wide, "plain needs 40 of nvidia.com/gpu on h100, and team's guarantee is 32"),
        (long, "and the limit is 128"),
        (settings, "and the limit is 32"),
    ]:
        assert reason in refusal(lambda body=body: site.ada.create(body, dry_run=True))
    wide["metadata"]["annotations"] = {"gpuplane.dev/traits": "burst"}
    assert site.ada.create(wide, dry_run=True)


def test_only_submitted_pods_count_against_their_quota(site):
    quota = ref("v1", "ResourceQuota", "submitted-pods", NAMESPACE)
    before = int(site.admin.get(quota)["status"]["used"]["count/pods"])
    site.ada.create(pod("counted"))
    bare = [each for each in site.admin.list("v1", "Pod", NAMESPACE) if SENDER in str(each["metadata"])]
    assert int(site.admin.get(quota)["status"]["used"]["count/pods"]) == before + 1 == len(bare)


def test_updates(site):
    # With a topology and no nodes, the real Kueue admits neither.
    own, run = (site.ada.create(make("changed", nodeSelector=RACKED)) for make in (pod, job))
    theirs = published(site, "Job", "published")
    assert site.ada.patch(own, {"metadata": {"labels": {"already_checked": "True"}}})
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "changed", "uid": run["metadata"]["uid"]}
    for target, changes in [
        (own, {"spec": {"schedulingGates": None}}),
        (own, {"spec": {"containers": [own["spec"]["containers"][0] | {"image": "example.com/a:v1"}]}}),
        (own, {"metadata": {"labels": {"cost/center": "cc-2"}}}),
        (own, {"metadata": {"labels": {"gpuplane.dev/name": "chat"}}}),
        (own, {"metadata": {"labels": {"purpose": "mining"}}}),
        (own, {"metadata": {"labels": {"batch.kubernetes.io/controller-uid": "1"}}}),
        (own, {"metadata": {"finalizers": ["example.com/mine"]}}),
        (own, {"metadata": {"ownerReferences": [owner]}}),
        (own, {"metadata": {"annotations": {"notes": "x" * 130 * 1024}}}),
        (run, {"spec": {"suspend": False}}),
        (run, {"spec": {"parallelism": 9}}),
        (run, {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": None}}}),
        (run, {"metadata": {"labels": {"kueue.x-k8s.io/priority-class": "serving.prod"}}}),
        (theirs, {"metadata": {"labels": {"a": "b"}}}),
        (published(site, "Service", "chat"), {"spec": {"selector": {"a": "b"}}}),
        (ref("networking.k8s.io/v1", "NetworkPolicy", "allow", NAMESPACE), {"spec": {"ingress": [{}]}}),
    ]:
        status, message = status_of(lambda target=target, changes=changes: site.ada.patch(target, changes))
        assert status == 403 and "denied the request" in message, (changes, message)
    assert "leave suspend out" in status_of(lambda: site.ada.patch(run, {"spec": {"suspend": False}}))[1]


def test_deletes(site):
    own = site.ada.create(ref("v1", "ConfigMap", "mine", NAMESPACE))
    site.ada.delete(own)
    for body in (
        published(site, "Service", "chat"),
        ref("networking.k8s.io/v1", "NetworkPolicy", "default-deny", NAMESPACE),
    ):
        assert "is not what a member has submitted" in refusal(lambda body=body: site.ada.delete(body))


def test_the_guard_covers_every_verb_that_the_grant_opens(site):
    [role] = (obj for obj in site.guard if obj["kind"] == "ClusterRole")
    [validating] = (obj for obj in site.guard if obj["kind"] == "ValidatingWebhookConfiguration")
    [member] = site.admin.list("rbac.authorization.k8s.io/v1", "Role", "closed-prod")

    def triples(rules, key):
        return {
            (g, r, v.lower())
            for rule in rules
            for g in rule["apiGroups"]
            for r in rule["resources"]
            for v in rule[key]
        }

    opened = triples(role["rules"], "verbs") - triples(member["rules"], "verbs")
    judged = {
        (g, r, v.replace("update", "patch"))
        for g, r, v in triples(validating["webhooks"][0]["rules"], "operations")
    }
    assert opened - judged == {
        ("", "pods/attach", "create"),
        ("", "pods/attach", "get"),
        ("gpuplane.dev", "runs", "submit"),
    }


def test_what_the_role_refuses(site):
    closed = site.admin.acting_as("eve", "closed-members")
    own = site.ada.create(pod("bounded"))
    for request in [
        lambda: closed.create(bare_job("a", "closed-prod", IMAGE)),
        lambda: closed.create(job()),
        lambda: site.ada.create(bare_job("a", "nlp-prod", IMAGE)),
        *(
            lambda kind=kind: site.ada.create(ref(*kind, "a", NAMESPACE))
            for kind in [
                ("apps/v1", "Deployment"),
                ("batch/v1", "CronJob"),
                ("v1", "PersistentVolumeClaim"),
                (API, "Workload"),
            ]
        ),
        *(
            lambda name=name: site.ada.patch(own, {}, subresource=name)
            for name in ("status", "ephemeralcontainers", "resize")
        ),
        lambda: site.ada.request("POST", f"{site.ada.path(own)}/binding", {}),
        lambda: site.ada.request("PUT", site.ada.path(own), own),
        lambda: site.ada.create(ref("v1", "ConfigMap", "a", "gpuplane-guard-prod")),
    ]:
        status, message = status_of(request)
        assert status == 403 and " cannot " in message, message


def test_a_member_can_only_deactivate_a_workload(site):
    eve, run = (
        site.admin.acting_as("eve", "closed-members"),
        published(site, "Job", "published", "closed-prod"),
    )
    if not (site.folder / "plane/kueue.log").exists():
        Records(site.admin).write(run)
    workload = wait_for_workload(site.admin, run, "to be queued", bool)
    off, note = {"spec": {"active": False}}, "gpuplane.dev/cancelled-by"
    for changes in [
        {"spec": {"active": False, "priority": 9999}},
        off | {"metadata": {"annotations": {note: "bob"}}},
        off | {"metadata": {"annotations": {"a": "b"}}},
        off | {"metadata": {"ownerReferences": None}},
        off | {"metadata": {"labels": {"a": "b"}}},
    ]:
        assert refusal_by_policy(lambda changes=changes: eve.patch(workload, changes)), changes
    eve.patch(workload, off | {"metadata": {"annotations": {note: "eve"}}})
    assert refusal_by_policy(lambda: eve.patch(workload, {"spec": {"active": True}}))
    assert workload_of(site.admin, run)["spec"]["active"] is False


def test_without_the_guard_only_submitting_stops(site):
    run = site.ada.create(job("stays"))
    with site.other_guard(None):
        assert "failed calling webhook" in status_of(lambda: site.ada.create(job(), dry_run=True))[1]
        assert site.admin.create(job(), dry_run=True)
        assert site.ada.create(ref("v1", "Secret", "a", NAMESPACE), dry_run=True)
        site.ada.delete(run)


def test_the_second_webhook_refuses_what_the_first_has_not_seen(site):
    [first] = (obj for obj in site.guard if obj["kind"] == "MutatingWebhookConfiguration")
    with site.other_guard(site.guard):
        site.admin.delete(first)
        try:
            wait_for("the second webhook to refuse", lambda: _is_unseen(site))
        finally:
            site.admin.apply(first)


def _is_unseen(site):
    return "not been through" in (refusal(lambda: site.ada.create(job(), dry_run=True)) or "")


def test_a_waiver_ends_on_its_day_without_a_release(site):
    foreign = bare_job("a", NAMESPACE, "example.com/a:v1")
    for expires, is_refused in (("2999-01-01", False), ("2020-01-01", True)):
        objects = deepcopy(site.guard)
        [data] = (obj["data"] for obj in objects if obj["kind"] == "ConfigMap")
        context = json.loads(data["context.json"])
        context["gpuplane"]["waivers"] = [
            {"rule": "registries", "tenant": "team", "component": None, "expires": expires}
        ]
        data["context.json"] = json.dumps(context)
        with site.other_guard(objects):
            wait_until_guarded(site.ada, NAMESPACE, IMAGE)
            assert bool(refusal(lambda: site.ada.create(foreign, dry_run=True))) == is_refused


def test_opas_own_api_is_closed(site):
    port = site.start_guard().port
    trust = ssl.create_default_context(
        cafile=max(site.folder.glob("guard-*/tls.crt"), key=lambda path: path.stat().st_mtime)
    )
    pool = urllib3.HTTPSConnectionPool(
        LOOPBACK, port, ssl_context=trust, server_hostname="guard.gpuplane-guard-prod.svc"
    )
    assert pool.request("GET", "/health").status == 200
    for method, path in [
        ("PUT", "/v1/policies/a"),
        ("GET", "/v1/data"),
        ("POST", "/v0/data/gpuplane"),
        ("POST", "/"),
    ]:
        assert pool.request(method, path, body="{}").status == 401
    wait_until_guarded(site.ada, NAMESPACE, IMAGE)
