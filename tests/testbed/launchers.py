"""The real operators of the launchers, with their webhooks, where variables name their binaries.

Some of them listen on every interface, so they belong in a private network. Each gets a folder as its root, because
it keeps its certificate at a fixed path. That takes a statically linked binary.
"""

import json
import os
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from tests.testbed.client import ref
from tests.testbed.processes import free_port, server
from tests.testbed.upstream import crds
from tests.testbed.webhooks import configuration, listens, make_certificate, registration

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
    certificate = make_certificate(root / _CERTIFICATES)
    shutil.copy(binary, root / "operator")
    config = json.loads(plane.kubeconfig.read_bytes())
    shutil.copy(config["clusters"][0]["cluster"]["certificate-authority"], root / "authority")
    config["clusters"][0]["cluster"]["certificate-authority"] = "/authority"
    (root / "kubeconfig").write_text(json.dumps(config))
    command = ["unshare", f"--root={root}", "/operator", *_configure(addon, root, port)]
    with server(command, plane.folder / f"{addon}.log", {"KUBECONFIG": "/kubeconfig"}) as running:
        if _WEBHOOKS[addon]:
            running.wait_for(f"{addon} serves its webhooks", lambda: listens(port))
        for webhook in _WEBHOOKS[addon]:
            plane.client.apply(registration(*webhook, port, certificate))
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
    (root / "config.json").write_text(json.dumps(configuration(api_version, certificates, port=port)))
    return ["--config=/config.json"]
