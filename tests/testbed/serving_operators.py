"""KEDA's real webhook and the real LeaderWorkerSet controller, where variables name their binaries.

KEDA's listens on every interface, so it belongs in a private network.
"""

import json
import os
from contextlib import contextmanager, nullcontext

import pytest

from tests.testbed.client import holds, ref
from tests.testbed.processes import free_port, server
from tests.testbed.webhooks import configuration, listens, make_certificate, registration

KEDA, LWS = "KEDA_WEBHOOKS_BIN", "LWS_BIN"
_WRITE = ["CREATE", "UPDATE"]


def binary(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the operator, which no package registry carries")
    return os.environ[variable]


@contextmanager
def keda_webhook(plane, folder):
    port = free_port()
    off = ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
    command = [binary(KEDA), f"--port={port}", f"--cert-dir={folder}", *off]
    with _serving(plane, folder, command, port, [("validate", "keda.sh/v1alpha1", "scaledobject", _WRITE)]):
        yield


def keda_webhook_if_named(plane, folder):
    return keda_webhook(plane, folder) if os.environ.get(KEDA) else nullcontext()


@contextmanager
def lws_controller(plane, folder):
    port, config = free_port(), folder / "lws.json"
    settings = configuration(
        "config.lws.x-k8s.io/v1alpha1", "internalCertManagement", port=port, certDir=str(folder)
    )
    config.write_text(json.dumps(settings))
    for kind in ("DisaggregatedSet", "DisaggregatedSetRoleScaler"):
        made = plane.client.apply(_unused_kind("disaggregatedset.x-k8s.io", kind))
        plane.client.wait(made, "to be established", lambda live: holds(live, "Established"))
    group = ("leaderworkerset.x-k8s.io/v1", "leaderworkerset", _WRITE)
    webhooks = [("mutate", *group), ("validate", *group), ("mutate", "/v1", "pod", ["CREATE"])]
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
    certificate = make_certificate(folder)
    with server(command, folder / "operator.log", {"KUBECONFIG": str(plane.kubeconfig)}) as running:
        running.wait_for("it serves its webhooks", lambda: listens(port))
        registered = [plane.client.apply(registration(*webhook, port, certificate)) for webhook in webhooks]
        try:
            yield
        finally:
            for obj in registered:
                plane.client.delete(obj)
