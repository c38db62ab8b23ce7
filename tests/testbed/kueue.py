"""The real Kueue, with its webhooks, where KUEUE_BIN names its binary; and its effect on a Job elsewhere."""

import base64
import json
import os
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import yaml

from tests.support.repo import Repo
from tests.testbed.client import ApiError, ref
from tests.testbed.control_plane import control_plane
from tests.testbed.processes import LOOPBACK, free_port, server
from tests.testbed.repository import Repository
from tests.testbed.upstream import crds
from tests.testbed.visibility import Visibility
from tests.testbed.webhooks import only_webhooks

API = "kueue.x-k8s.io/v1beta2"
_NAMESPACE = "kueue-system"
_SERVICE = "kueue-webhook-service"
_SECRET = ref("v1", "Secret", "kueue-webhook-server-cert", _NAMESPACE)

# Kueue does not start until it has put its certificate authority into the conversion settings of these.
_CONVERTED = {"ClusterQueue", "Cohort", "LocalQueue", "MultiKueueCluster", "Workload"}

_CREATE, _WRITE = ["CREATE"], ["CREATE", "UPDATE"]
_WEBHOOKS = [
    # API version, kind, operations that it mutates, operations that it validates
    ("batch/v1", "job", _CREATE, _WRITE),
    ("apps/v1", "deployment", _WRITE, _WRITE),
    ("/v1", "pod", _CREATE, _WRITE),
    (API, "clusterqueue", _CREATE, _WRITE),
    (API, "resourceflavor", _CREATE, _WRITE),
    (API, "workload", _CREATE, _WRITE),
    (API, "cohort", None, _WRITE),
]


def admit(client, job):
    """Resume a Job under Kueue's field manager, as Kueue does when quota is free."""
    return client.patch(job, {"spec": {"suspend": False}}, manager="kueue")


def preempt(client, job):
    """Suspend a Job under Kueue's field manager, as Kueue does to take its quota back."""
    return client.patch(job, {"spec": {"suspend": True}}, manager="kueue")


def rendered_settings(repo):
    """Kueue's Configuration, as a repository renders it for the administrator of its one cluster."""
    config_map = repo.render().one("ConfigMap", "admin/kueue")
    return yaml.safe_load(config_map["data"]["controller_manager_config.yaml"])


@cache
def _default_settings(addons):
    """What is rendered for a cluster that has these add-ons, and says `kueue: {}`."""
    with tempfile.TemporaryDirectory() as folder:
        lab = Repo.lab(Path(folder))
        declared = Repository(lab.root).specs("Cluster")["main"]["addons"]
        kept = [entry for entry in declared if addons & ({entry} if isinstance(entry, str) else entry.keys())]
        lab.set("platform/platform.yaml", "main", addons=kept, kueue={})
        return rendered_settings(lab)


@contextmanager
def control_plane_with_kueue(folder, other_crds=(), integrations=(), settings=None, visibility=False):
    """A control plane in which Kueue manages Jobs, Deployments and pods. Skips without KUEUE_BIN.

    `integrations` are more kinds for it to manage, as entries of components/kinds.yaml. Kueue runs with the
    settings that gpuplane renders for those, or with `settings` from `rendered_settings`. Only what a process outside
    a cluster needs is changed. `visibility` also serves queue positions.
    """
    if not os.environ.get("KUEUE_BIN"):
        pytest.skip("KUEUE_BIN does not name Kueue's controller, which no package registry carries")
    binary = Path(os.environ["KUEUE_BIN"]).resolve(strict=True)
    settings = settings or _default_settings(frozenset(kind["addon"] for kind in integrations))
    port, certificates = free_port(), folder / "kueue-certificates"
    definitions = [_with_conversion(crd, port) for crd in crds("kueue")]
    positions = Visibility(folder)
    flags = positions.api_server_flags() if visibility else ()
    with control_plane(folder, [*definitions, *other_crds], flags) as plane:
        client = plane.client
        for obj in _installation(port, integrations):
            client.apply(obj)
        config = folder / "kueue.json"
        local = _outside_a_cluster(port, certificates) | (positions.settings() if visibility else {})
        merged = {
            key: settings.get(key, {}) | value for key, value in local.items() if isinstance(value, dict)
        }
        config.write_text(json.dumps(settings | local | merged))
        command = [binary, f"--config={config}", f"--kubeconfig={plane.kubeconfig}"]
        command = positions.confined(command) if visibility else command
        with server(command, folder / "kueue.log", {"NAMESPACE": _NAMESPACE}) as kueue:
            secret = kueue.wait_for("Kueue makes its certificate", lambda: client.get(_SECRET).get("data"))
            _mount(secret, certificates)
            kueue.wait_for("Kueue's webhooks answer", lambda: _webhooks_answer(client))
            if visibility:
                positions.register(client, _NAMESPACE)
            yield plane


