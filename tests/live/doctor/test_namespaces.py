"""What `doctor` and `import` say of a namespace agrees with what the real API server does to pods there."""

import json
from contextlib import ExitStack, contextmanager
from copy import deepcopy

import pytest

from tests.importing.inputs import empty_repo, flavor, gpus, local, queue, run_import
from tests.live.doctor.checkups import (
    ADMISSION,
    CLUSTER,
    TENANT,
    TRAIN,
    assert_findings,
    changed,
    install_platform,
    kueue_controller,
    kueue_webhooks,
    limit_range,
    small_platform,
    wait_until_counted,
)
from tests.live.sites import RBAC, Site, requests_sent
from tests.support.repo import Repo
from tests.testbed.client import ApiError, ref
from tests.testbed.control_plane import control_plane
from tests.testbed.processes import wait_for
from tests.testbed.upstream import crds
from tests.testbed.workloads import created, pod_of

NAMESPACE = ref("v1", "Namespace", "capped")
AT_TRAIN = TRAIN, "metadata: {name: train}"
MUTATING_POLICIES = [
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
]
SCHEDULER = "scheduler.alpha.kubernetes.io"


@pytest.fixture(scope="module")
def installed(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("namespaces")
    flags = ["--enable-admission-plugins=PodNodeSelector,PodTolerationRestriction", *MUTATING_POLICIES]
    with control_plane(folder / "plane", crds("kueue"), flags) as plane:
        repo = small_platform(folder / "repo")
        job = install_platform(plane.client, repo).one("Job")
        plane.client.create(kueue_webhooks())
        yield plane, repo, job


@pytest.fixture
def site(installed, tmp_path):
    plane, repo, _ = installed
    return Site(plane, Repo.example(tmp_path / "repo", repo.root), "prod")


@pytest.fixture
def stored(installed):
    """Returns the run's pod as the API server would store it, without its metadata, or else its refusal."""
    plane, _, job = installed

    def attempt():
        try:
            return plane.client.create(pod_of(job, "trial"), dry_run=True)["spec"]["containers"][0][
                "resources"
            ]
        except ApiError as error:
            return str(error)

    return attempt


def quota(hard, **spec):
    return ref("v1", "ResourceQuota", "theirs", "capped") | {"spec": {"hard": hard, **spec}}


def annotated(key, value):
    body = deepcopy(NAMESPACE)
    body["metadata"]["annotations"] = {
        f"{SCHEDULER}/{key}": value if isinstance(value, str) else json.dumps(value)
    }
    return body


@contextmanager
def in_force(client, stored, obj, refuses):
    """The object exists for the length of the block, and the API server refuses the pod or not, as expected."""
    with ExitStack() as stack:
        if obj["kind"] == "Namespace":
            client.patch(obj, obj)
            stack.callback(
                client.patch,
                obj,
                {"metadata": {"annotations": dict.fromkeys(obj["metadata"]["annotations"])}},
            )
        else:
            stack.enter_context(created(client, obj))
        if obj["kind"] == "ResourceQuota":
            wait_until_counted(client, obj)
        wait_for("the API server to act on it", lambda: isinstance(stored(), str) == refuses, seen=stored)
        yield
    wait_for("the API server to forget it", lambda: not isinstance(stored(), str), seen=stored)


def blocked(report):
    return "\n".join(f"{n['subject']}: {n['message']}" for n in report["notes"] if n["topic"] == "blocked")


def imported_from_files(site, tmp_path, *objects):
    own = [flavor("plain"), queue("capped", plain=gpus(4)), local("capped"), *objects]
    site.repo.set(TENANT, "capped", quota={"prod": {"plain": 4}})
    result = run_import(site.repo, own, "--dry-run", "--format", "json")
    assert result.code == 0, result.out + result.err
    return blocked(json.loads(result.out))


CROSSING = {"matchExpressions": [{"scopeName": "CrossNamespacePodAffinity", "operator": "Exists"}]}


@pytest.mark.parametrize(
    ("obj", "words"),
    [
        (limit_range(default={"cpu": "2"}), "default cpu limit of 2, below its request of 12"),
        (limit_range(max={"memory": "32Gi"}), "max for memory is 32Gi, and the container main has 48Gi"),
        (limit_range(min={"memory": "64Gi"}), "min for memory is 64Gi"),
        (limit_range("Pod", max={"cpu": "100"}), "a pod has no limit"),
        (limit_range(maxLimitRequestRatio={"cpu": "2"}), "maxLimitRequestRatio for cpu is 2"),
        (quota({"limits.cpu": "1000"}), "counts limits.cpu"),
        (quota({"requests.nvidia.com/gpu": "0"}), "allows 0 of requests.nvidia.com/gpu, and train needs 1"),
        (quota({"cpu": "8"}, scopes=["NotTerminating"]), "allows 8 of cpu, and train needs 12"),
        (quota({"pods": "0"}, scopeSelector=CROSSING), "allows 0 of pods"),
        (annotated("node-selector", "pool=general"), "node"),
        (annotated("tolerationsWhitelist", [{"key": "other", "operator": "Exists"}]), "toleration"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_refuses_a_pod_is_an_error(site, stored, tmp_path, obj, words):
    with in_force(site.client, stored, obj, refuses=True):
        assert_findings(site, ("pod-refused", *AT_TRAIN, words))
    assert words in imported_from_files(site, tmp_path, obj)


@pytest.mark.parametrize(
    "obj",
    [
        limit_range(default={"memory": "1Gi"}, defaultRequest={"cpu": "100m"}),
        limit_range("PersistentVolumeClaim", max={"storage": "1Ti"}),
        quota({"requests.cpu": "48", "limits.memory": "1Ti", "configmaps": "10"}),
        quota({"pods": "0"}, scopes=["BestEffort"]),
        annotated("node-selector", "pool=plain"),
    ],
)
def test_what_leaves_pods_alone_is_no_finding(site, stored, tmp_path, obj):
    with in_force(site.client, stored, obj, refuses=False):
        assert_findings(site, code=0)
    assert imported_from_files(site, tmp_path, obj) == ""


def test_what_lets_a_component_run_is_a_warning(site, stored):
    client = site.client
    with in_force(client, stored, limit_range(default={"cpu": "48"}), refuses=False):
        assert_findings(site, ("pod-changed", *AT_TRAIN, "default cpu limit of 48"), code=0)
    with in_force(client, stored, limit_range(max={"memory": "100Gi"}), refuses=False):
        assert_findings(site, ("pod-refused", TENANT, "plain: 4", "refuses a run with 4 plain GPUs"), code=0)
    with in_force(
        client, stored, quota({"pods": "10", "requests.cpu": "48", "memory": "192Gi"}), refuses=False
    ):
        site.repo.set(TENANT, "capped", quota={"prod": {"plain": 8}})
        found = site.report("doctor")["findings"]
        assert [finding["rule"] for finding in found] == ["pod-changed"] * 2
        assert "allows 48 of requests.cpu, and Kueue admits up to 96" in str(found)


@pytest.mark.parametrize(
    "obj",
    [limit_range(default={"cpu": "lots"}), limit_range(default=["cpu"]), quota({"cpu": "1"}, scopes="all")],
)
def test_import_refuses_a_damaged_object(site, obj):
    result = run_import(
        site.repo, [flavor("plain"), queue("capped", plain=gpus(4)), local("capped"), obj], "--env", "new"
    )
    assert result.code == 1 and f"{obj['kind']} capped/" in result.err and "must be" in result.err


def test_a_default_node_selector(site, stored):
    for selector, expected, code in [
        ("zone=a", ("pod-refused", *AT_TRAIN, "no plain node has that"), 1),
        ("kubernetes.io/hostname=plain-0", ("pod-changed", *AT_TRAIN, "keeps it off plain-1"), 0),
    ]:
        with in_force(site.client, stored, annotated("node-selector", selector), refuses=False):
            assert_findings(site, expected, code=code)
    with in_force(
        site.client, stored, annotated("defaultTolerations", [{"operator": "Exists"}]), refuses=False
    ):
        assert_findings(site, ("pod-changed", *AT_TRAIN, "tolerate every taint"), code=0)


def policy(group, resource, expression):
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}
    validations = [{"expression": expression, "message": "it needs the label team"}]
    return [
        ref(ADMISSION, "ValidatingAdmissionPolicy", "theirs")
        | {"spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": validations}},
        ref(ADMISSION, "ValidatingAdmissionPolicyBinding", "theirs")
        | {"spec": {"policyName": "theirs", "validationActions": ["Deny"]}},
    ]


def test_an_admission_policy_and_the_way_out(site, stored, tmp_path):
    rule, binding = policy("", "pods", "has(object.metadata.labels) && 'team' in object.metadata.labels")
    theirs = [flavor("plain"), queue("capped", plain=gpus(4)), local("capped")]
    with created(site.client, rule), in_force(site.client, stored, binding, refuses=True):
        assert_findings(site, ("pod-refused", *AT_TRAIN, "it needs the label team"))
        with created(site.client, *theirs):
            arguments = "import", "--kubeconfig", site.plane.kubeconfig, "--env", "new", "--dry-run"
            assert "it needs the label team" in blocked(empty_repo(tmp_path / "empty").report(*arguments))
        site.repo.set(CLUSTER, "main", pods={"labels": {"team": "ml"}})
        assert_findings(site, code=0)
    assert "Run gpuplane doctor" in imported_from_files(site, tmp_path, binding)


def test_an_injected_container(site, installed):
    security = "{'allowPrivilegeEscalation': dyn(false), 'capabilities': dyn({'drop': ['ALL']})}"
    proxy = "{'name': dyn('proxy'), 'image': dyn('proxy:1'), 'resources': dyn({'requests': {'cpu': '2'}})"
    proxy += f", 'securityContext': dyn({security})}}"
    patch = f"[JSONPatch{{op: 'add', path: '/spec/containers/-', value: {proxy}}}]"
    rule, binding = policy("", "pods", "")
    spec = {"matchConstraints": rule["spec"]["matchConstraints"], "reinvocationPolicy": "Never"}
    spec["mutations"] = [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}]
    group, pod = "admissionregistration.k8s.io/v1beta1", pod_of(installed[2], "trial")
    rule = ref(group, "MutatingAdmissionPolicy", "theirs") | {"spec": spec}
    binding = ref(group, "MutatingAdmissionPolicyBinding", "theirs") | {"spec": {"policyName": "theirs"}}

    def is_injected():
        return len(site.client.create(pod, dry_run=True)["spec"]["containers"]) == 2

    with created(site.client, rule, binding):
        wait_for("the policy to act", is_injected)
        assert_findings(
            site, ("pod-changed", *AT_TRAIN, "2 of cpu to train, which Kueue does not count"), code=0
        )
        site.repo.component("capped", "train", "gpus: 4")
        assert_findings(site, ("pod-refused", *AT_TRAIN, "fits on no node"))
    wait_for("the policy to go", lambda: not is_injected())


def test_a_webhook_that_does_not_answer(site, stored):
    hooks = kueue_webhooks(
        matchConditions=[], clientConfig={"service": {"namespace": "default", "name": "gone"}}
    )
    hooks["metadata"]["name"] = "injector"
    with in_force(site.client, stored, hooks, refuses=True):
        assert_findings(site, ("pod-refused", *AT_TRAIN, "repair that webhook's server"))


def test_a_stricter_level_of_pod_security_than_the_tenant_has(site):
    site.repo.set(TENANT, "capped", podSecurity="baseline", types=["manifest"])
    resources = {
        "requests": {"cpu": "1", "memory": "1Gi"},
        "limits": {"memory": "1Gi", "nvidia.com/gpu": "1"},
    }
    container = {"name": "main", "image": "ghcr.io/acme/app:v1", "resources": resources}
    pod = {"restartPolicy": "Never", "containers": [container], "securityContext": {"runAsNonRoot": False}}
    job = ref("batch/v1", "Job", "train") | {"spec": {"template": {"spec": pod}}}
    spec = {"type": "manifest", "env": "prod", "reason": "it needs root", "lifecycle": "run", "gpus": 1}
    site.repo.add(TRAIN, "Component", "train", spec | {"objects": [job]})
    assert_findings(site, ("pod-refused", *AT_TRAIN, "release the Tenant's podSecurity"))


def test_a_tenant_without_components_is_checked_with_examples(site, stored):
    (site.repo.root / TRAIN).unlink()
    assert_findings(site, code=0)
    with in_force(site.client, stored, limit_range(default={"cpu": "2"}), refuses=True):
        assert_findings(site, ("pod-refused", TENANT, "plain: 4", "a run with 1 plain GPU a default"), code=0)


def test_what_cannot_be_tried_is_not_taken_for_health(site, stored, tmp_path):
    site.repo.tenant("new", "quota: {prod: {plain: 1}}")
    site.repo.component("capped", "typo", "gpu: 1")
    [cluster] = site.report("doctor")["clusters"]
    reasons = "\n".join(part["reason"] for part in cluster["notChecked"] if part["check"] == "pods")
    assert "capped/typo" in reasons and "new-prod" in reasons and "pods" not in cluster["passed"]

    role = ref(RBAC, "ClusterRole", "reader") | {
        "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    }
    binding = ref(RBAC, "ClusterRoleBinding", "reader") | {
        "roleRef": {"kind": "ClusterRole", "name": "reader"},
        "subjects": [{"kind": "User", "name": "auditor"}],
    }
    reader = site.kubeconfig_with(tmp_path, **{"as": "auditor"})
    with created(site.client, role, binding):
        report = site.report("doctor", code=3, kubeconfig=reader)
        [forbidden] = (part for part in report["clusters"][0]["notChecked"] if part["forbidden"])
        assert report["findings"] == [] and 'cannot create resource "pods"' in forbidden["reason"]
        with in_force(site.client, stored, limit_range(default={"cpu": "2"}), refuses=True):
            [finding] = site.report("doctor", code=1, kubeconfig=reader)["findings"]
            assert finding["rule"] == "pod-refused"
            with created(site.client, flavor("plain"), queue("capped", plain=gpus(4)), local("capped")):
                arguments = "import", "--kubeconfig", reader, "--env", "new", "--dry-run"
                assert "default cpu limit of 2" in blocked(empty_repo(tmp_path / "empty").report(*arguments))
        with created(site.client, flavor("plain"), queue("capped", plain=gpus(4)), local("capped")):
            assert "was not checked" in blocked(empty_repo(tmp_path / "other").report(*arguments))


def test_doctor_changes_nothing(site):
    def version():
        return site.client.get(ref("v1", "ResourceQuota", "limits", "capped"))["metadata"]["resourceVersion"]

    before = version()
    with requests_sent() as sent:
        assert_findings(site, code=0)
    assert {path.rpartition("/")[2] for method, path in sent if method != "GET"} == {"pods", "jobs"}
    assert site.client.list("v1", "Pod") == site.client.list("batch/v1", "Job") == []
    assert version() == before


def test_selectors_are_matched_against_the_namespaces(site):
    client, place = site.client, ("unmanaged-namespace", CLUSTER, "spec:")
    elsewhere = {
        "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["x"]}]
    }
    with changed(client, kueue_webhooks(), "/webhooks/0/namespaceSelector", elsewhere):
        assert_findings(
            site, (*place, "webhook mpod.kb.io needs kubernetes.io/metadata.name=x, and leaves out capped")
        )
    with changed(client, kueue_webhooks(), "/webhooks", kueue_webhooks()["webhooks"][1:]):
        assert_findings(site, ("kueue-settings", CLUSTER, "kueue: {}", "no mutating webhook for pods"))


def served(group, version, kind, schema):
    plural, schema = f"{kind.lower()}s", {"openAPIV3Schema": schema}
    spec = {"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural}}
    spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
    return ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}") | {"spec": spec}


def wait_for_schema(client, api_version, accept=lambda text: True):
    def is_published():
        try:
            text = client.request("GET", f"/openapi/v3/apis/{api_version}").data
        except ApiError:
            return False
        return accept(text) and api_version.encode() in client.request("GET", "/apis").data

    wait_for(f"the schema of {api_version}", is_published)


def test_red_hats_kueue_is_found_in_its_own_namespace(site):
    client, own = site.client, "openshift-kueue-operator"
    config = client.get(ref("v1", "ConfigMap", "kueue-manager-config", "kueue-system"))
    selector = 'managedJobsNamespaceSelector: {matchLabels: {kueue.openshift.io/managed: "true"}}\n'
    data = {key: text + selector for key, text in config["data"].items()}
    client.apply(ref("v1", "Namespace", own))
    operator = served("kueue.openshift.io", "v1", "Kueue", {"type": "object"})
    with created(client, operator, ref("v1", "ConfigMap", "kueue-manager-config", own) | {"data": data}):
        wait_for_schema(client, "kueue.openshift.io/v1")
        way_out = 'namespaceLabels: {kueue.openshift.io/managed: "true"}'
        assert_findings(site, ("unmanaged-namespace", CLUSTER, "spec:", way_out))
        site.repo.set(CLUSTER, "main", distribution="openshift")
        found = {finding["rule"]: finding["help"] for finding in site.report("doctor", code=1)["findings"]}
        assert found.keys() == {"cluster-version", "unmanaged-namespace"}
        assert "release them to prod" in found["unmanaged-namespace"]
        as_installed = dict.fromkeys(data, "integrations: {frameworks: [batch/job, deployment]}")
        client.patch(ref("v1", "ConfigMap", "kueue-manager-config", own), {"data": as_installed})
        findings = site.report("doctor", code=1)["findings"]
        [help] = {f["help"] for f in findings if (f["rule"], f["severity"]) == ("kueue-settings", "warning")}
        assert "declare kueue.podsReadyTimeout" in help and "restart" not in help
    wait_for(
        "the operator's API to go", lambda: b"kueue.openshift.io" not in client.request("GET", "/apis").data
    )


def test_a_trainer_that_is_too_old_for_kueue(site):
    client, api = site.client, "trainer.kubeflow.org/v1alpha1"
    site.repo.set(CLUSTER, "main", addons=["kubeflow-trainer"])
    schema = {"type": "object", "properties": {"spec": {"type": "object"}}}
    with created(client, served(*api.split("/"), "TrainJob", schema), kueue_controller("0.19.2")):
        wait_for_schema(client, api)
        assert "Kueue 0.19 needs kubeflow-trainer 2.2" in site.run("doctor").out
    wait_for("its API to go", lambda: api.encode() not in client.request("GET", "/apis").data)


def test_an_argo_cd_that_would_refuse_the_bootstrap(site):
    client = site.client
    [definition] = (deepcopy(crd) for crd in crds("argo-cd") if crd["spec"]["names"]["kind"] == "Application")
    spec = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    with created(client, definition):
        wait_for_schema(client, "argoproj.io/v1alpha1", lambda text: b"syncPolicy" in text)
        assert_findings(site, code=0)
        before = client.request("GET", "/openapi/v3/apis/argoproj.io/v1alpha1").data
        del spec["properties"]["syncPolicy"]["properties"]["retry"]["properties"]["refresh"]
        client.patch(definition, {"spec": definition["spec"]})
        wait_for_schema(client, "argoproj.io/v1alpha1", lambda text: text != before)
        assert_findings(
            site, ("old-version", CLUSTER, "server: https://kubernetes.default.svc", "older than 3.2")
        )
    wait_for("its API to go", lambda: b"argoproj.io" not in client.request("GET", "/apis").data)


def test_a_kuberay_that_makes_no_token(site):
    def complaints(addon):
        site.repo.set(CLUSTER, "main", addons=[addon])
        return [
            found["message"]
            for found in site.run("doctor", "--format=json").findings
            if "token" in found["message"]
        ]

    client = site.client
    [definition] = (deepcopy(crd) for crd in crds("kuberay") if crd["spec"]["names"]["kind"] == "RayJob")
    with created(client, definition):
        wait_for_schema(client, "ray.io/v1", lambda text: b'"authOptions"' in text)
        assert complaints("kuberay") == []
        [version] = (version for version in definition["spec"]["versions"] if version["name"] == "v1")
        spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
        del spec["properties"]["rayClusterSpec"]["properties"]["authOptions"]
        client.patch(definition, {"spec": definition["spec"]})
        wait_for_schema(client, "ray.io/v1", lambda text: b'"authOptions"' not in text)
        assert complaints("kuberay") == [
            "main has a kuberay before 1.5.1, which makes no token for a ray-job"
        ]
        assert complaints({"kuberay": {"tokens": False}}) == []
    wait_for("its API to go", lambda: b"ray.io" not in client.request("GET", "/apis").data)


def test_pods_that_the_platforms_errors_hide_are_not_counted_as_passed(site):
    site.repo.set("platform/plain.yaml", "plain", settings={"rdma": {"resource": "a.io/none"}})
    [cluster] = site.report("doctor", code=None)["clusters"]
    reasons = {item["check"]: item["reason"] for item in cluster["notChecked"]}
    assert "pods" not in cluster["passed"] and "Run gpuplane check" in reasons["pods"]
