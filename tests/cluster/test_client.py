"""The client of the live commands, against a real API server and against listeners that misbehave."""

import json
import logging
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gpuplane.cluster import client as client_module
from gpuplane.cluster import errors, kubeconfig, transport
from gpuplane.cluster.client import in_parallel, ref
from gpuplane.cluster.connections import Selection, connect
from gpuplane.http_client import UnreachableError
from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.pipeline.sources import read_sources
from tests.support.repo import PROJECT
from tests.testbed.processes import LOOPBACK, free_port


@pytest.fixture(scope="module")
def platform():
    """The example's: dev is on onprem, and prod on onprem and cloud."""
    return read_sources(FolderTree(PROJECT)).platform


@pytest.fixture
def config(tmp_path):
    def write(servers, user=None, current=None, authority=None, name="kubeconfig"):
        trust = {"certificate-authority": authority} if authority else {}
        content = {
            "clusters": [{"name": key, "cluster": {"server": url, **trust}} for key, url in servers.items()],
            "users": [{"name": "someone", "user": user or {"token": "none"}}],
            "contexts": [{"name": key, "context": {"cluster": key, "user": "someone"}} for key in servers],
        } | ({"current-context": current} if current else {})
        (tmp_path / name).write_text(json.dumps(content))
        return str(tmp_path / name)

    return write


@pytest.fixture
def client_at(platform, config):
    def make(url, user=None, authority=None):
        path = config({"onprem": url}, user, authority=authority)
        return connect(platform, Selection("dev", kubeconfig=path))[0].client

    return make


@pytest.fixture
def client_as(equipped, client_at):
    return lambda **user: client_at(equipped.client.url, user, equipped.client.authority)


@pytest.fixture
def client(equipped, client_as):
    return client_as(token=equipped.client.token)


def settings(name, **labels):
    obj = ref("v1", "ConfigMap", name, "default") | {"data": {"a": "1"}}
    obj["metadata"]["labels"] = labels
    return obj


def plugin(code):
    api = "client.authentication.k8s.io/v1"
    return {"apiVersion": api, "command": sys.executable, "args": ["-c", code]}


def unused_url():
    return f"http://{LOOPBACK}:{free_port()}"


@contextmanager
def listener(status, headers=(), body=b""):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(status)
            for header in (*headers, ("Content-Length", len(body))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}", requests
        finally:
            server.shutdown()


def test_an_object_is_applied_changed_and_deleted(equipped, client):
    obj = settings("life")
    assert client.find(obj) is None
    first = client.apply(obj)
    assert client.patch(obj, [{"op": "add", "path": "/data/a", "value": "2"}])["data"] == {"a": "2"}
    equipped.client.patch(obj, {"data": {"a": "3"}}, manager="a-person")
    with pytest.raises(errors.ConflictError, match="a-person"):
        client.apply(obj)
    assert client.apply(obj, force=True)["data"] == {"a": "1"}
    with pytest.raises(errors.ConflictError):
        client.delete(first, unchanged=True)
    client.delete(first)
    with pytest.raises(errors.NotFoundError, match="ConfigMap life in default"):
        client.delete(obj)
    second = client.apply(obj)
    with pytest.raises(errors.ConflictError):
        client.delete(first)
    assert client.find(obj) == second


