"""`status` explains what real kubelets, containerd and runc report, to a member who has only the rendered Role."""

import json
import shlex

import pytest

from gpuplane.cluster.transport import Transport
from tests.containers.bench import SMALL, running
from tests.containers.status_scene import COMPONENTS, LATER, UNDER_ROOT, Watched, empty_registry, sources

pytestmark = pytest.mark.slow

EVICTING = {"evictionHard": {"nodefs.available": "50%"}, "localStorageCapacityIsolation": True}
SMALL_DISK = {"disk": "64m", "kubelet": EVICTING | {"volumeStatsAggPeriod": "1s"}}
WAY_OUT = "run-as-root"
STATES = {
    "whole-path": ("failed", "container-error", "is under /root, which is closed to user 1000", WAY_OUT),
    "on-path": ("failed", "container-error", "it could not start: python is not found", WAY_OUT),
    "interpreter": (
        "failed",
        "error",
        "it exited with code",
        "#! line of /usr/local/bin/train may not be run",
    ),
    "entrypoint": ("failed", "error", "code 126 (a command may not be run)", WAY_OUT),
    "as-root": ("succeeded", None, "", ""),
    "no-interpreter": ("failed", "error", "it exited with code", "orphan is there, but the interpreter"),
    "no-program": ("failed", "container-error", "/opt/train is not found", "check `command`"),
    "no-image": ("starting", "image-pull", "/absent:v1 cannot be pulled", ""),
    "no-secret": ("starting", "missing-secret", "the Secret wandb does not exist", ""),
    "no-key": ("starting", "missing-secret", "the Secret present has no key other", ""),
    "no-mount": ("starting", "missing-secret", "the Secret keys does not exist", ""),
    "segfault": ("failed", "error", "it exited with code 139 (SIGSEGV)", ""),
    "bad-init": ("failed", "error", "the init container fetch exited with code 4", ""),
    "good-sidecar": ("failed", "error", "it exited with code 3", ""),
    "unstartable": (
        "starting",
        "container-error",
        "main cannot be started: /root/conda/bin/python is",
        WAY_OUT,
    ),
    "over-share": ("failed", "evicted", "for writing more than its share of the disk", "raise `disk`"),
    "deaf": ("starting", "crashing", "(its startup probe failed)", "raise `startupTimeout`"),
    "bad-sidecar": ("running", "crashing", "the sidecar board keeps crashing (exit code 5)", ""),
}


