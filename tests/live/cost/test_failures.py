"""What `cost` sends, and what it says when the command line is wrong or something else than Prometheus answers."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.live.cost.fleet import PLATFORM, fleet
from tests.testbed.processes import LOOPBACK

DAYS = ("--from", "2024-03-01", "--to", "2024-03-03")
EMPTY = {"status": "success", "data": {"result": []}}


@contextmanager
def answering(status, body):
    """The URL of a server with one answer, and the Authorization header of each request that it gets."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append(self.headers["Authorization"])
            self.send_response(status)
            self.send_header("Location", "/login")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with HTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}", seen
        finally:
            server.shutdown()


def cost(repo, url, *options):
    return repo.run("cost", *DAYS, "--cluster", "main", "--prometheus", url, *options)


def test_every_request_has_the_token(platform, monkeypatch):
    monkeypatch.setenv("GPUPLANE_PROMETHEUS_TOKEN", "sesame\n")
    with answering(200, EMPTY) as (url, seen):
        result = cost(platform, f"main={url}")
    assert (result.code, seen) == (0, ["Bearer sesame"] * 16)
    assert "main: 48.00 h, 2024-03-01 00:00 to 2024-03-03 00:00" in result.out


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (401, "no", "does not accept the token in GPUPLANE_PROMETHEUS_TOKEN"),
        (302, "", "redirects, perhaps to a login page"),
        (200, "<html>", "is not Prometheus's API"),
        (200, {"status": "success", "data": {"result": [1]}}, "is not Prometheus's API"),
        (502, "<html>", "is not available: it answers with status 502"),
        (422, {"status": "error", "error": "too many samples"}, "could not answer: too many samples"),
        (200, EMPTY | {"warnings": ["a store is down"]}, "gave a partial answer: a store is down"),
    ],
)
def test_a_bad_answer_ends_it(platform, monkeypatch, status, body, words):
    monkeypatch.setenv("GPUPLANE_PROMETHEUS_TOKEN", "sesame")
    with answering(status, body) as (url, seen):
        result = cost(platform, url)
    assert (result.code, result.out, len(seen)) == (3, "", 1)
    assert words in result.err and "sesame" not in result.err


def test_no_answer_ends_it(platform):
    with socket.socket() as silent:
        silent.bind((LOOPBACK, 0))
        url = f"http://{LOOPBACK}:{silent.getsockname()[1]}"
        refused = cost(platform, url)
        silent.listen()
        late = cost(platform, url, "--timeout", "1")
    assert (refused.code, refused.err) == (
        3,
        f"error: cannot reach main's Prometheus at {url}: connection refused\n",
    )
    assert late.code == 3 and "did not answer within 1 s" in late.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--from 2024-02-30", "is not a date or a whole minute"),
        ("--from 2024-03-01T10:00:30", "is not a date or a whole minute"),
        ("--to 2024-03-01", "--to must be after --from"),
        ("--to 2024-03-01T02:00+02:00", "--to must be after --from"),
        ("--from 2998-01-01 --to 2999-01-01", "--from must be in the past"),
        ("--by team", "'team' is not one of tenant, cost-center"),
        ("--env prd", "did you mean prod?"),
        ("--cluster mian", "did you mean main?"),
        ("--env dev --cluster edge", "no cluster that has GPUs"),
        ("", "the address of edge's Prometheus is not known"),
    ],
)
def test_misuse(platform, options, words):
    result = platform.run("cost", *DAYS, *options.split())
    assert result.code == 2 and words in result.err


def test_a_password_in_the_address_is_refused_unprinted(platform):
    with answering(200, EMPTY) as (url, seen):
        result = cost(platform, url.replace("//", "//me:sesame@"))
    assert (result.code, seen) == (2, []) and "sesame" not in result.err


def test_sources_that_would_give_wrong_totals_are_refused(tmp_path):
    repo = fleet(tmp_path)
    with answering(200, EMPTY) as (url, seen):
        repo.edit(PLATFORM, "site: edge", "site: main")
        twice = repo.run("cost", *DAYS, "--prometheus", url)
        repo.edit("tenants/old/tenant.yaml", "costCenter", "costCentre")
        broken = cost(repo, url)
    assert twice.code == 2 and "would be counted twice" in twice.err
    assert broken.code == 1 and "Run gpuplane check" in broken.err
    assert seen == []
