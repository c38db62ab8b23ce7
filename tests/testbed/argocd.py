"""The real Argo CD: its repository server, its application controller and Redis, beside a control plane."""

import base64
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from tests.testbed.client import ApiError, Client, ref
from tests.testbed.processes import LOOPBACK, free_port, server, wait_for
from tests.testbed.programs import program

API = "argoproj.io/v1alpha1"
NAMESPACE = "argocd"
SETTINGS = ref("v1", "ConfigMap", "argocd-cm", NAMESPACE)
_REFRESH = "argocd.argoproj.io/refresh"
_REMINDER_SECONDS = 4


def application(name):
    return ref(API, "Application", name, NAMESPACE)


def settings(data):
    """argocd-cm, as an installation of Argo CD makes it."""
    labels = {"app.kubernetes.io/name": "argocd-cm", "app.kubernetes.io/part-of": "argocd"}
    return SETTINGS | {"metadata": SETTINGS["metadata"] | {"labels": labels}, "data": data}


def operation(app):
    return app.get("status", {}).get("operationState", {})


def is_synced(app, revision):
    sync = app.get("status", {}).get("sync", {})
    at_rest = "operation" not in app and _REFRESH not in app["metadata"].get("annotations", {})
    return at_rest and (sync.get("status"), sync.get("revision")) == ("Synced", revision)


@dataclass(frozen=True)
class ArgoCD:
    client: Client
    folder: Path

    def objects(self, kind, env):
        """An environment's Applications or AppProjects, by name."""
        found = self.client.list(API, kind, NAMESPACE, {"cost/environment": env})
        return {each["metadata"]["name"]: each for each in found}

    def register(self, name, other):
        """Adds the cluster of another client, as `argocd cluster add` does."""
        authority = base64.b64encode(Path(other.authority).read_bytes()).decode()
        config = json.dumps({"bearerToken": other.token, "tlsClientConfig": {"caData": authority}})
        secret = ref("v1", "Secret", name, NAMESPACE)
        secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
        self.client.create(secret | {"stringData": {"name": name, "server": other.url, "config": config}})

    def results(self, name):
        """What an Application's syncs have done to each object so far. Its status has only the last sync."""
        lines = (self.folder / "argocd-application-controller.log").read_text().splitlines()
        entries = (json.loads(line) for line in lines if "Adding resource result" in line)
        return [entry for entry in entries if entry["application"] == name]

    def refresh(self, name):
        """Have an Application look at git now, as a webhook from the git host would."""
        self._annotate(application(name), {_REFRESH: "normal"})

    def touch(self, obj):
        """Has Argo CD read an Application or project again. It does not make it look at git."""
        self._annotate(obj, {"testbed/touched": str(int(time.monotonic()))})

    @contextmanager
    def reminded(self):
        """Touches every Application now and then.

        Argo CD writes the answer to each of its own patches into its cache, where that can replace a newer
        version. It then misses a refresh, a sync or a deletion until its next poll, minutes later.
        """
        own, over = replace(self, client=self.client.for_thread()), threading.Event()

        def remind():
            while not over.wait(_REMINDER_SECONDS):
                for app in own.client.list(API, "Application", NAMESPACE):
                    own.touch(app)

        with ThreadPoolExecutor(1) as thread:
            reminders = thread.submit(remind)
            try:
                yield self
            finally:
                over.set()
            reminders.result()

    def _annotate(self, obj, annotations):
        try:
            self.client.patch(obj, {"metadata": {"annotations": annotations}})
        except ApiError as error:
            if error.status != 404:
                raise

    def wait(self, what, condition):
        return wait_for(what, condition, seen=self.summary, timeout=120)

    def wait_app(self, name, what, predicate):
        def reached():
            app = self.client.get(application(name))
            return app if app and "status" in app and predicate(app) else None

        return self.wait(f"{name} {what}", reached)

    def wait_health(self, name, health):
        def reached(app):
            if app["status"]["health"].get("status") == health:
                return True
            # A change of status alone need not make Argo CD look again before its next poll.
            self.refresh(name)
            return False

        self.wait_app(name, f"to be {health}", reached)

    def summary(self):
        apps = {
            app["metadata"]["name"]: _brief(app) for app in self.client.list(API, "Application", NAMESPACE)
        }
        return f"{yaml.safe_dump(apps, sort_keys=False, width=200)}The servers' logs are in {self.folder}"


def _brief(app):
    status = app.get("status", {})
    fields = {
        "sync": "{status} at {revision:.8}".format_map(
            {"status": "?", "revision": "?"} | status.get("sync", {})
        ),
        "health": status.get("health", {}).get("status"),
        "being deleted": "deletionTimestamp" in app["metadata"],
        "asked to refresh": _REFRESH in app["metadata"].get("annotations", {}),
        "asked to sync": "operation" in app,
        "operation": operation(app).get("message"),
        "conditions": [each["message"] for each in status.get("conditions", [])],
        "not synced": [
            f"{each['kind']} {each['name']}"
            for each in status.get("resources", [])
            if each.get("status") != "Synced"
        ],
    }
    return {key: value for key, value in fields.items() if value}


@contextmanager
def argocd(plane):
    """Needs Argo CD's CRDs and `settings` in the cluster, and a network of its own: see `isolation`."""
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, (
        "Argo CD would listen on a real network"
    )
    folder = plane.folder / "argocd"
    folder.mkdir()
    # Paths are relative to the servers' working folder, because that of a socket may be only 107 bytes long.
    variables = {
        "KUBECONFIG": str(plane.kubeconfig),
        "GOGC": "400",
        "TMPDIR": str(folder),
        "ARGOCD_FAKE_IN_CLUSTER": "true",
        "ARGOCD_GPG_ENABLED": "false",
        "ARGOCD_ASK_PASS_SOCK": "askpass.sock",
        "ARGOCD_PLUGINSOCKFILEPATH": "plugins",
        "ARGOCD_SSH_DATA_PATH": "ssh",
        "ARGOCD_TLS_DATA_PATH": "tls",
        "ARGOCD_APP_CONF_PATH": "config",
        "ARGOCD_SYNC_WAVE_DELAY": "1",
    }
    redis, repositories = free_port(), free_port()
    with ExitStack() as stack:

        def start(name, command, port):
            env = variables | {"ARGOCD_BINARY_NAME": name}
            started = stack.enter_context(server(command, folder / f"{name}.log", env))
            started.wait_for(f"{name} listens", lambda: _listens(port))

        def start_part(name, *flags):
            metrics = free_port()
            common = [f"--redis={LOOPBACK}:{redis}", f"--metrics-port={metrics}"]
            start(name, [program("argocd"), *common, *flags], metrics)

        start("redis", [program("redis-server"), "--bind", LOOPBACK, "--port", redis, "--save", ""], redis)
        start_part(
            "argocd-repo-server",
            f"--address={LOOPBACK}",
            f"--port={repositories}",
            f"--metrics-address={LOOPBACK}",
            "--disable-tls",
        )
        start_part(
            "argocd-application-controller",
            f"--namespace={NAMESPACE}",
            f"--repo-server={LOOPBACK}:{repositories}",
            "--repo-server-plaintext",
            f"--commit-server={LOOPBACK}:{free_port()}",
            "--persist-resource-health",
            # By default each healing of an Application waits three times as long as the one before.
            "--self-heal-backoff-timeout-seconds=0",
            "--self-heal-timeout-seconds=1",
        )
        yield stack.enter_context(ArgoCD(plane.client, folder).reminded())


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