@pytest.fixture(scope="module")
def watched(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("status")
    with (
        running(sources(folder / "repo", COMPONENTS | LATER), folder, **SMALL_DISK) as bench,
        bench.sandbox.network(),
        empty_registry(),
    ):
        watched = Watched.published(bench)
        # Hardware that declares its disk gives every run such a limit, and then none could fill a node.
        [job] = watched.scene.objects_of("over-share")
        job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["ephemeral-storage"] = "1Mi"
        watched.start("data", *reversed(COMPONENTS))
        yield watched


@pytest.mark.parametrize("name", STATES)
def test_a_member_is_told_the_cause_and_the_way_out(watched, name):
    phase, reason, words, help = STATES[name]
    found = watched.until(
        name, lambda s: (s["phase"], s["reason"]) == (phase, reason) and words in s["message"]
    )
    assert help in found["help"] if help else found["help"] is None
    if name == "no-program":
        assert WAY_OUT not in found["help"]


def test_the_page_has_the_last_words_of_the_container_that_failed(watched):
    found = watched.until("bad-init", lambda status: status["phase"] == "failed")
    assert (found["cause"]["container"], found["cause"]["lastWords"]) == ("fetch", "no such dataset")
    assert found["tries"] == {"failed": 1, "allowed": 1, "left": 0}
    assert "  Last words    no such dataset\n" in watched.page("bad-init")
    arguments = shlex.split(found["commands"]["failed logs"].partition(" -n team-prod ")[2])
    assert watched.bench.kubectl(*arguments) == "no such dataset\n"


def test_a_sidecar_that_was_stopped_with_its_pod_is_no_failure(watched):
    found = watched.until("good-sidecar", lambda status: status["phase"] == "failed")
    assert [(failure["container"], failure["exitCode"]) for failure in found["failures"]] == [("main", 3)]


def test_a_run_that_was_retried_shows_its_crash(watched):
    found = watched.until(
        "retried", lambda status: (status["phase"], status["reason"]) == ("running", "retried")
    )
    assert found["message"] == "earlier, it exited with code 6; this is try 2 of 3"
    assert found["tries"] == {"failed": 1, "allowed": 3, "left": 2}
    everything = watched.scene.status(member=["team"])["team"]["components"]
    assert everything["retried"]["cause"]["lastWords"] == "loss is NaN"
    assert found["message"] in watched.scene.run("status", member=["team"]).out


def test_the_rank_that_failed_first_is_named(watched):
    found = watched.until(
        "gang", lambda status: status["phase"] == "running" and len(status["failures"]) == 2
    )
    assert found["message"].startswith("earlier, rank 1 exited with code 3, before the other ranks")
    assert [(failure["rank"], failure["exitCode"]) for failure in found["failures"]] == [(1, 3), (0, 1)]
    assert found["tries"] == {"failed": 1, "allowed": 2, "left": 1}


def test_a_canary_is_shown_beside_its_stable_version(watched):
    found = watched.until(
        "chat", lambda status: (status["phase"], status["reason"]) == ("running", "crashing")
    )
    assert found["message"].startswith("1 of 2 replicas ready (stable 1 of 1, canary 0 of 1); canary: main ")
    assert [
        (track["name"], track["image"], track["ready"], track["reason"]) for track in found["tracks"]
    ] == [
        ("stable", SMALL, 1, None),
        ("canary", UNDER_ROOT, 0, "crashing"),
    ]
    watched.until("chat", lambda status: status["cause"]["lastWords"] == "the weights do not load")
    assert f"0 of 1 ready, {UNDER_ROOT}" in watched.page("chat")


def test_only_a_page_reads_a_log_and_only_one(watched, monkeypatch):
    watched.until("gang", lambda status: len(status["failures"]) == 2)
    paths, text = [], Transport.text
    monkeypatch.setattr(Transport, "text", lambda *given: paths.append(given[1]) or text(*given))
    watched.scene.status("team", member=["team"])
    assert paths == []
    watched.page("gang")
    assert len(paths) == 1


def test_an_administrator_sees_the_same_failures(watched):
    watched.until("segfault", lambda status: status["phase"] == "failed")
    theirs, ours = (watched.scene.status(member=member)["team"]["components"] for member in ((), ["team"]))
    assert theirs["segfault"]["cause"] == ours["segfault"]["cause"]
    assert theirs["segfault"]["cause"]["signal"] == "SIGSEGV"


def test_a_failed_trial_is_shown_and_runs_again_alone(watched):
    found = watched.until("rates", lambda status: status["phase"] == "failed")
    assert found["message"] == "1 of 4 trials failed; trial 2 (LR=1e-4, SEED=1) exited with code 9"
    [dead] = found["trials"]["failed"]
    assert (dead["trial"], dead["values"], dead["cause"]["exitCode"]) == (2, {"LR": "1e-4", "SEED": "1"}, 9)
    assert "gpuplane rerun team/rates --env prod --failed" in watched.page("rates")

    [neighbour] = watched.bench.ready("retried")
    watched.bench.exec(neighbour, "touch", "/data/fixed")
    result = watched.scene.run("rerun", "team/rates", "--failed", "--format", "json", member=["team"])
    assert json.loads(result.out)["trials"] == [2], result.err
    [old] = watched.scene.objects_of("rates")
    watched.scene.repo.merge("Run the failed trial again")
    watched.publish()
    watched.bench.client.delete(old)
    watched.start("rates")
    again = watched.until("rates", lambda status: status["phase"] == "succeeded")
    assert again["trials"] == {"total": 1, "succeeded": 1, "running": 0, "failed": []}
    written = watched.bench.exec(neighbour, "sh", "-c", f"cd /data/{found['name']}; grep . */tries")
    assert written.splitlines() == [
        "0/tries:0.10 1",
        "1/tries:0.10 2",
        "2/tries:1e-4 1",
        "2/tries:1e-4 1",
        "3/tries:1e-4 2",
    ]


def test_a_pod_that_its_node_rejects_is_shown_with_the_node_and_its_reason(watched):
    # It asks for all of a node on which another pod runs, and no scheduler stops it.
    node = watched.bench.ready("retried")[0]["spec"]["nodeName"]
    [job] = watched.scene.objects_of("rejected")
    job["spec"]["template"]["spec"]["nodeName"] = node
    watched.start("rejected")
    found = watched.until("rejected", lambda status: status["cause"] and status["reason"] != "creating")
    assert (found["cause"]["reason"], found["cause"]["node"]) == ("node-rejected", node)
    assert f"it was rejected by the node {node} (OutOf" in found["message"]
    assert "Node didn't have enough resource" in found["detail"]


def test_a_run_that_fills_the_disk_is_shown_with_that_cause(watched):
    """It is the last, because the node may evict other pods too."""
    watched.start("fills-disk")
    found = watched.until("fills-disk", lambda status: status["cause"])
    assert f"it was evicted from {found['cause']['node']}, which was low on disk" in found["message"]
    assert (found["cause"]["reason"], "raise `disk`" in found["help"]) == ("evicted", True)
    assert "can repeat up to 20 times" in found["message"]
    assert "ephemeral-storage" in found["cause"]["detail"]
