"""The real operators of the launchers, with their webhooks, where variables name their binaries.

Some of them listen on every interface, so they belong in a private network. Each gets a folder as its root, because
it keeps its certificate at a fixed path. That takes a statically linked binary.
"""

import base64
import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest

from tests.testbed.client import ref
from tests.testbed.processes import LOOPBACK, free_port, server
from tests.testbed.upstream import crds

VARIABLES = {
    "jobset": "JOBSET_BIN",
    "kubeflow-trainer": "TRAINER_BIN",
    "training-operator": "TRAINING_OPERATOR_BIN",
    "mpi-operator": "MPI_OPERATOR_BIN",
}
"""By add-on."""
_CERTIFICATES = "tmp/k8s-webhook-server/serving-certs"
_NAMESPACE = "kubeflow"
_JOBSET, _TRAINER = "jobset.x-k8s.io/v1alpha2", "trainer.kubeflow.org/v1alpha1"
_CREATE, _WRITE = ["CREATE"], ["CREATE", "UPDATE"]
_WEBHOOKS = {
    "jobset": [("mutate", _JOBSET, "jobset", _CREATE), ("validate", _JOBSET, "jobset", _WRITE)],
    "kubeflow-trainer": [
        ("mutate", _TRAINER, "trainjob", _WRITE),
        ("validate", _TRAINER, "trainjob", _WRITE),
        ("validate", _TRAINER, "trainingruntime", _WRITE),
    ],
    "training-operator": [("validate", "kubeflow.org/v1", "pytorchjob", _WRITE)],
    "mpi-operator": [],
}


def launcher_crds():
    projects = ("jobset", "kubeflow-trainer", "kubeflow-training-operator", "mpi-operator")
    return [definition for project in projects for definition in crds(project)]


def require(*addons):
    if missing := [VARIABLES[addon] for addon in addons if not os.environ.get(VARIABLES[addon])]:
        pytest.skip(f"{' and '.join(missing)} must name an operator, which no package registry carries")


@contextmanager
def launcher_operators(plane):
    """Runs those whose variable is set. The control plane must have `launcher_crds`."""
    plane.client.apply(ref("v1", "Namespace", _NAMESPACE))
    # The training operator starts once it has written to this, although it then serves the certificate that it finds.
    plane.client.apply(ref("v1", "Secret", "training-operator-webhook-cert", _NAMESPACE))
    with ExitStack() as stack:
        for addon, variable in VARIABLES.items():
            if binary := os.environ.get(variable):
                stack.enter_context(_operator(plane, addon, binary))
        yield


@contextmanager
def _operator(plane, addon, binary):
    root, port = plane.folder / addon, free_port()
    certificate = _make_certificate(root / _CERTIFICATES)
    shutil.copy(binary, root / "operator")
    config = json.loads(plane.kubeconfig.read_bytes())
    shutil.copy(config["clusters"][0]["cluster"]["certificate-authority"], root / "authority")
    config["clusters"][0]["cluster"]["certificate-authority"] = "/authority"
    (root / "kubeconfig").write_text(json.dumps(config))
    command = ["unshare", f"--root={root}", "/operator", *_configure(addon, root, port)]
    with server(command, plane.folder / f"{addon}.log", {"KUBECONFIG": "/kubeconfig"}) as running:
        if _WEBHOOKS[addon]:
            running.wait_for(f"{addon} serves its webhooks", lambda: _listens(port))
        for webhook in _WEBHOOKS[addon]:
            plane.client.apply(_registration(*webhook, port, certificate))
        yield


def _configure(addon, root, port):
    """Writes an operator's configuration, and returns its flags."""
    if addon == "mpi-operator":
        return [f"--lock-namespace={_NAMESPACE}", "--kube-api-qps=100"]
    if addon == "training-operator":
        off = ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
        return ["--enable-scheme=pytorchjob", f"--webhook-server-port={port}", *off]
    api_version, certificates = {
        "jobset": ("config.jobset.x-k8s.io/v1alpha1", "internalCertManagement"),
        "kubeflow-trainer": ("config.trainer.kubeflow.org/v1alpha1", "certManagement"),
    }[addon]
    configuration = {
        "apiVersion": api_version,
        "kind": "Configuration",
        "webhook": {"host": LOOPBACK, "port": port},
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "leaderElection": {"leaderElect": False},
        certificates: {"enable": False},
    }
    (root / "config.json").write_text(json.dumps(configuration))
    return ["--config=/config.json"]


def _make_certificate(folder):
    folder.mkdir(parents=True)
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=operator"]
    files = ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-keyout", "tls.key", "-out", "tls.crt"]
    subprocess.run(["openssl", *request, *files], cwd=folder, check=True, capture_output=True)
    return base64.b64encode((folder / "tls.crt").read_bytes()).decode()


def _listens(port):
    with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
        return True
    return False


def _registration(verb, api_version, kind, operations, port, certificate):
    group, version = api_version.split("/")
    url = f"https://{LOOPBACK}:{port}/{verb}-{group.replace('.', '-')}-{version}-{kind}"
    rule = {"apiGroups": [group], "apiVersions": [version], "resources": [f"{kind}s"]}
    webhook = {
        "name": f"{kind}.{group}",
        "clientConfig": {"url": url, "caBundle": certificate},
        "rules": [rule | {"operations": operations}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }
    own = "MutatingWebhookConfiguration" if verb == "mutate" else "ValidatingWebhookConfiguration"
    return ref("admissionregistration.k8s.io/v1", own, kind) | {"webhooks": [webhook]}
