"""`status` against a real API server, as members who have only the Role that gpuplane renders."""

import json
import re
import shlex
import signal
import subprocess
import sys

import pytest

from gpuplane.cluster.transport import Transport
from tests.live import status_states
from tests.live.scenes import PRICE
from tests.support.repo import PROJECT, Repo
from tests.testbed.processes import LOOPBACK, free_port

MINE = ["nlp", "vision", "owner", "frozen", "stuck", "bare"]
STATES = {
    "nlp/absent": ("not-synced", "absent", "not in the cluster yet"),
    "nlp/stale": ("not-synced", "outdated", "another image"),
    "nlp/leaving": ("not-synced", "deleting", "being deleted"),
    "nlp/unseen": ("queued", "unseen", "Kueue has not"),
    "nlp/fresh": ("queued", "in-line", "its turn"),
    "nlp/too-large": ("queued", "too-large", "more than nlp can ever have"),
    "nlp/odd": ("queued", "not-admitted", "cannot admit"),
    "nlp/provisioning": ("queued", "provisioning", "waits for nodes"),
    "nlp/slow-start": ("queued", "start-timeout", "back in the queue"),
    "nlp/lost-node": ("queued", "node-failure", "one of its nodes failed"),
    "nlp/stopping": ("queued", "stopping", "stopping its pods"),
    "nlp/scattered": ("queued", "no-room", "no set of nodes has room"),
    "nlp/whole-node": ("queued", "scattered", "no room for 8 GPUs on 4 nodes"),
    "nlp/no-racks": ("queued", "no-room", "no set of nodes has room"),
    "vision/pushing": ("queued", "preempting", "being stopped to make room"),
    "vision/second": (
        "queued",
        "quota-in-use",
        "by hog; it needs 4 h100 GPUs, and vision uses 12 of its 4",
    ),
    "vision/third": ("queued", "quota-in-use", "in use by hog"),
    "owner/mine": ("queued", "lent-out", "the quota is lent out;"),
    "frozen/held": ("queued", "queue-inactive", "is held"),
    "owner/returning": ("queued", "lent-out", "being taken back"),
    "stuck/drained": ("queued", "queue-inactive", "is inactive"),
    "bare/early": ("queued", "queue-inactive", "does not exist yet"),
    "nlp/evened": ("preempted", "reclaimed", "owner took back its fair share"),
    "nlp/reclaimed": ("preempted", "reclaimed", "owner took back its guarantee"),
    "nlp/outranked": ("preempted", "outranked", "gave way to urgent"),
    "nlp/crowded": ("starting", "no-room", "no node has room"),
    "nlp/no-image": ("starting", "image-pull", "ghcr.io/acme/app:v1 cannot be pulled"),
    "nlp/no-secret": ("starting", "missing-secret", "Secret wandb"),
    "nlp/no-mount": ("starting", "missing-secret", "Secret keys"),
    "nlp/refused": ("starting", "pods-refused", "refuses its pods"),
    "nlp/half-made": ("starting", "pods-refused", "refuses its pods"),
    "nlp/unwanted": ("starting", "pods-refused", "refuses its pods"),
    "nlp/creating": ("starting", "creating", "being started"),
    "nlp/loading": ("starting", "not-ready", "does not answer yet"),
    "nlp/unbound": ("starting", "volume", "one of its volumes is not ready"),
    "nlp/unattached": ("starting", "volume", "cannot be mounted"),
    "nlp/no-key": ("starting", "missing-secret", "Secret s has no key k"),
    "nlp/no-program": ("starting", "container-error", "main cannot be started"),
    "nlp/crashing": ("starting", "crashing", "exit code 3"),
    "nlp/pretrain": ("running", None, ""),
    "nlp/by-hand": ("running", "unadmitted", "no quota counts it"),
    "nlp/chat": ("running", "in-line", "1 of 2 replicas ready"),
    "nlp/done": ("succeeded", None, ""),
    "nlp/broken": ("failed", "error", "code 2"),
    "nlp/greedy": ("failed", "out-of-memory", "out of memory"),
    "nlp/overdue": ("failed", "time-limit", "time limit"),
    "nlp/paused": ("failed", "deactivated", "will not start it"),
    "nlp/evicted": ("failed", "evicted", "low on disk"),
    "nlp/lost": ("failed", "volume", "storage behind it is gone"),
    "nlp/scaled-down": ("idle", "scaled-to-zero", "no replicas"),
    "nlp/bound": ("ready", None, ""),
}