def _outside_a_cluster(port, certificates):
    return only_webhooks(port=port, certDir=str(certificates)) | {
        "namespace": _NAMESPACE,
        # The visibility server keeps its certificate at a fixed path in the root folder.
        "featureGates": {"VisibilityOnDemand": False},
    }


def _installation(port, integrations):
    # Kueue also mutates a service, which has no suspend flag, when it is updated.
    webhooks = _WEBHOOKS + [
        (kind["apiVersion"], kind["kind"].lower(), _CREATE if "suspend" in kind else _WRITE, _WRITE)
        for kind in integrations
    ]
    # Kueue's certificate names its Service, so the API server has to reach loopback under that name.
    to_loopback = {"type": "ExternalName", "externalName": LOOPBACK}
    group = "admissionregistration.k8s.io/v1"
    mutating = [_webhook("mutate", api, kind, on, port) for api, kind, on, _ in webhooks if on]
    validating = [_webhook("validate", api, kind, on, port) for api, kind, _, on in webhooks]
    return [
        ref("v1", "Namespace", _NAMESPACE),
        _SECRET,
        ref("v1", "Service", _SERVICE, _NAMESPACE) | {"spec": to_loopback},
        ref(group, "MutatingWebhookConfiguration", "kueue-mutating-webhook-configuration")
        | {"webhooks": mutating},
        ref(group, "ValidatingWebhookConfiguration", "kueue-validating-webhook-configuration")
        | {"webhooks": validating},
    ]


def _webhook(verb, api_version, kind, operations, port):
    group, version = api_version.split("/")
    rule = {"apiGroups": [group], "apiVersions": [version], "resources": [f"{kind}s"]}
    return {
        "name": f"{verb}-{kind}.kueue.x-k8s.io",
        "clientConfig": _endpoint(f"/{verb}-{group.replace('.', '-')}-{version}-{kind}", port),
        "rules": [rule | {"operations": operations}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "timeoutSeconds": 30,
    }


def _endpoint(path, port):
    return {"service": {"namespace": _NAMESPACE, "name": _SERVICE, "path": path, "port": port}}


def _with_conversion(crd, port):
    if crd["spec"]["names"]["kind"] not in _CONVERTED:
        return crd
    webhook = {"clientConfig": _endpoint("/convert", port), "conversionReviewVersions": ["v1"]}
    return crd | {"spec": crd["spec"] | {"conversion": {"strategy": "Webhook", "webhook": webhook}}}


def _mount(secret_data, folder):
    """Make all of a Secret's files appear at once, as a kubelet does."""
    staging = folder.with_suffix(".new")
    staging.mkdir(mode=0o700)
    for name, value in secret_data.items():
        (staging / name).write_bytes(base64.b64decode(value))
    staging.rename(folder)


def _webhooks_answer(client):
    try:
        return client.create(ref(API, "ResourceFlavor", "probe"), dry_run=True)
    except ApiError:
        return None
