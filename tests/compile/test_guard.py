"""What `submit` renders. `tests/guard/` shows what the guard then refuses."""

import json
import subprocess
import tomllib
from datetime import date

import pytest

from gpuplane.engines.programs import engine, pinned
from gpuplane.workspace.check import check
from tests.release.small import PLATFORM, add_tenant, allow_submit, small_sources
from tests.support.repo import PROJECT, files_below, objects_in

GUARD = "clusters/main/shared/guard.yaml"
OWN = PROJECT / "tools/gpuplane/compile/guard"
WORKER = {"kind": "ServiceAccount", "name": "worker", "namespace": "airflow"}


@pytest.fixture
def small(tmp_path):
    repo = small_sources(tmp_path / "repo")
    allow_submit(repo, "nlp", submitters=["airflow/worker"])
    return repo


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """Without and with `submit` for nlp in dev."""
    repo = small_sources(tmp_path_factory.mktemp("guard") / "repo")
    allow_submit(repo, "nlp", [])
    without = repo.render()
    allow_submit(repo, "nlp", submitters=["airflow/worker"])
    return without, repo.render()


def rule_files(result):
    maps = (body for body in result.objects(f"dev/{GUARD}") if body["kind"] == "ConfigMap")
    return {body["metadata"]["name"]: body["data"] for body in maps}


def mounted(result):
    [rules, _] = result.one("Deployment", f"dev/{GUARD}")["spec"]["template"]["spec"]["volumes"]
    return [source["configMap"]["name"] for source in rules["projected"]["sources"]]


def granted(role, verb):
    return {name for rule in role["rules"] if verb in rule["verbs"] for name in rule["resources"]}


def test_submit_changes_only_its_own_tenant_and_environment(rendered):
    without, result = rendered
    assert result.findings == []
    changed = {path for path in result.files if result.files[path] != without.files.get(path)}
    assert {path for path in changed if path.endswith(".yaml")} == {
        f"dev/{GUARD}",
        "dev/clusters/main/tenants/nlp/tenancy/tenancy.yaml",
    }


def test_without_submit_members_can_cancel_and_create_no_workload(rendered):
    without, _ = rendered
    kinds = {body["kind"] for body in without.objects()}
    assert kinds.isdisjoint({"ClusterRole", "ValidatingWebhookConfiguration", "Certificate"})
    role = without.one("Role", "dev/clusters/main/tenants/nlp/")
    assert granted(role, "create") == {"pods/exec", "pods/portforward", "secrets"}
    assert granted(role, "patch") == {"secrets", "workloads"}


def test_members_and_submitters_are_bound_and_what_they_create_is_counted(rendered):
    result, tenancy = rendered[1], "dev/clusters/main/tenants/nlp/"
    role, binding = result.one("ClusterRole"), result.one("RoleBinding", tenancy, "submitter")
    assert binding["roleRef"]["name"] == role["metadata"]["name"] == "gpuplane-submitter.dev"
    assert [binding["subjects"][0]["name"], *binding["subjects"][1:]] == ["nlp-members", WORKER]
    assert result.one("RoleBinding", tenancy, "member")["subjects"] == binding["subjects"]
    quotas = (
        result.one("ResourceQuota", tenancy, name)["spec"]["hard"] for name in ("submitted", "submitted-pods")
    )
    counted = {key.removeprefix("count/").partition(".")[0] for quota in quotas for key in quota}
    assert counted == granted(role, "create") - {"pods/attach"}


def test_the_guard_sees_all_that_the_grant_writes_and_fails_closed(rendered):
    result = rendered[1]
    role = result.one("ClusterRole")
    [[mutating], [validating]] = (
        result.one(f"{kind}WebhookConfiguration")["webhooks"] for kind in ("Mutating", "Validating")
    )

    def seen(webhook, operation):
        return {
            name for rule in webhook["rules"] if operation in rule["operations"] for name in rule["resources"]
        }

    assert {"jobs", "pods", "jobsets", "rayjobs", "networkpolicies"} <= granted(role, "patch")
    assert seen(mutating, "CREATE") == seen(validating, "CREATE") == granted(role, "create") - {"pods/attach"}
    assert seen(validating, "UPDATE") == granted(role, "patch") | granted(role, "update")
    assert (mutating["failurePolicy"], validating["failurePolicy"]) == ("Fail", "Fail")


