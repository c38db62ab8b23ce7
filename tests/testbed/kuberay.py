"""The real KubeRay operator, where KUBERAY_BIN names its binary."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.testbed.client import ref
from tests.testbed.nodes.sandbox import GATEWAY
from tests.testbed.processes import server
from tests.testbed.upstream import crds

# It finds a head by its Service's name, so it gets the cluster's DNS, in mounts of its own.
_START = 'mount --bind "$1" /etc/resolv.conf; shift; exec "$@"'


def binary():
    if not os.environ.get("KUBERAY_BIN"):
        pytest.skip("KUBERAY_BIN does not name KubeRay's operator, which no package registry carries")
    return Path(os.environ["KUBERAY_BIN"]).resolve(strict=True)


def definitions():
    """The CRDs that it watches. A RayJob's schema has that of a RayCluster inside it."""
    [jobs] = [crd for crd in crds("kuberay") if crd["spec"]["names"]["kind"] == "RayJob"]
    [version] = [version for version in jobs["spec"]["versions"] if version["name"] == "v1"]
    fields = version["schema"]["openAPIV3Schema"]["properties"]
    cluster = {
        "spec": fields["spec"]["properties"]["rayClusterSpec"],
        "status": fields["status"]["properties"]["rayClusterStatus"],
    }
    return [jobs, _definition("RayCluster", cluster), _definition("RayService", {})]


def _definition(kind, fields):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }
    spec = {"group": "ray.io", "names": {"kind": kind, "plural": plural}, "scope": "Namespaced"}
    return ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.ray.io") | {
        "spec": spec | {"versions": [version]}
    }


@contextmanager
def operator(sandbox, plane):
    """Runs it inside the sandbox of a cluster with real nodes."""
    words = (
        *("unshare", "--mount", "/bin/sh", "-ec", _START, "sh"),
        sandbox.write("resolv.conf", f"nameserver {GATEWAY}\n"),
        sandbox.write("kuberay", binary().read_bytes()),
        f"--kubeconfig={sandbox.folder}/kubeconfig",
        "--enable-leader-election=false",
        "--metrics-addr=0",
        "--health-probe-bind-address=0",
    )
    with server(sandbox.command(*words), plane.folder / "kuberay.log") as started:
        started.wait_for("KubeRay starts", lambda: "Starting workers" in started.log.read_text())
        yield
