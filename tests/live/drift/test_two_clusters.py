"""One environment on two real control planes."""

import json

import pytest

from tests.live.drift.test_needs import name_taken
from tests.support.git import GitRepo
from tests.support.repo import Repo, objects_in
from tests.testbed.kueue_records import Records, short_of_quota
from tests.testbed.processes import LOOPBACK, free_port, wait_for

HARDWARE = {"east": "h100", "west": "h100-racked"}
MEMBER = {"as": "ada", "as-groups": ["both-members"]}


@pytest.fixture(scope="module")
def planes(commons, scene):
    return {"east": commons, "west": scene.plane}


@pytest.fixture(scope="module")
def run(planes, tmp_path_factory):
    """A command's result, once all is applied. `both` has a run in each cluster, and `one` only in the east."""
    folder = tmp_path_factory.mktemp("two-clusters")
    lab = Repo.lab(folder / "repo")
    lab.write("platform/platform.yaml", lab.read("platform/platform.yaml").partition("---")[0])
    for path in (*lab.root.glob("environments/*"), *lab.root.glob("tenants/team/*")):
        path.unlink()
    lab.add("environments/twin.yaml", "Environment", "twin", "clusters: [east, west]")
    lab.tenant("both", "quota: {twin: {h100: 8, h100-racked: 4}}")
    lab.tenant("one", "quota: {twin: {h100: 2}}")
    for name, hardware in HARDWARE.items():
        spec = {"server": f"https://{name}.example.com", "kubernetes": "1.34", "nodes": {hardware: 2}}
        lab.add(f"platform/{name}.yaml", "Cluster", name, spec)
        lab.component("both", f"in-{name}", f"env: twin\nhardware: {hardware}")
    repo = GitRepo.of(lab)
    repo.report("publish", "twin")

    def command(*arguments, user=None, down=None):
        config = {"clusters": [], "users": [], "contexts": []}
        for name, plane in planes.items():
            url = f"https://{LOOPBACK}:{free_port()}" if name == down else plane.client.url
            cluster = {"server": url, "certificate-authority": plane.client.authority}
            config["clusters"].append({"name": name, "cluster": cluster})
            config["users"].append({"name": name, "user": {"token": plane.client.token, **(user or {})}})
            config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        (folder / "kubeconfig").write_text(json.dumps(config))
        return repo.run(*arguments, "--env", "twin", "--kubeconfig", folder / "kubeconfig")

    applied = command("apply", "--yes")
    assert applied.code == 0, applied.out + applied.err
    wait_for("RBAC to take the bindings", lambda: command("status", user=MEMBER).code == 0)
    command.repo = repo
    return command


def tenants(result):
    assert result.code == 0, result.err
    return {each["name"]: each for each in json.loads(result.out)["tenants"]}


def jobs(plane):
    return plane.client.list("batch/v1", "Job", "both-twin")


def test_a_tenant_is_one_report_across_its_clusters(run, planes):
    Records(planes["west"].client).write(*jobs(planes["west"]), short_of_quota("h100-racked.twin"))
    [own] = tenants(run("status", "--format", "json", user=MEMBER)).values()
    assert [(each["component"], each["cluster"], each["reason"]) for each in own["components"]] == [
        ("in-east", "east", "unseen"),
        ("in-west", "west", "lent-out"),
    ]
    assert [(each["cluster"], each["guaranteed"]) for each in own["quotas"]] == [("east", 8), ("west", 4)]
    assert list(tenants(run("status", "--format", "json"))) == ["both", "one"]
    assert list(tenants(run("status", "--format", "json", "--cluster", "west"))) == ["both"]
    elsewhere = run("status", "both/in-east", "--cluster", "west")
    assert (elsewhere.code, "is in east, not in west" in elsewhere.err) == (2, True)


def test_only_the_clusters_that_the_answer_needs_must_be_reachable(run):
    codes = {name: run("status", name, down="west").code for name in ("one", "both/in-east", "both")}
    assert codes == {"one": 0, "both/in-east": 0, "both": 3}


def test_apply_refuses_the_context_of_another_cluster_whose_runs_it_would_end(run, planes):
    before = [job["metadata"]["uid"] for job in jobs(planes["east"])]
    result = run("apply", "--yes", "--cluster", "west", "--context", "east")
    assert (result.code, "seems to lead to cluster east, not west" in result.err) == (1, True)
    assert [job["metadata"]["uid"] for job in jobs(planes["east"])] == before
    assert run("drift").code == 0


def test_a_run_that_moves_stays_where_it_is_until_the_other_cluster_has_taken_it(run, planes):
    [old] = jobs(planes["east"])
    run.repo.component("both", "in-east", f"env: twin\nhardware: {HARDWARE['west']}")
    run.repo.merge()
    run.repo.report("publish", "twin")
    [new] = (
        objects_in(text)[0] for name, text in run.repo.workloads("twin", "both").items() if "east" in name
    )
    with name_taken(planes["west"].client, new):
        assert run("apply", "--yes").code == 3
    assert planes["east"].client.get(old)
    assert run("apply", "--yes").code == 0
    assert planes["east"].client.get(old) is None
