"""Processes that are killed or interrupted while an engine works. Each ending also shows that nothing is left."""

import fcntl
import os
import re
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.context import ForkProcess
from pathlib import Path

import pytest

from gpuplane.engines import parallel
from gpuplane.engines.processes import in_forks
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.write.folder import write_environments
from tests.faults.running import endless, needs_linux, started
from tests.support.repo import document, files_below
from tests.testbed.processes import wait_for

pytestmark = [pytest.mark.slow, needs_linux]

AT_WORK = {"contract": "batch.cue", "template": sys.executable, "policy": "gpuplane_driver"}
"""What the arguments of the process that evaluates each hold."""


def rendering(lab):
    return started(lab, "render", "--out", lab.out)


def crowd(lab):
    """Enough tenants for two workers, and no declared variables, which the main process would put before OPA."""
    lab.set("platform/hardware.yaml", "h100", settings={})
    for number in range(40):
        lab.tenant(f"t{number}", "quota: {prod: {h100: 1}}")


def assert_failed(lab, result, code, words):
    assert (result.code, result.out, lab.out.exists()) == (code, "", False), result.err
    assert words in result.err


@pytest.mark.parametrize(
    ("what", "words"),
    [
        ("contract", "cue was killed"),
        ("template", "Jsonnet process was killed"),
        ("policy", "opa was killed"),
    ],
)
def test_a_killed_engine(lab, what, words):
    endless(lab, what)
    with rendering(lab) as running:
        os.kill(running.reach(AT_WORK[what]).pid, signal.SIGKILL)
        assert_failed(lab, running.finish(), 3, words)


def test_a_killed_worker(lab):
    crowd(lab)
    endless(lab, "policy")
    with rendering(lab) as running:
        worker = running.reach(AT_WORK["policy"]).parent
        assert worker != running.process.pid
        os.kill(worker, signal.SIGKILL)
        assert_failed(lab, running.finish(), 3, "a worker process was killed")


@pytest.mark.parametrize(("what", "workers"), [("template", False), ("contract", False), ("policy", True)])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_the_command_is_stopped(lab, what, workers, number):
    if workers:
        crowd(lab)
    endless(lab, what)
    with rendering(lab) as running:
        running.reach(AT_WORK[what])
        # To the whole group, as a terminal or a CI runner sends it.
        os.killpg(running.process.pid, number)
        result = running.finish()
    assert_failed(lab, result, *((130, "interrupted") if number == signal.SIGINT else (-number, "")))


def test_ctrl_c_reaches_every_piece_of_a_large_tenant(lab):
    volumes = (
        document("Component", f"v{n}", "type: volume\nenv: prod\nexistingClaim: a") for n in range(1300)
    )
    lab.write("tenants/team/volumes.yaml", "---\n".join(volumes))
    endless(lab, "policy")
    with rendering(lab) as running:
        running.reach(AT_WORK["policy"])
        os.killpg(running.process.pid, signal.SIGINT)
        assert_failed(lab, running.finish(), 130, "interrupted")


def test_ctrl_c_while_a_worker_starts_leaves_none(monkeypatch, request):
    # A shell's background jobs start with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    started, start = [], ForkProcess.start

    def interrupted(process):
        start(process)
        started.append(process.pid)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)

    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(ForkProcess, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        parallel.parallel_map(time.sleep, [60, 60])
    assert len(started) == 1
    assert not Path(f"/proc/{started[0]}").exists()


def test_a_build_starts_no_thread_that_could_take_ctrl_c(lab, monkeypatch):
    crowd(lab)
    lab.component("team", "run")
    monkeypatch.setattr(parallel, "_LARGEST_PIECE", 4)
    monkeypatch.setattr(threading.Thread, "start", lambda thread: 1 / 0)
    assert lab.check().code == 0


def test_results_keep_their_order_and_errors_their_type(monkeypatch):
    def work(number):
        if number < 0:
            raise RefusalError("below zero")
        time.sleep(0.05 * (number == 0))
        return 1 / (10 - number)

    monkeypatch.setattr(parallel, "cores", lambda: 3)
    assert parallel.parallel_map(work, range(8)) == [1 / (10 - number) for number in range(8)]
    with pytest.raises(RefusalError, match="below zero"):
        parallel.parallel_map(work, [1, -1])
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        parallel.parallel_map(work, [1, 10])


def test_a_killed_worker_is_noticed_while_its_own_fork_lives_on():
    def job():
        with in_forks("inner", [lambda: [time.sleep(600)]]):
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(OutsideError, match="outer was killed"), in_forks("outer", [job]) as results:
        next(results)


def test_renders_at_once_leave_the_whole_output_of_one(tmp_path):
    def write(mark):
        files = {env: {f"{mark}/{n}.yaml": mark.encode() for n in range(50)} for env in ("dev", "prod")}
        write_environments(tmp_path, files, remove_others=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcdefgh"))
    texts = [text for path, text in files_below(tmp_path).items() if path.endswith(".yaml")]
    assert (len(texts), len(set(texts))) == (100, 1)


def test_a_render_waits_for_one_that_is_writing(lab):
    lab.out.mkdir()
    writer = os.open(lab.out, os.O_RDONLY)
    fcntl.flock(writer, fcntl.LOCK_EX)
    with rendering(lab) as running:
        wait_for(
            "the lock",
            lambda: re.search(rf"-> FLOCK .* {running.process.pid} ", Path("/proc/locks").read_text()),
        )
        assert files_below(lab.out) == {}
        os.close(writer)
        assert running.finish().code == 0
