"""The real API server refuses what members must not do with their Role, and hinders nobody else."""

import base64
import json
import shlex
import subprocess
from functools import partial

import pytest

from tests.cluster.test_access import may
from tests.cluster.test_catalogue_acceptance import RUNS, pods_of
from tests.testbed import inventory
from tests.testbed.client import ApiError, ApiWarning, ref
from tests.testbed.kubelet import end_pod
from tests.testbed.kueue_records import Records
from tests.testbed.members import (
    AS_KUBECTL,
    ORPHANING,
    delete_refusal,
    member_of,
    refusal,
    wait_until_limited,
)
from tests.testbed.processes import wait_for
from tests.testbed.programs import program
from tests.testbed.showcase import EXAMPLES
from tests.testbed.workloads import created, renamed

HOME, GROUP = "team-prod", "team-members"
RBAC = "rbac.authorization.k8s.io/v1"
TRACKING = "argocd.argoproj.io/tracking-id"
DRY = {"dryRun": ["All"]}


@pytest.fixture(scope="module")
def member(furnished):
    client = member_of(furnished, GROUP)
    wait_until_limited(client, HOME)
    return client


@pytest.fixture(scope="module")
def runs(showcase):
    """A suspended run of each kind, moved to the member's namespace."""
    found = {obj["kind"]: obj for name in EXAMPLES for obj in showcase.objects(name) if obj["kind"] in RUNS}
    return {kind: obj | {"metadata": {"name": "run", "namespace": HOME}} for kind, obj in found.items()}


@pytest.fixture
def waiting(showcase):
    """A pod with a grace period of a minute, and no node."""
    [pod] = pods_of(showcase.workloads("training-job-fine-tune")[0])
    pod["metadata"] = {"name": "waiting", "namespace": HOME}
    return pod | {"spec": pod["spec"] | {"terminationGracePeriodSeconds": 60}}


@pytest.fixture
def running(furnished, waiting):
    pod = renamed(waiting, "running")
    pod["spec"]["nodeName"] = "rights"
    with created(furnished, pod, inventory.node("rights", {}, {})):
        yield furnished.wait(pod, "to run", lambda live: live["status"]["phase"] == "Running")


def kubectl(plane, command, stdin=None):
    """Runs a line as the member would type it."""
    who = [f"--kubeconfig={plane.kubeconfig}", "--as=someone", f"--as-group={GROUP}"]
    arguments, env = [program("kubectl"), *who, *shlex.split(command)[1:]], {"HOME": str(plane.folder)}
    return subprocess.run(arguments, input=stdin, env=env, capture_output=True, text=True)


def advice(message):
    return message[message.rindex("kubectl delete") :].strip()


def would_orphan(administrator, obj, dry_options):
    """The server says so in a dry run: with a finalizer, or with a warning if it is a Job's default."""
    try:
        answer = administrator.request("DELETE", administrator.path(obj), dry_options).json()
    except ApiWarning as warning:
        return "child pods are preserved" in str(warning)
    return "orphan" in answer.get("metadata", {}).get("finalizers", ())


def secret(size=1, **metadata):
    obj = ref("v1", "Secret", "mine", HOME) | {"data": {"key": base64.b64encode(b"x" * size).decode()}}
    obj["metadata"] |= metadata
    return obj


@pytest.mark.parametrize("kind", sorted(RUNS))
def test_a_delete_of_a_run_is_refused_exactly_if_the_server_would_orphan(furnished, member, runs, kind):
    keeping = [AS_KUBECTL, {"propagationPolicy": "Foreground"}, {"orphanDependents": False}]
    for finalizers in ([], ["orphan"]):
        run = runs[kind] | {"metadata": runs[kind]["metadata"] | {"finalizers": finalizers}}
        with created(furnished, run):
            refused = []
            for options in [*ORPHANING.values(), *keeping]:
                dry = (options or {}) | DRY
                refused.append(bool(delete_refusal(member, run, dry)))
                assert refused[-1] == would_orphan(furnished, run, dry), options
            assert refused == [kind == "Job" or bool(finalizers), True, True, False, False, False]


