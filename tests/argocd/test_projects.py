"""Which kinds a tenant's project allows, and its Application ignores Kueue in."""

import json

import pytest

from tests.release.small import PLATFORM, add_run, add_tenant, publish, small_sources
from tests.support.git import GitRepo
from tests.support.repo import objects_in

BUILT_IN = {"", "apps", "autoscaling", "batch", "policy"}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    sources = small_sources(tmp_path_factory.mktemp("projects") / "repo")
    sources.set(PLATFORM, "main", addons=["jobset"])
    add_run(sources, "vision", "gang", more="launcher: jobset")
    repo = GitRepo.of(sources)
    publish(repo)
    return repo


def custom_kinds(repo, tenant):
    """Those that are allowed, and those in which Kueue's fields are ignored."""
    project, _, workloads = objects_in(repo.files_at("env/dev")[f"argocd/tenants/{tenant}.yaml"])
    lists = project["spec"]["namespaceResourceWhitelist"], workloads["spec"]["ignoreDifferences"]
    return [[each["kind"] for each in entries if each["group"] not in BUILT_IN] for entries in lists]


def test_only_kinds_of_the_clusters_add_ons_are_listed(repo):
    assert custom_kinds(repo, "vision") == [["JobSet"], ["JobSet"]]


def test_an_add_on_that_a_published_run_uses_must_stay(repo, tmp_path):
    repo = repo.copy(tmp_path)
    repo.set(PLATFORM, "main", addons=[])
    [finding] = publish(repo, code=1)["findings"]
    assert (finding["rule"], finding["file"]) == ("in-use", PLATFORM)
    assert (
        finding["message"]
        == "this change removes the add-on jobset, which the published run vision/gang uses in dev"
    )


def test_a_kind_stays_listed_for_those_who_may_have_objects_of_it_to_prune(repo, tmp_path):
    repo = repo.copy(tmp_path)
    repo.set(PLATFORM, "main", addons=[])
    repo.remove("tenants/vision/gang.yaml")
    add_tenant(repo, "speech")
    publish(repo)
    assert custom_kinds(repo, "vision") == [["JobSet"], ["JobSet"]]
    assert custom_kinds(repo, "speech") == [[], []]
    assert repo.report("verify", "dev")["findings"] == []


def test_the_places_and_kinds_that_a_tenant_leaves_stay_listed_for_pruning(repo, tmp_path):
    repo = repo.copy(tmp_path)
    for path in ("tenants/nlp", "tenants/vision/gang.yaml", "tenants/vision/detect.yaml"):
        repo.remove(path)
    add_tenant(repo, "vision", namespaces={"dev": "elsewhere"})
    repo.set(PLATFORM, "main", server="https://new.example.com")
    kinds = [kind for kind in objects_in(repo.read("components/kinds.yaml"))[0] if kind["kind"] != "JobSet"]
    repo.write("components/kinds.yaml", json.dumps(kinds))
    publish(repo)
    project = objects_in(repo.files_at("env/dev")["argocd/tenants/vision.yaml"])[0]
    assert project["spec"]["destinations"] == [
        {"server": "https://new.example.com", "namespace": "elsewhere"},
        {"server": "https://main.example.com", "namespace": "vision-dev"},
    ]
    assert custom_kinds(repo, "vision") == [["JobSet"], []]
