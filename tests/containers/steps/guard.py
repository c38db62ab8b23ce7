"""The rendered guard as pods on real nodes. These are steps of test_experiments.py."""

from tests.containers.bench import NAMESPACE, SMALL
from tests.containers.guarded import GUARD
from tests.testbed.client import ApiError, ref
from tests.testbed.guard import bare_job, wait_until_guarded

DEPLOYMENT = ref("apps/v1", "Deployment", "guard", GUARD)
NO_MINING = 'package main\n\ndeny_mining contains "no mining" if startswith(input.metadata.name, "mine")\n'


def doctor(site):
    report = site.admin_types("doctor", "--format=json")
    return [finding["message"] for finding in report.findings if finding["rule"] == "guard"]


def answer(site, name):
    try:
        site.client.acting_as("ada", "team-members").create(bare_job(name, NAMESPACE, SMALL), dry_run=True)
    except ApiError as error:
        return str(error)
    return "taken"


def has_rolled(live):
    status = live["status"]
    counts = {status.get(key) for key in ("replicas", "updatedReplicas", "readyReplicas")}
    return status["observedGeneration"] == live["metadata"]["generation"] and counts == {2}


def test_a_release_reloads_the_rules_and_no_request_is_lost(site):
    site.client.wait(DEPLOYMENT, "to be ready", has_rolled)
    assert (answer(site, "miner"), doctor(site)) == ("taken", [])
    site.repo.write("policies/mining.rego", NO_MINING)
    site.release()
    answers = set()

    def is_over():
        answers.add(answer(site, "honest"))
        return has_rolled(site.client.get(DEPLOYMENT)) and len(site.client.list("v1", "Pod", GUARD)) == 2

    site.bench.wait("the old guard to go", is_over)
    assert answers == {"taken"}
    assert "error[mining]: no mining" in answer(site, "miner")


def test_without_the_guard_nothing_is_half_created(site, ada):
    ada.write("a.sh", "true\n")
    site.client.patch(DEPLOYMENT, {"spec": {"replicas": 0}}, manager="gpuplane")
    try:
        site.bench.wait("the guard to stop", lambda: not site.client.list("v1", "Pod", GUARD))
        result = ada.types("run", "team", f"--image={SMALL}", "--gpus=8", "--code=.", "--", "sh", "a.sh")
        assert "the cluster's guard does not answer, so nothing was submitted" in result.err
        assert (result.code, site.submitted()) == (3, [])
        assert doctor(site) == ["nobody can submit to main, as the guard is not running"]
    finally:
        site.admin_types("apply", "--yes")
        wait_until_guarded(site.client.acting_as("ada", "team-members"), NAMESPACE, SMALL)
