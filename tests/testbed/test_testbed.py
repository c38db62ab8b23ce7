"""The testbed keeps to loopback, leaves nothing running, and says why it cannot run."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repo import PROJECT
from tests.testbed.browser import chromium
from tests.testbed.control_plane import install_servers
from tests.testbed.network_namespace import UNSHARE
from tests.testbed.processes import server, wait_for

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

LIST_LISTENERS = """
import sys
from pathlib import Path
from tests.testbed.control_plane import control_plane
from tests.testbed.control_plane import install_servers
from tests.testbed.network_namespace import raise_loopback

raise_loopback()
with control_plane(Path(sys.argv[1])):
    rows = [row.split() for table in Path("/proc/net").glob("tcp*") for row in table.read_text().splitlines()]
    print(*(row[1].partition(":")[0] for row in rows if row[3] == "0A"))
"""

HOLD_A_SERVER = """
import sys
from pathlib import Path
from tests.testbed.processes import server

with server(["sleep", "600"], Path(sys.argv[1])) as sleeper:
    print(sleeper.process.pid, flush=True)
    input()
"""


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@linux_only
def test_the_control_plane_needs_no_network_and_listens_on_loopback_only(servers, tmp_path):
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow user and network namespaces")
    install_servers()
    command = [*UNSHARE, sys.executable, "-c", LIST_LISTENERS, tmp_path]
    listeners = subprocess.check_output(command, cwd=PROJECT, text=True).split()
    assert listeners == ["0100007F"] * 3  # 127.0.0.1 for etcd's two ports and the API server's


@linux_only
def test_a_server_ends_when_the_test_run_is_killed(servers, tmp_path):
    command = [sys.executable, "-c", HOLD_A_SERVER, tmp_path / "log"]
    with subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        pid = int(run.stdout.readline())
        assert is_running(pid)
        run.kill()
    wait_for("the server to end", lambda: not is_running(pid))


def test_a_server_that_cannot_start_is_quoted(servers, tmp_path):
    with (
        server(["sh", "-c", "echo no such flag; exit 2"], tmp_path / "log") as broken,
        pytest.raises(RuntimeError, match=r"(?s)exited with 2 before it answers.*no such flag"),
    ):
        broken.wait_for("it answers", lambda: False)


def test_a_test_that_does_not_ask_for_servers_can_start_none(tmp_path):
    for starting in (server(["true"], tmp_path / "log"), chromium()):
        with pytest.raises(AssertionError, match="must use the fixture `servers`"), starting:
            pass
