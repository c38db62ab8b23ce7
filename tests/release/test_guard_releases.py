"""The guard holds every tenant's grants, so a build of one tenant must still render all of it."""

import pytest

from gpuplane.cli.console import today
from gpuplane.release.plan.compare import plan_change
from gpuplane.workspace.change import Change
from tests.release.small import ENVS, add_service, add_tenant, allow_submit, errors, publish

GUARD = "clusters/main/shared/guard.yaml"
NLP, VISION = "tenants/nlp/tenant.yaml", "tenants/vision/tenant.yaml"
TENANCY = "clusters/main/tenants/{}/tenancy/tenancy.yaml"
BOTH = ["dev", "staging"]
CHANGES = {
    "another gains submit": lambda repo: repo.set(VISION, "vision", submit=BOTH),
    "the last loses submit": lambda repo: repo.set(NLP, "nlp", submit=[]),
    "a submitter": lambda repo: repo.set(NLP, "nlp", submitters=["airflow/worker"]),
    "its quota": lambda repo: repo.set(NLP, "nlp", quota={env: {"h100": 6} for env in ENVS}),
    "another's grants": lambda repo: repo.set(VISION, "vision", traits=["burst"]),
    "a new tenant": lambda repo: add_tenant(repo, "speech", submit=BOTH),
    "the last is removed": lambda repo: repo.remove("tenants/nlp"),
}


@pytest.fixture(scope="module")
def _guarded(_submitting, tmp_path_factory):
    repo = _submitting.copy(tmp_path_factory.mktemp("guarded"))
    allow_submit(repo, "nlp", BOTH)
    publish(repo)
    repo.report("promote", "staging", "--push")
    return repo


@pytest.mark.parametrize("case", CHANGES)
def test_the_plan_and_the_release_have_the_guard_of_a_full_build(_guarded, tmp_path, case):
    repo = _guarded.copy(tmp_path)
    before = repo.files_at("env/dev")[GUARD]
    CHANGES[case](repo)
    whole = repo.render("--env", "dev").files.get(f"dev/{GUARD}")
    assert whole != before
    assert errors(repo.report("check", "--base", "main")) == []
    [plan] = plan_change(Change.since(repo.root, "main"), ["dev"], today()).environments
    assert [file.after for file in plan.files if file.path == GUARD] == [whole]
    publish(repo)
    assert repo.files_at("env/dev").get(GUARD) == whole
    assert repo.report("verify", "dev")["findings"] == []


@pytest.mark.parametrize("case", ["another gains submit", "the last loses submit", "its quota"])
def test_a_grant_is_promoted_with_the_platform_and_not_with_a_tenants_components(_guarded, tmp_path, case):
    repo = _guarded.copy(tmp_path)
    before = repo.files_at("env/staging")[GUARD]
    CHANGES[case](repo)
    for tenant in ("nlp", "vision"):
        add_service(repo, tenant, "chat", 2)
    publish(repo)
    for tenant in ("nlp", "vision"):
        assert repo.report("promote", "staging", "--tenant", tenant)["status"] == "published"
        assert repo.files_at("env/staging")[GUARD] == before
    assert repo.report("verify", "staging")["findings"] == []
    repo.report("promote", "staging", "--platform")
    whole = repo.render("--env", "staging").files.get(f"staging/{GUARD}")
    assert repo.files_at("env/staging").get(GUARD) == whole != before
    assert repo.report("verify", "staging")["findings"] == []


def test_a_tenant_whose_components_are_refused_still_loses_submit(submitting):
    allow_submit(submitting, "vision")
    submitting.set(NLP, "nlp", submit=[])
    submitting.component("nlp", "broken", "env: dev\ngpus: many")
    assert publish(submitting, code=1)["refused"] == ["nlp"]
    files = submitting.files_at("env/dev")
    bound = [name for name in ("nlp", "vision") if b"gpuplane-submitter" in files[TENANCY.format(name)]]
    assert bound == ["vision"]
    submitting.remove("tenants/nlp/broken.yaml")
    assert files[GUARD] == submitting.render("--env", "dev").files[f"dev/{GUARD}"]


def test_check_base_refuses_a_grant_that_cannot_be_guarded(live):
    live.set(VISION, "vision", submit=["dev"])
    assert errors(live.report("check", "--base", "main", code=1)) == ["missing-addon"]
