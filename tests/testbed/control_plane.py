"""A real Kubernetes control plane, as plain processes on loopback."""

import json
import secrets
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import urllib3

from tests.testbed.client import ApiError, Client, holds, ref
from tests.testbed.kubelet import kubelet
from tests.testbed.processes import LOOPBACK, free_port, server
from tests.testbed.programs import program

CONTROLLERS = [
    "cronjob",
    "deployment",
    "disruption",
    "garbagecollector",
    "horizontalpodautoscaling",
    "job",
    "namespace",
    "persistentvolume-binder",
    "podgc",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "resourcequota",
    "serviceaccount",
]
_UNTHROTTLED = ["--kube-api-qps=500", "--kube-api-burst=1000"]


@dataclass(frozen=True)
class ControlPlane:
    client: Client
    """Acts as a cluster administrator, as does `kubeconfig`."""
    kubeconfig: Path
    folder: Path
    """Holds each server's log."""


def install_servers():
    """`control_plane` does this by itself, but cannot once it is cut off from the network."""
    for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"):
        program(name)


@contextmanager
def control_plane(folder, crds=(), api_flags=()):
    """etcd, the API server with `crds`, the controllers, the scheduler and a stand-in for kubelets."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:

        def start(name, *flags):
            return stack.enter_context(server([program(name), *flags], folder / f"{name}.log"))

        client = _start_api_server(start, folder, _start_etcd(start, folder), api_flags)
        kubeconfig = _write_kubeconfig(folder / "kubeconfig", client)
        # The garbage collector and the quota controller would take 30 s to notice a CRD that came later.
        for definition in [client.create(crd) for crd in crds]:
            client.wait(definition, "to be established", lambda live: holds(live, "Established"))
        common = [f"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false", *_UNTHROTTLED]
        start("kube-scheduler", *common)
        manager = start(
            "kube-controller-manager",
            *common,
            f"--controllers={','.join(CONTROLLERS)}",
            "--horizontal-pod-autoscaler-sync-period=1s",
        )
        account = ref("v1", "ServiceAccount", "default", "default")
        manager.wait_for("the controllers start", lambda: client.get(account))
        stack.enter_context(kubelet(client.for_thread()))
        yield ControlPlane(client, kubeconfig, folder)


def _start_etcd(start, folder):
    clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
    start(
        "etcd",
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
    )
    return clients


def _start_api_server(start, folder, etcd, flags):
    port, token, certificates = free_port(), secrets.token_hex(16), folder / "certificates"
    tokens = _write_private(folder / "tokens.csv", f"{token},admin,admin,system:masters\n")
    # The server makes this key for TLS before it reads the service account flags, so no other tool is needed.
    key = certificates / "apiserver.key"
    api_server = start(
        "kube-apiserver",
        f"--etcd-servers={etcd}",
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={port}",
        f"--cert-dir={certificates}",
        f"--token-auth-file={tokens}",
        "--authorization-mode=RBAC",
        # As in real clusters, where it is Pod Security that refuses such pods.
        "--allow-privileged",
        "--kubelet-preferred-address-types=InternalIP",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/16",
        f"--service-account-issuer=https://{LOOPBACK}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        # No node controller runs that would lift the not-ready taint.
        "--disable-admission-plugins=TaintNodesByCondition",
        *flags,
    )
    client = Client(f"https://{LOOPBACK}:{port}", token, str(certificates / "apiserver.crt"))

    def ready():
        try:
            return key.exists() and client.request("GET", "/readyz").status == 200
        except (ApiError, urllib3.exceptions.HTTPError):
            return False

    api_server.wait_for("the API server is ready", ready)
    return client


def _write_kubeconfig(path, client):
    cluster = {"server": client.url, "certificate-authority": client.authority}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "testbed", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": client.token}}],
        "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "admin"}}],
        "current-context": "testbed",
    }
    return _write_private(path, json.dumps(config))


def _write_private(path, text):
    path.touch(mode=0o600)
    path.write_text(text)
    return path
