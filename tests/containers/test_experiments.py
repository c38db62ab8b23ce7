"""A member's afternoon on real nodes, behind the real guard, with only a kubeconfig and the repository's URL."""

import os
import pty
import signal
from datetime import UTC, datetime
from random import Random

import pytest

from gpuplane.cluster.connections import Selection
from gpuplane.live.runs.log_streams import LogStream, attempts_of
from gpuplane.live.runs.submit import Submitter
from tests.containers.bench import HERE, NAMESPACE, SMALL, new_repo
from tests.containers.guarded import UNTIL_DONE, guarded, read_until
from tests.containers.steps.guard import *  # noqa: F403
from tests.containers.steps.other_tools import *  # noqa: F403
from tests.testbed.client import holds, ref
from tests.testbed.nodes.images import read_image
from tests.testbed.relay import relayed

BOTH_NODES = ("--gpus=8", "cpu=1", "memory=1Gi")
"""The guard's pods have a part of each node here."""
RUN = ("team", f"--image={SMALL}")


@pytest.fixture(scope="module")
def shared_site(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiments")
    repo = new_repo(folder / "repo")
    repo.component("team", "data", "type: volume\nsize: 1Gi\nstorageClass: shared")
    nightly = {"type": "scheduled-job", "env": "prod", "image": SMALL, "gpus": 1, "schedule": "0 0 29 2 *"}
    nightly |= {"command": ["sh", "-c", "echo $GREETING"], "envVars": {"GREETING": "good night"}}
    repo.add("tenants/team/nightly.yaml", "Component", "nightly", nightly)
    with guarded(repo, folder) as site:
        yield site


@pytest.fixture
def site(shared_site):
    with shared_site.for_test():
        yield shared_site


@pytest.fixture
def ada(site, tmp_path):
    return site.member(tmp_path / "ada")


def test_edit_and_run_again(site, ada):
    ada.write("train.sh", 'echo "loss $(cat data/loss), given $1"; ls -A; echo broken >&2; exit 7\n')
    ada.write("data/loss", "0.5")
    ada.write(".gitignore", "*.key\n")
    ada.write("own.key", "not for the cluster")
    command = (*RUN, "--code=.", "--", "sh", "train.sh", "$(HOME) '$$'")
    failed = ada.types("run", *command)
    assert failed.code == 7, failed.err
    lines = ["loss 0.5, given $(HOME) '$$'", ".gitignore", "data", "train.sh", "broken"]
    assert sorted(failed.out.splitlines()) == sorted(lines)
    assert "has failed" in failed.err
    ada.write("train.sh", "echo fixed > result; cat result\n")
    assert ada.does("run", *command) == "fixed\n"


def test_detaching_and_following_again(site, ada):
    with ada.start("run", *RUN, "--name=long", "--", "sh", "-c", f"echo one; {UNTIL_DONE}; echo two") as run:
        read_until(run.stdout, "one\n")
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
        said = run.stderr.read().decode()
    [pod] = site.bench.ready("long")
    name = f"team/{pod['metadata']['ownerReferences'][0]['name']}"
    assert f"gpuplane cancel {name} --env prod" in said
    with ada.start("logs", name, "-f") as logs:
        read_until(logs.stdout, "one\n")
        ada.does("shell", name, "--", "touch", "/tmp/done")
        assert (logs.stdout.read(), logs.wait(60)) == (b"two\n", 0)
    assert ada.does("logs", name, "--tail=1") == "two\n"


def test_a_lost_connection_neither_drops_nor_repeats_a_line(site, ada):
    count = "for n in $(seq 40); do echo $n; sleep 0.1; done"
    with relayed(ada) as relay, ada.start("run", *RUN, "--", "sh", "-c", count) as run:
        start = read_until(run.stdout, "3\n")
        relay.cut()
        read_until(run.stderr, "The connection is lost, and the run goes on")
        relay.restore()
        assert run.wait(60) == 0
        assert (start + run.stdout.read().decode()).split() == [str(n) for n in range(1, 41)]


def test_a_progress_bar_shows_before_its_line_ends_and_through_a_lost_connection(site, ada):
    bar = "".join(f"\r{n:5}" for n in range(1, 6001))
    script = f"echo start; printf '\\r%5d' $(seq 6000); {UNTIL_DONE}; echo; echo end"
    with relayed(ada) as relay, ada.start("run", *RUN, "--name=bar", "--", "sh", "-c", script) as run:
        start = read_until(run.stdout, " 2000\r")
        relay.cut()
        read_until(run.stderr, "The connection is lost")
        relay.restore()
        ada.does("shell", "team/bar", "--", "touch", "/tmp/done")
        assert start + run.stdout.read().decode() == f"start\n{bar}\nend\n"


def test_no_line_is_lost_between_two_requests_for_a_silent_log(site, ada, monkeypatch):
    script = f"echo old; {UNTIL_DONE}; echo one; echo two; sleep 600"
    ada.does("run", *RUN, "--name=quiet", "--detach", "--", "sh", "-c", script)
    [pod] = site.bench.ready("quiet")
    site.bench.wait("its first line", lambda: ada.does("logs", "team/quiet") == "old\n")
    monkeypatch.setattr("gpuplane.cluster.transport.READ_SECONDS", 2)
    selection = Selection("prod", kubeconfig=ada.variables["KUBECONFIG"])
    observer = Submitter(site.repo.root, selection, "team", False, datetime.now(UTC).date()).observer
    [attempt], lines = attempts_of(pod, None), []
    stream = LogStream(observer.connections["main"].client, lines.append, tail=0)
    stream.read(attempt, follow=True)
    ada.does("shell", "team/quiet", "--", "touch", "/tmp/done")
    site.bench.wait("its last line", lambda: ada.does("logs", "team/quiet").endswith("two\n"))
    stream.read(attempt)
    assert lines == [b"one\n", b"two\n"]


def test_a_closed_pipe_detaches(site, ada):
    with ada.start("run", *RUN, "--", "sh", "-c", "while echo more; do sleep 0.1; done") as run:
        read_until(run.stdout, "more\n")
        run.stdout.close()
        assert run.wait(60) == 3
        assert "goes on.\nTo follow it" in run.stderr.read().decode()


def test_a_volume_has_no_logs(site, ada):
    result = ada.types("logs", "team/data", "-f")
    assert (result.code, "runs no pods" in result.err) == (2, True)


def test_a_shell_in_a_run(site, ada):
    ada.write("notes", "mine\n")
    name = ada.does("run", *RUN, "--name=idle", "--code=.", "--detach", "--", "sh", "-c", UNTIL_DONE).strip()
    site.bench.ready("idle")
    piped = ada.types("shell", name, stdin="cat notes; echo oh >&2; exit 3\n")
    assert (piped.code, piped.out, piped.err) == (3, "mine\n", "oh\n")
    missing = ada.types("shell", name, "--", "nosuch")
    assert (missing.code, 'cannot be started: "nosuch": executable file not found' in missing.err) == (
        1,
        True,
    )
    ours, theirs = pty.openpty()
    with ada.start("shell", name, stdin=theirs, stdout=theirs) as shell, os.fdopen(ours, "r+b", 0) as keys:
        os.close(theirs)
        read_until(keys, "$ ")
        keys.write(b"echo $((6 * 7)) $(tty); sleep 600\n")
        read_until(keys, "42 /dev/pts/")
        site.bench.wait("sleep", lambda: "sleep 600" in ada.does("shell", name, "--", "ps"))
        keys.write(b"\x03")
        read_until(keys, "$ ")
        keys.write(b"exit 5\n")
        assert shell.wait(60) == 5


def test_a_shell_with_gpus_ends_when_it_is_left(site, ada):
    assert ada.does("shell", "team/nightly", "--gpus=2", stdin="echo $GREETING\n") == "good night\n"
    assert site.bench.ended("shell") == "Complete"
    [pod] = site.bench.pods("shell")
    assert pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "2"
    assert "(waits for a shell or a copy)" in ada.does("runs", "team")


def test_cancelling(site, ada):
    with ada.start("run", *RUN, "--name=runaway", "--", "sh", "-c", f"echo started; {UNTIL_DONE}") as run:
        read_until(run.stdout, "started\n")
        assert "Cancelled team/runaway-" in ada.does("cancel", "team/runaway")
        assert run.wait(60) == 1
        assert "is cancelled" in run.stderr.read().decode()
    site.bench.wait("its pods to go", lambda: not site.bench.pods("runaway"))
    [run] = ada.reads("runs", "team")["runs"]
    assert (run["reason"], run["message"]) == ("cancelled", "ada cancelled it")
    assert "nothing to cancel" in ada.does("cancel", "team/runaway")
    gone = ada.types("logs", "team/runaway").err
    assert "are gone from the cluster, as its pods were deleted when it was cancelled" in gone
    assert "https://logs.example.com/?ns=team-prod&pod=runaway-" in gone


def test_a_short_name_tells_of_earlier_runs_that_go_on(site, ada):
    earlier = ada.reads("run", *RUN, "--name=twice", "--detach", "--", "sh", "-c", UNTIL_DONE)["name"]
    site.bench.ready("twice")
    ada.does("run", *RUN, "--name=twice", "--", "true")
    assert f"These earlier ones go on: {earlier}\n" in ada.types("cancel", "team/twice").err


def test_a_run_that_cannot_start_says_how_to_end_it(site, ada):
    with ada.start("run", "team", "--image=ghcr.io/acme/typo:v1") as run:
        assert "cannot be pulled" in read_until(run.stderr, "To end it: gpuplane cancel team/typo-")


def test_logs_that_went_with_a_failed_gang_say_why(site, ada):
    script = f'[ "$JOB_COMPLETION_INDEX" = 0 ] || exit 7; {UNTIL_DONE}'
    assert ada.types("run", *RUN, "--name=gang", *BOTH_NODES, "--", "sh", "-c", script).code == 7
    site.bench.wait("rank 0 to go", lambda: len(site.bench.pods("gang")) == 1)
    assert "its pods were deleted when it failed: " in ada.types("logs", "team/gang").err


def test_runs_lists_who_ran_what(site, ada, tmp_path):
    bob = site.member(tmp_path / "bob", "bob")
    ada.does("run", *RUN, "--name=first", "--gpus=2", "--", "sleep", "2")
    assert bob.types("run", *RUN, "--name=second", "--", "sh", "-c", "exit 1 # \x1b[2J").code == 1
    first, second = ada.reads("runs", "team")["runs"]
    assert [first[key] for key in ("submittedBy", "phase", "command")] == ["ada", "succeeded", ["sleep", "2"]]
    assert (second["submittedBy"], second["phase"]) == ("bob", "failed")
    # A GPU costs 1 for each second here.
    assert first["cost"] >= 4
    assert [run["name"] for run in bob.reads("runs", "team", "--mine")["runs"]] == [second["name"]]
    assert "\x1b" not in ada.does("runs", "team")
    assert "For 2 submitted runs that ended" in ada.does("status", "team")
    assert first["name"] in ada.does("status", "team/first")
    assert bob.types("cancel", "team/first").code == 2


def test_a_tag_that_is_pushed_again_runs_the_new_image(site, ada):
    image, base = "ghcr.io/acme/moving:dev", read_image(HERE / "images/small.toml")
    for version in ("one", "two"):
        site.registry.push(image, base | {"files": {"/version": version}})
        # The only way to be sure of a node that has the old image is to use both.
        out = ada.does("run", "team", f"--image={image}", *BOTH_NODES, "--", "cat", "/version")
        assert sorted(out.splitlines()) == [f"[rank 0] {version}", f"[rank 1] {version}"]


def test_a_schedule_is_run_now_and_a_run_is_a_template(site, ada):
    assert ada.does("run", "team/nightly", "envVars.GREETING=good day") == "good day\n"
    [earlier] = ada.reads("runs", "team")["runs"]
    assert ada.does("run", f"team/{earlier['name']}") == "good day\n"


def test_a_small_step_without_gpus(site, ada):
    assert ada.does("run", *RUN, "--gpus=0", "--", "sh", "-c", "echo $NVIDIA_VISIBLE_DEVICES") == "void\n"


def test_the_trials_of_a_sweep_and_their_earlier_attempts(site, ada):
    ada.write("trial.sh", 'echo "rate $1"; [ "$1" = 1 ]\n')
    sweep = ("--type=sweep", "--name=grid", "grid.LR=['1', '2']", "parallel=2", "retries=1", "--code=.")
    result = ada.types("run", *RUN, *sweep, "--", "sh", "trial.sh", "$(LR)")
    assert result.code == 1
    assert sorted(result.out.splitlines()) == ["[trial 0] rate 1", "[trial 1] rate 2", "[trial 1] rate 2"]
    last = ada.types("logs", "team/grid", "--trial=1")
    assert (last.out, last.err) == ("rate 2\n", "To see 1 earlier attempt, add --previous.\n")
    assert ada.does("logs", "team/grid", "--previous") == "[trial 1] rate 2\n"


@pytest.mark.parametrize(("mebibytes", "in_secrets"), [(4.9, True), (6, False)])
def test_large_code(site, ada, mebibytes, in_secrets):
    ada.write("weights", weights := Random(0).randbytes(int(mebibytes * 2**20)))
    out = ada.does("run", *RUN, "--code=.", "--", "sh", "-c", "wc -c < weights")
    assert int(out) == len(weights)
    assert bool(site.code()) == in_secrets


def test_code_is_shared_and_goes_with_its_last_run(site, ada):
    ada.write("a.sh", "true\n")
    first, second = (ada.reads("run", *RUN, "--code=.", "--detach", "--", "sh", "a.sh") for _ in range(2))
    [secret] = site.code()
    site.client.delete(ref("batch/v1", "Job", first["name"], NAMESPACE))
    site.client.wait(secret, "to lose an owner", lambda live: len(live["metadata"]["ownerReferences"]) == 1)
    site.client.delete(ref("batch/v1", "Job", second["name"], NAMESPACE))
    site.client.wait_gone(secret)


def test_a_command_that_does_not_exist(site, ada):
    result = ada.types("run", *RUN, "--", "pyhton", "train.py")
    assert result.code != 0
    assert '"pyhton": executable file not found' in result.err


@pytest.mark.skipif(not os.environ.get("KUEUE_BIN"), reason="needs the real Kueue: set KUEUE_BIN")
def test_a_run_that_waits_and_is_preempted_keeps_its_code(site, ada):
    def hold_all(name, *fields):
        return ada.does("run", *RUN, f"--name={name}", *BOTH_NODES, *fields, "--detach", "--", "sleep", "inf")

    hold_all("ahead")
    site.bench.ready("ahead", 2)
    ada.write("train.sh", f"echo as it was sent; {UNTIL_DONE}\n")
    with ada.start("run", *RUN, "--code=.", "priority=low", "--", "sh", "train.sh") as run:
        assert "ahead" in read_until(run.stderr, "is queued") + run.stderr.readline().decode()
        run.kill()
    (ada.folder / "train.sh").unlink()
    ada.does("cancel", "team/ahead")
    site.bench.ready("train")
    with ada.start("logs", "team/train", "-f") as logs:
        read_until(logs.stdout, "as it was sent\n")
        hold_all("urgent", "priority=high")
        read_until(logs.stderr, "was preempted")
        site.bench.ready("urgent", 2)
        ada.does("cancel", "team/urgent")
        read_until(logs.stdout, "as it was sent\n")
        ada.does("shell", "team/train", "--", "touch", "/tmp/done")
        assert logs.wait(60) == 0
    [job] = site.client.list("batch/v1", "Job", NAMESPACE, {"cost/component": "train"})
    assert holds(job, "Complete")
    assert "are gone from the cluster" in ada.types("logs", "team/train", "--previous").err


@pytest.mark.skipif(not os.environ.get("KUEUE_BIN"), reason="needs the real Kueue: set KUEUE_BIN")
def test_a_shell_says_that_it_was_preempted_and_leaves_the_queue_with_its_terminal(site, ada):
    words = (*RUN, "--gpus=1", "priority=low", "--", "sh", "-c", "echo inside; sleep 600")
    with ada.start("shell", *words) as shell:
        read_until(shell.stdout, "inside\n")
        ada.does("run", *RUN, *BOTH_NODES, "priority=high", "--detach", "--", "sleep", "inf")
        assert shell.wait(120) != 0
        assert "was preempted" in shell.stderr.read().decode()
    with ada.start("shell", *words) as shell:
        read_until(shell.stderr, "is queued")
        shell.send_signal(signal.SIGHUP)
        assert shell.wait(60) == 130
    shells = [run for run in ada.reads("runs", "team")["runs"] if run["name"].startswith("shell-")]
    assert [run["phase"] for run in shells] == ["cancelled", "cancelled"]
