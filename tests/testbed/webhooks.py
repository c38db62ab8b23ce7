"""Connects an operator's webhooks, on the loopback address, to a control plane."""

import base64
import socket
import subprocess
from contextlib import suppress

from tests.testbed.client import ref
from tests.testbed.processes import LOOPBACK


def make_certificate(folder, name="operator", host=f"IP:{LOOPBACK}"):
    """Writes tls.crt and tls.key, and returns the certificate as a registration holds it."""
    folder.mkdir(parents=True, exist_ok=True)
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", f"/CN={name}"]
    files = ["-addext", f"subjectAltName={host}", "-keyout", "tls.key", "-out", "tls.crt"]
    subprocess.run(["openssl", *request, *files], cwd=folder, check=True, capture_output=True)
    return base64.b64encode((folder / "tls.crt").read_bytes()).decode()


def listens(port):
    with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
        return True
    return False


def registration(verb, api_version, kind, operations, port, certificate):
    """`verb` is mutate or validate. The URL's path is the one that controller-runtime serves."""
    group, version = api_version.split("/")
    url = f"https://{LOOPBACK}:{port}/{verb}-{group.replace('.', '-')}-{version}-{kind}"
    rule = {"apiGroups": [group], "apiVersions": [version], "resources": [f"{kind}s"]}
    webhook = {
        "name": f"{kind}.example.com",
        "clientConfig": {"url": url, "caBundle": certificate},
        "rules": [rule | {"operations": operations}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }
    own = "MutatingWebhookConfiguration" if verb == "mutate" else "ValidatingWebhookConfiguration"
    return ref("admissionregistration.k8s.io/v1", own, kind) | {"webhooks": [webhook]}


def only_webhooks(**webhook):
    """The settings with which an operator serves nothing but its webhooks."""
    return {
        "webhook": {"host": LOOPBACK, **webhook},
        "health": {"healthProbeBindAddress": "0"},
        "metrics": {"bindAddress": "0"},
        "leaderElection": {"leaderElect": False},
    }


def configuration(api_version, certificates, **webhook):
    """The whole settings of such an operator, with a certificate that it is given."""
    own = {"apiVersion": api_version, "kind": "Configuration", certificates: {"enable": False}}
    return own | only_webhooks(**webhook)