@pytest.fixture(scope="module")
def busy(scene):
    for stage in status_states.STAGES:
        stage(scene)
    return scene


@pytest.fixture(scope="module")
def seen(busy):
    return busy.status(member=MINE)


@pytest.mark.parametrize("name", STATES)
def test_a_member_is_told_the_phase_and_why(seen, name):
    tenant, component = name.split("/")
    found, (phase, reason, words) = seen[tenant]["components"][component], STATES[name]
    assert (found["phase"], found["reason"]) == (phase, reason), found
    assert words in found["message"]


def test_every_documented_reason_has_a_case():
    table = (PROJECT / "docs/status.md").read_text().partition("## Phases")[2].partition("\n## ")[0]
    cells = [row.split("|")[2] for row in table.strip().splitlines()[2:]]
    among_other_kinds = {"retrying", "scheduled"}
    in_real_containers = {"retried", "node-rejected", "cancelled"}
    in_histories = {"failed-trials", "restarted", "pinned"}
    tested = {reason for _, reason, _ in STATES.values() if reason}
    tested |= among_other_kinds | in_real_containers | in_histories
    assert set(re.findall("`([^`]+)`", "".join(cells))) == tested


def test_what_has_ended_or_rests_wants_no_gpus(seen):
    own = seen["nlp"]["components"]
    assert [own[name]["wanted"] for name in ("done", "forgotten", "scaled-down", "absent")] == [0, 0, 0, 1]


def test_gpu_hours_count_every_admission_and_stop_at_the_end(seen):
    own = seen["nlp"]["components"]
    assert own["pretrain"]["gpuHours"] == pytest.approx(16 * 2.5, abs=2)
    assert own["pretrain"]["cost"] == pytest.approx(own["pretrain"]["gpuHours"] * PRICE, abs=0.01)
    assert (own["pretrain"]["gpus"], len(own["pretrain"]["nodes"])) == (16, 2)
    for name, hours in {"reclaimed": 1.5, "done": 1, "overdue": 4}.items():
        assert (own[name]["gpus"], own[name]["gpuHours"]) == (0, pytest.approx(hours, abs=0.01))
    assert (own["chat"]["gpus"], own["chat"]["wanted"], own["reclaimed"]["preemptions"]) == (1, 2, 2)


def test_what_git_no_longer_has_is_listed_as_such(seen):
    assert [name for name, each in seen["nlp"]["components"].items() if not each["expected"]] == ["removed"]


def test_a_member_sees_their_own_tenants_and_is_told_what_is_unknown(busy, seen):
    assert sorted(seen) == sorted(MINE)
    figures = {
        n: [t["quotas"][0][k] for k in ("guaranteed", "used", "borrowed", "lent")] for n, t in seen.items()
    }
    assert figures == {
        "nlp": [64, 30, 0, 0],
        "vision": [4, 12, 8, 0],
        "owner": [8, 0, 0, None],
        "frozen": [8, 0, 0, None],
        "stuck": [1, 0, 0, 0],
        "bare": [1, 0, 0, 0],
    }
    text = busy.run("status", "owner", member=["owner"]).out
    assert "Lent is unknown" in text
    assert "Queue positions are unknown" in text
    assert "vision" not in text


def test_an_administrator_sees_who_lends_to_whom(busy):
    everyone = busy.status()
    # Of the 8 that vision borrows, 2 are spare. owner offers 8 and frozen 4.
    assert [everyone[name]["quotas"][0]["lent"] for name in ("owner", "frozen", "nlp")] == [4, 2, 0]
    assert "lent out to vision;" in everyone["owner"]["components"]["mine"]["message"]


