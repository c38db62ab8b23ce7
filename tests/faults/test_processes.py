"""Processes that are killed or interrupted while an engine works. Each ending also shows that nothing is left."""

import fcntl
import os
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gpuplane.engines import pieces
from gpuplane.engines.process import scratch_folder
from gpuplane.engines.workers import spread
from gpuplane.write.folder import write_environments
from tests.faults.running import endless, needs_linux, started, until
from tests.support.repo import document, files_below

pytestmark = needs_linux

AT_WORK = {"contract": "batch0.cue", "template": sys.executable, "policy": "gpuplane_driver"}
"""What the arguments of the process that evaluates each hold."""


def rendering(lab):
    return started(lab, "render", "--out", lab.out)


def crowd(lab):
    """Enough tenants for two workers."""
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


def test_ctrl_c_while_a_piece_is_handed_over_keeps_it_from_starting(monkeypatch):
    begun, submit = [], ThreadPoolExecutor.submit

    def work(piece):
        with scratch_folder({}) as scratch:
            begun.append(piece[0])
            scratch.run(Path("/bin/sh"), ["-c", "sleep 60" if piece[0] == 0 else "true"])

    def interrupted(threads, function, start):
        future = submit(threads, function, start)
        if start:
            until(lambda: begun)
            raise KeyboardInterrupt
        return future

    monkeypatch.setattr(pieces, "cores", lambda: 1)
    monkeypatch.setattr(ThreadPoolExecutor, "submit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pieces.in_pieces(work, range(1300))
    assert begun == [0]


def test_no_other_thread_can_take_ctrl_c_from_the_main_one():
    def blocked(*_):
        return {signal.SIGINT, signal.SIGTERM} <= signal.pthread_sigmask(signal.SIG_BLOCK, ())

    assert all(pieces.in_pieces(blocked, range(1300)))
    assert spread(blocked, [0], meanwhile=blocked) == ([False], True)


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
        until(lambda: re.search(rf"-> FLOCK .* {running.process.pid} ", Path("/proc/locks").read_text()))
        assert files_below(lab.out) == {}
        os.close(writer)
        assert running.finish().code == 0
