"""Namespaces in which a kubelet is root, and can change nothing of the machine.

Their root is an unprivileged user of the machine, and all that runs in them ends with their first process.
"""

import ctypes
import os
import select
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from tests.testbed.processes import server

FIRST_ID = 100_000
"""The machine's id for the sandbox's root. The sandbox has 65,536 ids from there."""
BRIDGE = "pods"
GATEWAY = "10.244.0.1"
"""The sandbox's own address, at which pods reach a server that a test has started."""
CNI = Path("/usr/lib/cni")

_PACKAGES = {
    "containerd": "containerd",
    "runc": "runc",
    "busybox": "busybox-static",
    "ip": "iproute2",
    "nft": "nftables",
    str(CNI / "bridge"): "containernetworking-plugins",
    "nsenter": "util-linux",
}
_UNSHARE = [
    *("setpriv", f"--reuid={FIRST_ID}", f"--regid={FIRST_ID}", "--clear-groups"),
    *("unshare", "--user", "--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc"),
]
_NETWORK = f"""
ip link set lo up
ip link add {BRIDGE} address 02:00:00:00:00:01 type bridge
ip address add {GATEWAY}/16 dev {BRIDGE}
ip link set {BRIDGE} up
ip route add default dev {BRIDGE}
echo 1 > /proc/sys/net/ipv4/ip_forward
"""
_CLONE_NEWNET = 0x40000000
_MACHINE = os.open("/proc/self/ns/net", os.O_RDONLY) if Path("/proc/self/ns/net").exists() else None


@cache
def obstacle():
    """Why this machine cannot run containers, or None."""
    if os.geteuid():
        return "only root can give a user namespace the ids that containers need"
    if missing := [package for name, package in _PACKAGES.items() if not shutil.which(name)]:
        return f"these Debian packages are not installed: {', '.join(missing)}"
    tried = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True, cwd="/")
    return f"this machine allows no user namespace ({tried.stderr.strip()})" if tried.returncode else None


@dataclass(frozen=True)
class Sandbox:
    pid: int
    folder: Path
    """Belongs to the sandbox's root, who may be unable to read the tests' own folders."""

    def command(self, *words, beside=None):
        """A command that runs as the sandbox's root. `beside` is a process whose mounts it is to see."""
        spaces = ("--user", "--net", "--mount", "--uts", "--ipc", "--pid")
        return ["nsenter", f"--target={beside or self.pid}", *spaces, *map(str, words)]

    def run(self, *words, stdin=subprocess.DEVNULL, beside=None):
        command, env = self.command(*words, beside=beside), {"PATH": os.environ["PATH"]}
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, env=env)
        assert done.returncode == 0, f"{' '.join(map(str, words))}\n{done.stdout}{done.stderr}"
        return done.stdout

    def write(self, name, content):
        """Makes a file that the sandbox can read and run."""
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(0o755)
        return path

    def make_folder(self, name):
        path = self.folder / name
        path.mkdir()
        os.chown(path, FIRST_ID, FIRST_ID)
        return path

    @contextmanager
    def network(self):
        """Puts this thread, and all that it starts, in the sandbox's network. That reaches nothing else."""
        with Path(f"/proc/{self.pid}/ns/net").open() as space, _network(space.fileno()):
            yield


@contextmanager
def sandbox(log):
    """Skips the test where the machine cannot run containers, or fails it where CI is set."""
    if obstacle():
        reason = f"no container can run: {obstacle()}"
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    # The path is short because sockets are made in it. TMPDIR may be in memory, or closed to other users.
    with tempfile.TemporaryDirectory(prefix="nodes-", dir="/var/tmp") as folder:
        os.chown(folder, FIRST_ID, FIRST_ID)
        # The first process collects the orphans, which a shell does while it waits.
        with server([*_UNSHARE, "/bin/sh", "-c", "sleep infinity & wait"], log) as holder:
            pid = holder.wait_for(
                "the namespaces are made", lambda: forked(holder.process.pid, "sh", "sleep")
            )
            for ids in ("uid_map", "gid_map"):
                Path(f"/proc/{pid}/{ids}").write_text(f"0 {FIRST_ID} 65536\n")
            made = Sandbox(pid, Path(folder))
            made.run("/bin/sh", "-ec", _NETWORK)
            try:
                yield made
            finally:
                _end(pid)


def forked(parent, name, child=None):
    """The id of a process's child of that name, once that has a child named `child`."""
    for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        if Path(f"/proc/{pid}/comm").read_text().strip() == name and (not child or forked(pid, child)):
            return int(pid)
    return None


def machine_network():
    """Puts this thread back in the machine's network, in which packages can be fetched."""
    return _network(_MACHINE)


def _end(pid):
    """Returns once every process in the sandbox has ended, so that none still writes to its folder."""
    with os.fdopen(os.pidfd_open(pid)) as process:
        signal.pidfd_send_signal(process.fileno(), signal.SIGKILL)
        select.select([process], [], [], 60)


@contextmanager
def _network(descriptor):
    with Path("/proc/thread-self/ns/net").open() as before:
        _join(descriptor)
        try:
            yield
        finally:
            _join(before.fileno())


def _join(descriptor):
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")