def test_lists_are_paged_and_selected(client, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE", 4)
    objects = [settings(f"page-{index:02}", paged=("even", "odd")[index % 2]) for index in range(30)]
    applied = in_parallel(client.apply, objects)
    assert client.list("v1", "ConfigMap", labels="paged") == applied
    assert client.list("v1", "ConfigMap", "kube-system", labels="paged") == []
    heads = client.list("v1", "ConfigMap", "default", labels={"paged": "odd"}, metadata_only=True)
    assert heads == [{key: obj[key] for key in ("apiVersion", "kind", "metadata")} for obj in applied[1::2]]


def test_discovery_tells_what_is_served(client):
    assert {"v1", "batch/v1", "kueue.x-k8s.io/v1beta2"} <= set(client.api_versions())
    assert not client.resources("kueue.x-k8s.io/v1beta2")["ClusterQueue"]["namespaced"]
    assert not client.serves("example.org/v1", "Absent")
    with pytest.raises(errors.NotFoundError, match="Absent"):
        client.list("example.org/v1", "Absent")


def test_an_invalid_object_is_told_apart(client):
    with pytest.raises(errors.InvalidError, match=r"metadata\.labels"):
        client.apply(settings("invalid", colour="not a label"))


def test_wrong_credentials_say_to_log_in(client_as):
    with pytest.raises(errors.UnauthorizedError, match=r"cluster onprem .*log in again") as caught:
        client_as(token="expired").api_versions()
    assert caught.value.exit_code == 3


def test_a_kubeconfig_that_impersonates_has_only_those_rights(equipped, client_as):
    user = {"token": equipped.client.token, "as": "ada"}
    with pytest.raises(errors.ForbiddenError, match="does not let you list secrets in default"):
        client_as(**user).list("v1", "Secret", "default")
    assert client_as(**user, **{"as-groups": ["staff", "system:masters"]}).list("v1", "Namespace")


def test_an_address_without_a_scheme_is_https(equipped, client_at):
    address, user = equipped.client.url.removeprefix("https://"), {"token": equipped.client.token}
    assert client_at(address, user | {"as-groups": None}, equipped.client.authority).list("v1", "Namespace")


@pytest.mark.parametrize("token", ["hunter\n2", "hunter…2"])
def test_a_damaged_token_is_never_quoted(client_at, token):
    with pytest.raises(OutsideError, match=r"^the token of context onprem has an invalid character$"):
        client_at(unused_url(), {"token": token}).api_versions()


def test_a_proxy_that_cannot_be_used_is_named(platform, config, monkeypatch):
    monkeypatch.setitem(sys.modules, "urllib3.contrib.socks", None)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    path = Path(config({"onprem": unused_url()}))
    content = json.loads(path.read_text())
    for scheme, words in {
        "socks5://": "needs the Python package PySocks",
        "": "address must be http",
    }.items():
        content["clusters"][0]["cluster"]["proxy-url"] = f"{scheme}{LOOPBACK}:{free_port()}"
        path.write_text(json.dumps(content))
        with pytest.raises(UnreachableError, match=words):
            contexts(platform, str(path), "dev")


def test_a_plugin_supplies_the_token(equipped, client_as):
    status = {"token": equipped.client.token}
    answer = {"apiVersion": plugin("")["apiVersion"], "kind": "ExecCredential", "status": status}
    assert client_as(exec=plugin(f"print({json.dumps(answer)!r})")).list("v1", "Namespace")


def test_a_plugin_that_fails_or_hangs_ends_the_command(client_at, monkeypatch):
    with pytest.raises(OutsideError, match=r"cannot get credentials .*session over"):
        client_at(unused_url(), {"exec": plugin("raise SystemExit('session over')")})
    monkeypatch.setattr(kubeconfig, "LOGIN_SECONDS", 0.05)
    answer = {"apiVersion": plugin("")["apiVersion"], "kind": "ExecCredential", "status": {"token": "late"}}
    slow = plugin(f"import time; time.sleep(3); print({json.dumps(answer)!r})")
    with pytest.raises(OutsideError, match="did not finish"):
        client_at(unused_url(), {"exec": slow})


def test_an_unknown_certificate_is_not_trusted(equipped, client_at):
    with pytest.raises(UnreachableError, match="TLS failed"):
        client_at(equipped.client.url).api_versions()


def test_a_closed_port_and_a_silent_server_are_unreachable(client_at, monkeypatch):
    with pytest.raises(UnreachableError, match=r"cannot reach cluster onprem .*connection refused"):
        client_at(unused_url()).api_versions()
    monkeypatch.setattr(transport, "READ_SECONDS", 0.1)
    with (
        socket.create_server((LOOPBACK, 0)) as silent,
        pytest.raises(UnreachableError, match=r"within 0\.1 s"),
    ):
        client_at(f"http://{LOOPBACK}:{silent.getsockname()[1]}").api_versions()


@pytest.mark.parametrize(
    ("status", "header", "words", "attempts"),
    [
        (429, ("Retry-After", "0"), "429 Too Many Requests", 4),
        (302, ("Location", "/login"), "302 Found", 1),
        (200, ("Content-Type", "text/html"), "not a Kubernetes API server", 1),
    ],
)
def test_other_answers_end_in_a_plain_error(client_at, status, header, words, attempts):
    with listener(status, [header], b"<html>") as (url, requests), pytest.raises(OutsideError, match=words):
        client_at(url).api_versions()
    assert requests == ["/apis"] * attempts


def contexts(platform, path, env="prod", **options):
    connections = connect(platform, Selection(env, kubeconfig=path, **options))
    return {each.cluster.name: each.context for each in connections}


def with_cluster(platform, name, **fields):
    clusters = platform.clusters | {name: replace(platform.clusters[name], **fields)}
    environments = {
        key: replace(env, clusters=[clusters[each.name] for each in env.clusters])
        for key, env in platform.environments.items()
    }
    return replace(platform, clusters=clusters, environments=environments)


def test_a_context_is_found_by_field_name_or_server(platform, config):
    servers = {name: unused_url() for name in ("onprem", "east", "west")}
    path = config(servers, current="west")
    for fields in ({"context": "east"}, {"server": servers["east"]}):
        assert contexts(with_cluster(platform, "cloud", **fields), path) == {
            "cloud": "east",
            "onprem": "onprem",
        }
    assert contexts(platform, path, cluster="cloud", context="east") == {"cloud": "east"}
    with pytest.raises(UsageError, match="no context north"):
        contexts(with_cluster(platform, "cloud", context="north"), path)


def test_the_current_context_serves_one_cluster_and_says_so(platform, config, caplog):
    path = config({"mine": unused_url()}, current="mine")
    with caplog.at_level(logging.INFO, "gpuplane"):
        assert contexts(platform, path, "dev") == {"onprem": "mine"}
    assert "current context, mine, for cluster onprem" in caplog.text
    with pytest.raises(UsageError, match="matches cluster cloud"):
        contexts(platform, path)
    with pytest.raises(UsageError, match="--context needs --cluster"):
        contexts(platform, path, context="mine")


def test_one_server_never_stands_for_two_clusters(platform, config):
    path = config(dict.fromkeys(("onprem", "cloud"), unused_url()))
    with pytest.raises(UsageError, match="lead to the same server"):
        contexts(platform, path)
    with pytest.raises(UsageError, match="the current one belongs to cluster cloud"):
        contexts(platform, config({"cloud": unused_url()}, current="cloud"), "dev")


def test_the_files_of_the_variable_are_merged_and_the_first_wins(platform, config, monkeypatch):
    files = [config({name: unused_url()}, current=name, name=name) for name in ("first", "second")]
    monkeypatch.setenv("KUBECONFIG", ":".join(files))
    assert contexts(platform, None, "dev") == {"onprem": "first"}
    assert contexts(platform, None, "dev", context="second") == {"onprem": "second"}


def test_a_bad_kubeconfig_is_named_and_never_quoted(platform, tmp_path):
    path = tmp_path / "kubeconfig"
    with pytest.raises(UsageError, match="is not a file"):
        contexts(platform, str(path))
    path.write_text("users: [token: hunter2")
    with pytest.raises(OutsideError) as caught:
        contexts(platform, str(path))
    assert str(caught.value) == f"{path} is not a valid kubeconfig"


def test_importing_the_layer_does_not_import_the_library():
    code = "import sys, gpuplane.cluster.connections; sys.exit('kubernetes' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