def test_options_in_the_query_count_and_a_collection_cannot_be_deleted(furnished, member, runs):
    with created(furnished, job := runs["Job"]):
        for query in ({}, {"propagationPolicy": "Orphan"}, {"orphanDependents": "true"}):
            assert delete_refusal(member, job, None, **query)
        for collection in (job, ref("v1", "Pod", namespace=HOME), secret()):
            with pytest.raises(ApiError, match="cannot deletecollection"):
                member.request("DELETE", member.path(collection, collection=True))
        assert not delete_refusal(member, job, None, propagationPolicy="Background")


def test_the_refusal_of_an_orphaning_kubectl_says_what_to_type(equipped, furnished, member, runs):
    with created(furnished, runs["Job"]):
        refused = kubectl(equipped, f"kubectl delete job run -n {HOME} --cascade=orphan")
        assert advice(refused.stderr) == f"kubectl delete -n {HOME} jobs/run"
        assert kubectl(equipped, advice(refused.stderr)).returncode == 0
        assert furnished.get(runs["Job"]) is None


def test_a_part_of_a_run_goes_only_with_the_run(equipped, furnished, member, runs):
    def child_of(parent):
        owner = {key: parent[key] for key in ("apiVersion", "kind")}
        owner |= {key: parent["metadata"][key] for key in ("name", "uid")}
        child = renamed(runs["Job"], f"of-{parent['kind'].lower()}")
        child["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        return child

    schedule = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": runs["Job"]["spec"]}}
    cron = ref("batch/v1", "CronJob", "yearly", HOME) | {"spec": schedule}
    with (
        created(furnished, runs["JobSet"], cron) as parents,
        created(furnished, *map(child_of, parents)) as (part, scheduled),
    ):
        assert not delete_refusal(member, scheduled, AS_KUBECTL)
        assert kubectl(equipped, advice(delete_refusal(member, part, AS_KUBECTL))).returncode == 0
        furnished.wait_gone(part)


def test_a_running_pod_ends_within_its_own_grace_period_and_stays_visible(equipped, member, running):
    allowed = {
        seconds: not delete_refusal(member, running, {"gracePeriodSeconds": seconds} | DRY)
        for seconds in (None, -1, 0, 1, 60, 61, 10**9)
    }
    # The server turns a negative period into one second.
    assert [seconds for seconds in allowed if allowed[seconds]] == [None, -1, 1, 60]
    assert delete_refusal(member, running, {"propagationPolicy": "Orphan"})
    forced = kubectl(equipped, f"kubectl delete pod running -n {HOME} --force --grace-period=0")
    assert advice(forced.stderr) == f"kubectl delete -n {HOME} pods/running --now"
    assert kubectl(equipped, advice(forced.stderr)).returncode == 0


def test_a_pod_that_holds_no_node_can_be_deleted_in_any_way(furnished, member, waiting, running):
    end_pod(furnished, running, 1)
    with created(furnished, waiting):
        for pod in (waiting, running):
            for options in ({}, {"gracePeriodSeconds": 0}, {"gracePeriodSeconds": 3600}):
                assert not delete_refusal(member, pod, options | DRY)


def test_controllers_kubelets_and_administrators_are_not_limited(furnished, member, running):
    def binding(name, role, *subjects):
        return ref(RBAC, "RoleBinding", name, HOME) | {
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": subject} for subject in subjects],
        }

    controllers = ("generic-garbage-collector", "pod-garbage-collector", "node-controller", "job-controller")
    users = [f"system:serviceaccount:kube-system:{name}" for name in (*controllers, "namespace-controller")]
    bindings = binding("kubelet", "system:node", "kubelet"), binding("on-call", "cluster-admin", "on-call")
    with created(furnished, *bindings):
        forced = {"gracePeriodSeconds": 0, "propagationPolicy": "Orphan"} | DRY
        assert delete_refusal(member, running, forced)
        for user in (*users, "system:kube-scheduler", "kubelet", "on-call"):
            assert not delete_refusal(furnished.acting_as(user), running, forced), user


def as_submitter(user):
    """A member's Role, the right to submit, and a right of its own that members lack."""
    rules = [
        {"apiGroups": ["gpuplane.dev"], "resources": ["runs"], "verbs": ["submit"]},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["update"]},
    ]
    yield ref(RBAC, "Role", user, HOME) | {"rules": rules}
    for role in ("member", user):
        yield ref(RBAC, "RoleBinding", f"{user}-{role}", HOME) | {
            "roleRef": {"kind": "Role", "name": role},
            "subjects": [{"kind": "User", "name": user}],
        }


