"""`make crds` against a server on loopback, and how tests find what it fetched."""

import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support.repo import files_below
from tests.testbed import upstream
from tests.testbed.fetch import ATTEMPTS, Pin, fetch, read_pins
from tests.testbed.processes import LOOPBACK

QUEUES = Pin("crds/kueue/queues.yaml", "acme/kueue/v1/config/queues.yaml")
NEWER = replace(QUEUES, source="acme/kueue/v2/config/queues.yaml")
SETS = Pin("crds/lws/sets.yaml", "acme/lws/v1/sets.yaml")


class Handler(BaseHTTPRequestHandler):
    """Answers with the path that was asked for, once the server's `troubles` are used up."""

    def do_GET(self):
        self.server.asked.append(self.path.removeprefix("/"))
        trouble = self.server.troubles.pop(0) if self.server.troubles else None
        body = self.server.asked[-1].encode()
        self.send_response(trouble if isinstance(trouble, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:5] if trouble == "cut off" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer((LOOPBACK, 0), Handler) as server:
        server.asked, server.troubles = [], []
        server.fetch = lambda *pins: fetch(pins, tmp_path, f"http://{LOOPBACK}:{server.server_port}", pause=0)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_only_a_missing_file_or_a_changed_pin_is_fetched(host, tmp_path):
    assert [host.fetch(QUEUES, SETS), host.fetch(QUEUES, SETS), host.fetch(NEWER, SETS)] == [2, 0, 1]
    assert (tmp_path / QUEUES.path).read_text() == NEWER.source
    (tmp_path / SETS.path).unlink()
    assert host.fetch(NEWER, SETS) == 1
    assert host.asked == [QUEUES.source, SETS.source, NEWER.source, SETS.source]


@pytest.mark.parametrize("troubles", [["cut off"] * ATTEMPTS, [503] * ATTEMPTS, [404]])
def test_a_failed_fetch_names_the_file_and_changes_nothing(host, tmp_path, troubles):
    host.fetch(QUEUES)
    before = files_below(tmp_path)
    for pin in (NEWER, SETS):
        host.troubles += troubles
        with pytest.raises(SystemExit, match=f"Cannot fetch .*{pin.source}"):
            host.fetch(pin)
        assert (files_below(tmp_path), host.troubles) == (before, [])


def test_a_passing_failure_is_tried_again(host, tmp_path):
    host.troubles += ["cut off", 429]
    assert host.fetch(QUEUES) == 1
    assert (tmp_path / QUEUES.path).read_text() == QUEUES.source


def test_ctrl_c_while_writing_leaves_no_half_file(host, tmp_path, monkeypatch):
    def interrupted(path, content):
        path.write_text(content[:5].decode())
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        host.fetch(QUEUES)
    assert files_below(tmp_path) == {}


def test_the_lists_give_each_file_a_place_of_its_own():
    pins = {pin.path: pin.source for pin in (*read_pins("crds"), *read_pins("real-inputs"))}
    assert len(pins) == len(read_pins("crds")) + len(read_pins("real-inputs"))
    assert pins["crds/kuberay/ray.io_rayjobs.yaml"].startswith("ray-project/kuberay/v")
    assert pins["real-inputs/kueue/odh-flavors.yaml"].endswith("/resources/resource_flavors.yaml")


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_tests_find_a_file_or_say_how_to_get_it(host, tmp_path, monkeypatch, ci, outcome):
    def found(pin):
        """A skip that escaped would pass for this test's own."""
        try:
            return upstream.upstream(pin)
        except (pytest.skip.Exception, pytest.fail.Exception) as ended:
            assert type(ended) is outcome
            return ended.msg

    monkeypatch.setenv("CI", ci)
    monkeypatch.delenv("GPUPLANE_TEST_DATA", raising=False)
    monkeypatch.setattr(upstream.fetch, "FOLDER", tmp_path)
    monkeypatch.setattr(upstream, "BESIDE_THE_CHECKOUT", tmp_path / "beside")
    assert "run `make crds`" in found(QUEUES)

    host.fetch(QUEUES)
    assert found(QUEUES) == tmp_path / QUEUES.path
    assert "run `make crds`" in found(NEWER)

    for folder in ("beside", "given"):
        (tmp_path / folder / SETS.path).parent.mkdir(parents=True)
        (tmp_path / folder / SETS.path).touch()
    assert found(SETS) == tmp_path / "beside" / SETS.path
    monkeypatch.setenv("GPUPLANE_TEST_DATA", str(tmp_path / "given"))
    assert found(SETS) == tmp_path / "given" / SETS.path
    assert f"GPUPLANE_TEST_DATA has no {QUEUES.path}" in found(QUEUES)
