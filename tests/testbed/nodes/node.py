"""One real node: a kubelet and its containerd, with mounts and a host name of their own, inside the sandbox."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.testbed.nodes.images import write_image
from tests.testbed.nodes.sandbox import BRIDGE, CNI, GATEWAY, Sandbox, forked
from tests.testbed.processes import server

_PAUSE = "localhost/pause:v1"

_CONTAINERD = """
version = 2
root = "{folder}/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "{folder}/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni = {{ bin_dir = "{cni}", conf_dir = "{folder}" }}
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.nvidia.runtime_type = "io.containerd.runc.v2"
"""
_START = """
hostname {name}
ip address add {address}/32 dev {bridge}
mount --make-rshared /
for path in /run /var/lib /var/log; do mount -t tmpfs tmpfs $path; done
mkdir /var/lib/kubelet
mount -t tmpfs -o size={disk} tmpfs /var/lib/kubelet
exec containerd --config {folder}/containerd.toml
"""
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "featureGates": {"KubeletInUserNamespace": True},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False,
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
    # The machine's disk is not the node's to tidy, and an image that was removed could not be pulled again.
    "evictionHard": {"nodefs.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    # Only the tests are in this network.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "healthzPort": 0,
    "clusterDNS": [GATEWAY],
    "clusterDomain": "cluster.local",
    "resolvConf": "",
    "nodeStatusUpdateFrequency": "2s",
}


@dataclass(frozen=True)
class Node:
    name: str
    sandbox: Sandbox
    folder: Path
    pid: int
    """Its containerd's."""
    images: set = field(default_factory=set)

    def run(self, *words):
        """Runs a command as root on the node, and returns its output."""
        return self.sandbox.run(*words, beside=self.pid)

    def load(self, name, spec):
        """Gives the node an image, as a registry would."""
        if name in self.images:
            return
        words = (
            "ctr",
            f"--address={self.folder}/containerd.sock",
            "--namespace=k8s.io",
            "images",
            "import",
            "-",
        )
        command = self.sandbox.command(*words, beside=self.pid)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as loading:
            write_image(spec, name, loading.stdin)
        assert loading.returncode == 0, f"{self.name} could not load {name}"
        self.images.add(name)


@contextmanager
def node(sandbox, name, number, logs, *, disk="8g", kubelet=None, registry=None):
    """`disk` is the size of the file system, in memory, that holds emptyDirs. `kubelet` adds to its configuration.

    `registry` is the address of a server that stands for ghcr.io.
    """
    folder, address = sandbox.make_folder(name), f"10.244.0.{10 + number}"
    names = {"name": name, "folder": folder, "address": address, "bridge": BRIDGE}
    mirror = f'registry.mirrors."ghcr.io".endpoint = ["{registry}"]\n' if registry else ""
    sandbox.write(f"{name}/containerd.toml", _CONTAINERD.format(pause=_PAUSE, cni=CNI, **names) + mirror)
    sandbox.write(f"{name}/pods.conflist", json.dumps(_network(number)))
    socket = folder / "containerd.sock"
    own = {"address": address, "containerRuntimeEndpoint": f"unix://{socket}"}
    config = sandbox.write(f"{name}/kubelet.yaml", json.dumps(_KUBELET | own | (kubelet or {})))
    start = sandbox.command(
        "unshare", "--mount", "--uts", "/bin/sh", "-ec", _START.format(disk=disk, **names)
    )
    with server(start, logs / f"{name}-containerd.log") as runtime:
        runtime.wait_for("containerd listens", socket.exists)
        made = Node(name, sandbox, folder, forked(runtime.process.pid, "containerd"))
        made.load(_PAUSE, {"entrypoint": ["/bin/sh", "-c", "trap exit TERM; sleep inf & wait"]})
        flags = (f"--config={config}", f"--kubeconfig={sandbox.folder}/kubeconfig", f"--node-ip={address}")
        with server(
            sandbox.command(sandbox.folder / "kubelet", *flags, beside=made.pid), logs / f"{name}.log"
        ):
            yield made


def _network(number):
    """All nodes share one bridge, and each hands out a part of its addresses."""
    part = {"rangeStart": f"10.244.{number}.2", "rangeEnd": f"10.244.{number}.254"}
    addresses = {
        "type": "host-local",
        "ranges": [[{"subnet": "10.244.0.0/16", "gateway": GATEWAY, **part}]],
        "routes": [{"dst": "0.0.0.0/0"}],
    }
    bridge = {"type": "bridge", "bridge": BRIDGE, "hairpinMode": True, "ipam": addresses}
    return {"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}
