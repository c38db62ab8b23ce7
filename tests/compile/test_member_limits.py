"""Which admission policies are rendered. `tests/cluster/test_rights.py` shows what they refuse."""

import shutil

from tests.support.repo import Repo

POLICY = "ValidatingAdmissionPolicy"
SUBJECTS = ("deletes", "cancels", "secrets")


def policies(result):
    return [obj for obj in result.objects("/shared/") if obj["kind"].startswith(POLICY)]


def test_environments_that_share_a_cluster_have_their_own_whatever_their_tenants(repo):
    found = [obj for obj in policies(repo.render()) if obj["kind"] == POLICY]
    for policy in found:
        env = policy["metadata"]["labels"]["cost/environment"]
        assert policy["metadata"]["name"] in [f"member-{what}.{env}" for what in SUBJECTS]
        assert (
            policy["spec"]["matchConstraints"]["namespaceSelector"]["matchLabels"]["cost/environment"] == env
        )
    assert len({policy["metadata"]["name"] for policy in found}) == 9


def test_every_verb_of_the_role_that_writes_is_under_a_policy(tmp_path):
    result = Repo.lab(tmp_path / "repo").render()
    granted = {
        (group, resource, verb)
        for rule in result.one("Role")["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in {*rule["verbs"]} - {"get", "list", "watch"}
    }
    limited = {
        (*rule["apiGroups"], resource, verb)
        for policy in policies(result)
        for rule in policy["spec"].get("matchConstraints", {}).get("resourceRules", ())
        for resource in rule["resources"]
        for operation in rule["operations"]
        for verb in (("update", "patch") if operation == "UPDATE" else (operation.lower(),))
    }
    assert ("jobset.x-k8s.io", "jobsets", "delete") in limited
    assert granted - limited == {
        ("", "pods/exec", "create"),
        ("", "pods/portforward", "create"),
        ("", "secrets", "delete"),
    }


def test_a_cluster_without_admission_policies_is_refused_at_its_version(tmp_path):
    repo = Repo.lab(tmp_path / "repo")
    repo.set("platform/platform.yaml", "main", kubernetes="1.29")
    [finding] = repo.check().findings
    assert finding["message"] == "main declares Kubernetes 1.29, and gpuplane needs 1.30 or newer"
    assert "1.29" in repo.read(finding["file"]).split("\n")[finding["line"] - 1]
    repo.set("platform/platform.yaml", "main", kubernetes="1.30")
    assert repo.check().findings == []


def test_they_are_rendered_unless_the_repositorys_policies_would_refuse_their_kinds(tmp_path):
    repo = Repo.lab(tmp_path / "repo")
    for kind in (POLICY, f"{POLICY}Binding"):
        for path in repo.root.glob("policies/**/*.rego"):
            path.write_text(path.read_text().replace(f'"{kind}"', f'"Other{kind}"'))
    result = repo.render()
    assert (result.findings, policies(result)) == ([], [])
    shutil.rmtree(repo.root / "policies")
    repo.write("policies/own.rego", 'package main\n\ndeny contains "no" if input.kind == "Pod"\n')
    assert len(policies(repo.render())) == 6
