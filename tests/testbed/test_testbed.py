"""The testbed keeps to loopback, leaves nothing running, and says why it cannot run."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.testbed.control_plane import install_servers
from tests.testbed.network_namespace import UNSHARE
from tests.testbed.processes import server, wait_for
from tests.testbed.upstream import REPOSITORY, upstream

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
def test_the_control_plane_needs_no_network_and_listens_on_loopback_only(tmp_path):
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow user and network namespaces")
    install_servers()
    command = [*UNSHARE, sys.executable, "-c", LIST_LISTENERS, tmp_path]
    listeners = subprocess.check_output(command, cwd=REPOSITORY, text=True).split()
    assert listeners == ["0100007F"] * 3  # 127.0.0.1 for etcd's two ports and the API server's


@linux_only
def test_a_server_ends_when_the_test_run_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLD_A_SERVER, tmp_path / "log"]
    with subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        pid = int(run.stdout.readline())
        assert is_running(pid)
        run.kill()
    wait_for("the server to end", lambda: not is_running(pid))


def test_a_server_that_cannot_start_is_quoted(tmp_path):
    with (
        server(["sh", "-c", "echo no such flag; exit 2"], tmp_path / "log") as broken,
        pytest.raises(RuntimeError, match=r"(?s)exited with 2 before it answers.*no such flag"),
    ):
        broken.wait_for("it answers", lambda: False)


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_missing_test_data_skips_but_fails_in_ci(tmp_path, monkeypatch, ci, outcome):
    monkeypatch.setenv("GPUPLANE_TEST_DATA", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="GPUPLANE_TEST_DATA") as raised:
        upstream("crds/kueue")
    assert raised.type is outcome