def test_a_member_can_deactivate_a_workload_and_change_nothing_else(furnished, member, runs):
    def cancel(who="someone", spec=None, **metadata):
        own = {"annotations": {"gpuplane.dev/cancelled-by": who}}
        return {"metadata": own | metadata, "spec": {"active": False} | (spec or {})}

    with created(furnished, runs["Job"]) as [job]:
        workload = Records(furnished).write(job)
        for change in (
            {"spec": {"priority": 10**6}},
            cancel(spec={"priority": 10**6}),
            cancel(spec={"queueName": "other"}),
            cancel(labels={"a": "b"}),
            cancel(ownerReferences=None),
            cancel(finalizers=["example.com/stay"]),
            cancel("someone-else"),
        ):
            assert "can only deactivate" in refusal(partial(member.patch, workload, change)), change
        assert member.patch(workload, cancel())["spec"]["active"] is False
        assert refusal(lambda: member.patch(workload, {"spec": {"active": True}}))
        with created(furnished, *as_submitter("airflow")):
            airflow = furnished.acting_as("airflow")
            wait_for("its rights", lambda: may(airflow, HOME, "submit", "gpuplane.dev", "runs"))
            wait_for("its Role", lambda: may(airflow, HOME, "patch", "kueue.x-k8s.io", "workloads"))
            assert refusal(lambda: airflow.patch(workload, {"spec": {"active": True}}))
        assert furnished.patch(workload, {"spec": {"active": True}})["spec"]["active"]
        furnished.delete(workload)


FORBIDDEN_SECRETS = {
    "make tokens": secret(annotations={"kubernetes.io/service-account.name": "workload"})
    | {"type": "kubernetes.io/service-account-token"},
    "finalizer": secret(finalizers=["example.com/stay"]),
    "tracking-id": secret(annotations={TRACKING: f"prod.main.other.tenancy:/Secret:{HOME}/mine"}),
    "names an Application": secret(labels={"app.kubernetes.io/instance": "prod.main.shared"}),
    "128 KiB": secret(97 * 1024),
    "with its metadata": secret(labels={f"key-{number}": "x" * 63 for number in range(2000)}),
}


@pytest.mark.parametrize("words", FORBIDDEN_SECRETS)
def test_a_secret_that_only_an_administrator_may_make(furnished, member, words):
    body = FORBIDDEN_SECRETS[words]
    assert words in refusal(lambda: member.create(body))
    assert words in refusal(lambda: member.apply(body))
    furnished.create(body, dry_run=True)
    if "type" not in body:
        with created(member, secret()):
            assert words in refusal(lambda: member.patch(body, body))


def test_ordinary_secrets_can_be_kept_also_where_an_operator_has_marked_them(equipped, furnished, member):
    with created(member, secret(94 * 1024, labels={"app.kubernetes.io/instance": "my-release"})):
        pass
    for size in (40 * 1024, 1):
        assert kubectl(equipped, "kubectl apply -f -", json.dumps(secret(size))).returncode == 0
    marks = {
        "annotations": {TRACKING: f"prod.main.team.workloads:external-secrets.io/ExternalSecret:{HOME}/mine"},
        "labels": {"app.kubernetes.io/instance": "prod.main.team.workloads"},
        "finalizers": ["example.com/operator"],
    }
    furnished.patch(secret(), {"metadata": marks})
    member.patch(secret(), secret(2))
    member.patch(secret(), {"metadata": {"finalizers": None}})
    member.delete(secret())


def test_a_token_cannot_be_turned_to_another_account(furnished, member):
    with created(furnished, token := FORBIDDEN_SECRETS["make tokens"]):
        change = {"metadata": {"annotations": {"kubernetes.io/service-account.name": "default"}}}
        assert refusal(lambda: member.patch(token, change))