def test_requests_depend_on_neither_components_nor_an_administrators_tenants(busy, monkeypatch):
    paths, send = [], Transport.send
    monkeypatch.setattr(Transport, "send", lambda *a, **k: paths.append(a[3]) or send(*a, **k))

    def requests(*target, member=()):
        paths.clear()
        busy.status(*target, member=member)
        return len(paths)

    one = requests("owner", member=["owner"])
    assert requests("nlp", member=["nlp"]) == one
    # An administrator also gets the Nodes and all pods, because some work finds no room.
    assert requests() == one + 3
    assert not any("/namespaces/" in path for path in paths)


def test_a_notebook_comes_with_commands_to_reach_it(busy, seen):
    own = seen["nlp"]["components"]
    [pod] = busy.client.list("v1", "Pod", "nlp-prod", {"cost/component": "sandbox"})
    kubectl = [
        "kubectl",
        "--kubeconfig",
        str(busy.kubeconfig(*MINE)),
        "--context",
        "testbed",
        "-n",
        "nlp-prod",
    ]
    commands = {label: shlex.split(text) for label, text in own["sandbox"]["commands"].items()}
    assert commands == {
        "logs": [*kubectl, "logs", "-f", pod["metadata"]["name"]],
        "connect": [*kubectl, "port-forward", pod["metadata"]["name"], "9999"],
        "then open": ["http://localhost:9999"],
        "token": [
            *kubectl,
            "get",
            "secret",
            "lab",
            "-o",
            'go-template={{index .data "my.key" | base64decode}}',
        ],
    }
    assert " | grep " in own["scratch"]["commands"]["token"]
    assert list(own["pretrain"]["commands"]) == ["logs", "all logs"]


def test_the_clusters_words_stay_text(busy, seen):
    assert seen["nlp"]["components"]["no-image"]["detail"] == status_states.HOSTILE
    text = busy.run("status", "nlp/no-image", member=["nlp"]).out
    assert text.startswith("nlp/no-image in prod: starting for ")
    assert r"gone \x1b[2J\n::error::x" in text


def test_the_working_tree_stands_in_where_nothing_is_published(busy, tmp_path):
    plain = Repo.example(tmp_path, busy.repo.root)
    plain.component("vision", "new")
    own = busy.status("vision", member=["vision"], repo=plain)["vision"]["components"]
    assert (own["new"]["phase"], own["hog"]["phase"]) == ("not-synced", "running")


def test_unknown_names_are_explained(busy, tmp_path):
    repo = busy.repo.copy(tmp_path)
    repo.component("vision", "new")
    cases = {
        "vision/new": "not yet published to prod",
        "vision/hogg": "did you mean hog?",
        "visoin": "mean vision?",
    }
    for target, words in cases.items():
        result = busy.run("status", target, member=["vision"], repo=repo)
        assert (result.code, words in result.err) == (2, True), result.err


def test_a_refusal_or_an_unreachable_cluster_is_exit_3(busy, tmp_path):
    result = busy.run("status", "nlp", member=["vision"])
    assert (result.code, "does not let you list" in result.err, result.out) == (3, True, "")
    result = busy.run("status", member=["strangers"])
    assert (result.code, "none of its tenants' groups" in result.err) == (3, True)
    closed = tmp_path / "kubeconfig"
    closed.write_text(
        busy.kubeconfig().read_text().replace(busy.client.url, f"https://{LOOPBACK}:{free_port()}")
    )
    result = busy.repo.run("status", *busy.arguments(), "--kubeconfig", closed)
    assert (result.code, "cannot reach cluster main" in result.err) == (3, True)


def test_watch_reports_changes_and_ends_cleanly_on_an_interrupt(busy):
    command = [
        sys.executable,
        "-m",
        "gpuplane",
        "--repo",
        busy.repo.root,
        "status",
        "again/missing",
        "--watch",
    ]
    command += ["--format", "json", *busy.arguments("again")]

    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=interruptible
    ) as watch:
        try:

            def phase():
                return json.loads(watch.stdout.readline())["tenants"][0]["components"][0]["phase"]

            assert phase() == "not-synced"
            job = busy.sync("missing")
            assert phase() == "queued"
            busy.client.delete(job)
        finally:
            watch.send_signal(signal.SIGINT)
        assert (watch.wait(), watch.stderr.read()) == (0, b"")
