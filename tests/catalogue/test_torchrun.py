"""The variables of a two-node training-job, unchanged, bring up a real torchrun."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.catalogue.pods import variables_of
from tests.support.repo import PROJECT
from tests.testbed.network_namespace import UNSHARE

TORCHRUN = os.environ.get("TORCHRUN") or shutil.which("torchrun")

TRAIN = """
import torch, torch.distributed as group
group.init_process_group("gloo")
number = torch.tensor([10 ** group.get_rank()])
group.all_reduce(number)
print(f"rank {group.get_rank()} of {group.get_world_size()}: {number.item()}")
group.destroy_process_group()
"""

# torchrun listens on every interface, so both nodes run where there is only loopback, with hosts of their own.
NODES = """
import json, subprocess, sys
from tests.testbed.network_namespace import raise_loopback
raise_loopback()
hosts, command, pods = json.load(sys.stdin)
subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)
nodes = [subprocess.Popen(command, env=pod | {"GLOO_SOCKET_IFNAME": "lo"}) for pod in pods]
sys.exit(any([node.wait() for node in nodes]))
"""


@pytest.mark.skipif(not TORCHRUN, reason="needs PyTorch: put torchrun on PATH, or name it in TORCHRUN")
def test_two_nodes_meet_and_add_up(lab, tmp_path):
    private = [*UNSHARE, "--mount", "--pid", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, for a network with only loopback")
    lab.component("team", "pair", "gpus: 2\nnodes: 2")
    result = lab.render()
    job, service = result.one("Job", "/pair-"), result.one("Service", "/pair-")
    pod = job["spec"]["template"]["spec"]
    assert (pod["subdomain"], service["spec"]["clusterIP"]) == (service["metadata"]["name"], "None")

    # The names that the cluster's DNS gives to the pods of an Indexed Job.
    indexes = range(job["spec"]["completions"])
    names = [f"{job['metadata']['name']}-{index}.{pod['subdomain']}" for index in indexes]
    (tmp_path / "hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename} {' '.join(names)}\n")
    (tmp_path / "train.py").write_text(TRAIN)
    pods = [variables_of(pod["containers"][0], index) for index in indexes]
    plan = [str(tmp_path / "hosts"), [TORCHRUN, str(tmp_path / "train.py")], pods]
    done = subprocess.run(
        [*private, sys.executable, "-c", NODES],
        input=json.dumps(plan),
        cwd=PROJECT,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "rank 0 of 2: 11" in done.stdout
    assert "rank 1 of 2: 11" in done.stdout