def test_no_expression_checks_more_rights_than_its_cost_limit_allows(rendered):
    """One check costs 350,000, of 1,000,000 for an expression and 2,500,000 for all conditions together.

    See k8s.io/apiserver/pkg/cel/library/cost.go and pkg/apis/cel/config.go.
    """
    bodies = rendered[1].objects("dev/clusters/main/shared/")
    holders = (holder for body in bodies for holder in body.get("webhooks", [body.get("spec", {})]))
    counts = [
        [condition["expression"].count(".check(") for condition in holder["matchConditions"]]
        for holder in holders
        if "matchConditions" in holder
    ]
    assert len(counts) >= 5
    assert all(max(checks) <= 2 and sum(checks) <= 7 for checks in counts), counts


def test_the_guard_is_two_of_the_gates_opa_with_the_repositorys_policies(rendered):
    result = rendered[1]
    deployment = result.one("Deployment", f"dev/{GUARD}")["spec"]
    image = deployment["template"]["spec"]["containers"][0]["image"]
    assert (deployment["replicas"], image) == (
        2,
        f"docker.io/openpolicyagent/opa:{pinned('opa').version}-static",
    )
    loaded = {text for files in rule_files(result).values() for text in files.values()}
    shipped = files_below(PROJECT / "policies/rules")
    assert {text.decode() for path, text in shipped.items() if not path.endswith("_test.rego")} <= loaded


def test_the_tests_image_has_the_gates_opa():
    image = tomllib.loads((PROJECT / "tests/containers/images/opa.toml").read_text("utf-8"))
    assert image["conda"] == [f"opa =={pinned('opa').version}"]


def test_openshift_makes_the_certificate_and_a_mirror_may_give_the_image(small):
    small.set(PLATFORM, "main", distribution="openshift", guard={"image": "mirror.example.com/opa:1"})
    result = small.render("--env", "dev")
    assert {body["kind"] for body in result.objects(GUARD)}.isdisjoint({"Issuer", "Certificate"})
    pod = result.one("Deployment", GUARD)["spec"]["template"]["spec"]
    assert (pod["containers"][0]["image"], "runAsUser" in pod["securityContext"]) == (
        "mirror.example.com/opa:1",
        False,
    )
    made = result.one("Service", GUARD)["metadata"]["annotations"]
    assert (
        made["service.beta.openshift.io/serving-cert-secret-name"]
        == pod["volumes"][1]["secret"]["secretName"]
    )


def test_new_rules_get_new_names_and_a_component_changes_none(small):
    before = small.render("--env", "dev")
    small.component("nlp", "more", "env: dev")
    assert small.render("--env", "dev").files[f"dev/{GUARD}"] == before.files[f"dev/{GUARD}"]
    small.write("policies/ours.rego", 'package main\n\ndeny contains "no pods" if input.kind == "Pod"\n')
    after = small.render("--env", "dev")
    assert rule_files(after).keys().isdisjoint(rule_files(before))
    assert [mounted(before), mounted(after)] == [list(rule_files(before)), list(rule_files(after))]


def test_the_guard_is_the_same_on_every_day(small):
    waiver = "rule: registries\ntenant: nlp\ncomponent: train\nreason: A vendor's image.\nexpires: 2031-06-01"
    small.add("platform/waivers.yaml", "Waiver", "vendor", waiver)
    early, late = (check(small.root, ["dev"], date(2031, month, 1), with_files=True) for month in (5, 7))
    assert (len(early.contexts["dev"]["waivers"]), late.contexts["dev"]["waivers"]) == (1, [])
    assert early.files["dev"][GUARD] == late.files["dev"][GUARD]
    assert b"2031-06-01" in late.files["dev"][GUARD]


def test_opa_merges_the_files_of_many_tenants(small, tmp_path):
    small.set(PLATFORM, "main", nodes={"h100": 100, "cpu": 2})
    for index in range(200):
        add_tenant(small, f"t{index}", quota={"dev": {"h100": 1}}, submit=["dev"])
    for body in objects_in(check(small.root, ["dev"], date.min, with_files=True).files["dev"][GUARD]):
        for name, text in body.get("data", {}).items():
            small.write(f"../rules/{name}", text)
    query = "[count(data.gpuplane.tenants), count(data.gpuplane_guard_settings.tenants)]"
    command = [engine("opa"), "eval", "--format=raw", "--data=.", query]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path / "rules")) == [202, 201]


def test_its_own_rego_is_laid_out_by_opa_fmt():
    result = subprocess.run([engine("opa"), "fmt", "--fail", "--diff", OWN], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
