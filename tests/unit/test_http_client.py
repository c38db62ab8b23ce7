import os
import shutil
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gpuplane.http_client import Hints, Server, UnreachableError
from tests.support.repo import PROJECT
from tests.testbed.processes import LOOPBACK
from tests.testbed.webhooks import make_certificate


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def answer(handler, pause=0.0):
    body = b'{"answer": 42}'
    handler.send_response(200)
    handler.send_header("Content-Length", len(body))
    handler.end_headers()
    for byte in body:
        handler.wfile.write(bytes([byte]))
        time.sleep(pause)


def hang_up(handler):
    handler.close_connection = True


@contextmanager
def listening(*replies, tls=None):
    """Yields a server's address and the requests it got. It gives these replies in turn, and then `answer`."""
    seen, pending = [], iter(replies)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            seen.append({"path": self.path, "port": self.client_address[1], **self.headers})
            with suppress(ConnectionError):
                next(pending, answer)(self)

        do_POST = do_GET

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"{LOOPBACK}:{server.server_port}", seen
        finally:
            server.shutdown()


def send(url, method="GET", seconds=30, **options):
    return Server("it", url, seconds, Hints(timeout="Allow more."), **options).send(method, "/path", [])


def test_requests_use_one_connection():
    with listening() as (address, seen):
        server = Server("it", f"http://{address}", 30, Hints())
        assert [server.send("GET", "/", []).json for _ in range(3)] == [{"answer": 42}] * 3
    assert len({request["port"] for request in seen}) == 1


def test_a_trickling_answer_ends_at_the_deadline():
    def trickle(handler):
        answer(handler, pause=0.15)

    with listening(trickle, trickle) as (address, _):
        with pytest.raises(UnreachableError, match=r"it did not answer within 1 s\. Allow more\.$"):
            send(f"http://{address}", seconds=1)
        assert send(f"http://{address}", seconds=1, has_deadline=False).json == {"answer": 42}


def test_only_a_read_is_sent_again_after_a_dropped_connection():
    with listening(hang_up) as (address, seen):
        assert (send(f"http://{address}").status, len(seen)) == (200, 2)
    with listening(hang_up) as (address, seen), pytest.raises(UnreachableError, match="connection broke"):
        send(f"http://{address}", "POST")
    assert len(seen) == 1


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_proxy_and_its_login_come_from_the_environment(monkeypatch, scheme):
    with listening() as (address, direct), listening() as (proxy, proxied):
        monkeypatch.setenv("http_proxy", f"{scheme}me:open%20sesame@{proxy}")
        send(f"http://{address}")
    [request] = proxied
    assert (direct, request["path"]) == ([], f"http://{address}/path")
    assert request["proxy-authorization"] == "Basic bWU6b3BlbiBzZXNhbWU="


@pytest.mark.parametrize("no_proxy", ["*", LOOPBACK, "example.com, 127.0.0.0/8"])
def test_no_proxy_is_obeyed(monkeypatch, no_proxy):
    with listening() as (address, direct), listening() as (proxy, proxied):
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        monkeypatch.setenv("no_proxy", no_proxy)
        send(f"http://{address}")
    assert (len(direct), proxied) == (1, [])


def test_an_unusable_proxy_is_not_quoted(monkeypatch):
    with listening() as (address, seen):
        monkeypatch.setenv("http_proxy", f"ftp://me:sesame@{address}")
        with pytest.raises(UnreachableError) as caught:
            send(f"http://{address}")
    assert (str(caught.value), seen) == (
        "cannot reach it: its proxy's address must be http(s)://HOST:PORT",
        [],
    )


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, to make a certificate")
def test_ssl_cert_file_names_the_authorities(tmp_path, monkeypatch):
    make_certificate(tmp_path)
    key, certificate = tmp_path / "tls.key", tmp_path / "tls.crt"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with listening(tls=tls) as (address, _):
        with pytest.raises(UnreachableError, match=r"TLS failed .* SSL_CERT_FILE"):
            send(f"https://{address}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert send(f"https://{address}").status == 200


@pytest.mark.parametrize("argument", ["--help", "check"])
def test_a_command_that_sends_nothing_does_not_import_urllib3(argument):
    command = [sys.executable, "-X", "importtime", "-m", "gpuplane", argument]
    imports = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=True).stderr
    assert "gpuplane.cli" in imports and "urllib3" not in imports
