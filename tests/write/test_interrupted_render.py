"""A render that is stopped at a chosen step. An audit hook in its process sends the signal."""

import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.repo import Repo, files_below

pytestmark = pytest.mark.slow

STOPPED_AT = """
import os, signal, sys
from gpuplane.cli.main import run

# A shell's background jobs start with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
number, wanted, word = int(sys.argv.pop(1)), sys.argv.pop(1), sys.argv.pop(1)

def stop(event, arguments):
    global wanted
    if event == wanted and word in str(arguments[0]):
        wanted = None
        if not number:
            raise OSError(28, "No space left on device")
        os.kill(os.getpid(), number)

sys.addaudithook(stop)
run()
"""
DISK_FULL = 0
WRITING = ("open", "new/staging/policy-data.json")
SWAPPING = ("os.rename", "new/staging")


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """A repository whose output is out of date in every environment, and what it would render now."""
    repo = Repo.example(tmp_path_factory.mktemp("repo"))
    repo.write("rendered/staging/notes.txt", "mine")
    repo.render()
    repo.edit("tenants/nlp/chat.yaml", "1.8.2", "1.9.0")
    return repo, copy_of(repo, tmp_path_factory.mktemp("new")).render().files


def copy_of(repo, folder):
    return Repo(shutil.copytree(repo.root, folder / "repo"))


def render_until(repo, number, step):
    command = [sys.executable, "-c", STOPPED_AT, str(int(number)), *step, "render", "--out", "rendered"]
    result = subprocess.run(command, cwd=repo.root, capture_output=True, text=True)
    assert "Traceback" not in result.stderr
    return result.returncode


@pytest.mark.parametrize(
    ("number", "step", "code"),
    [
        (signal.SIGINT, WRITING, 130),
        (signal.SIGTERM, WRITING, 130),
        (signal.SIGHUP, WRITING, 130),
        (DISK_FULL, WRITING, 3),
        (DISK_FULL, SWAPPING, 3),
    ],
)
def test_the_earlier_output_stays_whole(changed, tmp_path, number, step, code):
    repo = copy_of(changed[0], tmp_path)
    before = files_below(repo.out)
    assert render_until(repo, number, step) == code
    assert files_below(repo.out) == before != changed[1]


def test_an_interrupt_waits_for_the_swap_to_end(changed, tmp_path):
    repo = copy_of(changed[0], tmp_path)
    assert render_until(repo, signal.SIGINT, SWAPPING) == 130
    assert files_below(repo.out) == changed[1]


def test_a_kill_while_writing_leaves_the_earlier_output(changed, tmp_path):
    repo = copy_of(changed[0], tmp_path)
    before = files_below(repo.out)
    assert render_until(repo, signal.SIGKILL, WRITING) == -signal.SIGKILL
    assert {path: text for path, text in files_below(repo.out).items() if path[0] != "."} == before
    assert repo.render().files == changed[1]


def test_a_kill_between_two_renames_loses_no_file_and_the_next_render_mends_it(changed, tmp_path):
    repo = copy_of(changed[0], tmp_path)
    assert render_until(repo, signal.SIGKILL, SWAPPING) == -signal.SIGKILL
    assert repo.render().files == changed[1]
