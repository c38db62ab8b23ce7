"""KEDA's real webhook and the real LeaderWorkerSet controller, where variables name their binaries.

KEDA's listens on every interface, so it belongs in a private network.
"""

import base64
import json
import os
import socket
import subprocess
from contextlib import contextmanager, nullcontext, suppress

import pytest

from tests.testbed.client import holds, ref
from tests.testbed.processes import LOOPBACK, free_port, server

KEDA, LWS = "KEDA_WEBHOOKS_BIN", "LWS_BIN"


def binary(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the operator, which no package registry carries")
    return os.environ[variable]


@contextmanager
def keda_webhook(plane, folder):
    port = free_port()
    off = ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
    command = [binary(KEDA), f"--port={port}", f"--cert-dir={folder}", *off]
    with _serving(plane, folder, command, port, [("validate", "keda.sh/v1alpha1", "scaledobject")]):
        yield


def keda_webhook_if_named(plane, folder):
    return keda_webhook(plane, folder) if os.environ.get(KEDA) else nullcontext()


@contextmanager
def lws_controller(plane, folder):
    port, config = free_port(), folder / "lws.json"
    settings = {
        "apiVersion": "config.lws.x-k8s.io/v1alpha1",
        "kind": "Configuration",
        "webhook": {"host": LOOPBACK, "port": port, "certDir": str(folder)},
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "leaderElection": {"leaderElect": False},
        "internalCertManagement": {"enable": False},
    }
    config.write_text(json.dumps(settings))
    for kind in ("DisaggregatedSet", "DisaggregatedSetRoleScaler"):
        made = plane.client.apply(_unused_kind("disaggregatedset.x-k8s.io", kind))
        plane.client.wait(made, "to be established", lambda live: holds(live, "Established"))
    group = ("leaderworkerset.x-k8s.io/v1", "leaderworkerset")
    webhooks = [("mutate", *group), ("validate", *group), ("mutate", "/v1", "pod")]
    with _serving(plane, folder, [binary(LWS), f"--config={config}"], port, webhooks):
        yield


def _unused_kind(group, kind):
    """A CRD without a schema, for a kind that a controller watches and no test makes."""
    plural = f"{kind.lower()}s"
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [version],
    }
    return ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}") | {"spec": spec}


@contextmanager
def _serving(plane, folder, command, port, webhooks):
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=operator"]
    files = ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-keyout", "tls.key", "-out", "tls.crt"]
    subprocess.run(["openssl", *request, *files], cwd=folder, check=True, capture_output=True)
    certificate = base64.b64encode((folder / "tls.crt").read_bytes()).decode()
    with server(command, folder / "operator.log", {"KUBECONFIG": str(plane.kubeconfig)}) as running:
        running.wait_for("it serves its webhooks", lambda: _listens(port))
        registered = [plane.client.apply(_registration(*webhook, port, certificate)) for webhook in webhooks]
        try:
            yield
        finally:
            for obj in registered:
                plane.client.delete(obj)


def _listens(port):
    with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
        return True
    return False


def _registration(verb, api_version, kind, port, certificate):
    group, version = api_version.split("/")
    url = f"https://{LOOPBACK}:{port}/{verb}-{group.replace('.', '-')}-{version}-{kind}"
    operations = ["CREATE"] if kind == "pod" else ["CREATE", "UPDATE"]
    rule = {
        "apiGroups": [group],
        "apiVersions": [version],
        "resources": [f"{kind}s"],
        "operations": operations,
    }
    webhook = {
        "name": f"{kind}.example.com",
        "clientConfig": {"url": url, "caBundle": certificate},
        "rules": [rule],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }
    own = "MutatingWebhookConfiguration" if verb == "mutate" else "ValidatingWebhookConfiguration"
    return ref("admissionregistration.k8s.io/v1", own, kind) | {"webhooks": [webhook]}
