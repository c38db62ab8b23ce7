"""A notebook on the real JupyterLab."""

import socket
from contextlib import contextmanager

import pytest
import urllib3

from tests.containers.bench import NAMESPACE
from tests.containers.endings import evict, is_unharmed
from tests.testbed.client import ref
from tests.testbed.processes import LOOPBACK, free_port, server
from tests.testbed.programs import program

NOTEBOOK = "type: notebook\nimage: ghcr.io/acme/jupyter:v1\ngpus: 1\n"
TOKEN = "open-sesame"

# Run in the pod: types a line into a new terminal, and leaves, as closing the browser does.
TYPE = """
import asyncio, json, os, sys
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect
async def main():
    token = "?token=" + os.environ["JUPYTER_TOKEN"]
    made = await AsyncHTTPClient().fetch("http://127.0.0.1:8888/api/terminals" + token, method="POST", body="{}")
    terminal = await websocket_connect(f"ws://127.0.0.1:8888/terminals/websocket/{json.loads(made.body)['name']}{token}")
    await terminal.write_message(json.dumps(["stdin", sys.argv[1] + "\\n"]))
    while not os.path.exists("/tmp/typed"):
        await asyncio.sleep(0.1)
asyncio.run(main())
"""


def add_token(bench):
    bench.apply(ref("v1", "Secret", "desk", NAMESPACE) | {"stringData": {"token": TOKEN}})
    return "token: {secret: desk, key: token}\n"


def started(bench, name):
    [pod] = bench.ready(name)
    bench.wait(f"{name} to listen", lambda: "is running at" in bench.logs(pod))
    return pod


@contextmanager
def forwarded(bench, pod, log):
    port = free_port()
    words = ("port-forward", f"--namespace={NAMESPACE}", pod["metadata"]["name"], f"{port}:8888")
    with server([program("kubectl"), f"--kubeconfig={bench.plane.kubeconfig}", *words], log) as forwarding:
        forwarding.wait_for("the port is forwarded", lambda: "Forwarding" in log.read_text())
        yield f"http://{LOOPBACK}:{port}"


def test_it_answers_only_through_a_port_forward_with_its_token(bench, tmp_path):
    bench.repo.component("team", "scratch", "type: volume\nsize: 1Gi")
    bench.repo.component(
        "team", "desk", NOTEBOOK + add_token(bench) + "volumes: {scratch: /home/jovyan/work}"
    )
    bench.deploy()
    pod = started(bench, "desk")
    with forwarded(bench, pod, tmp_path / "forward.log") as url:
        file = {"type": "file", "format": "text", "content": "kept"}
        address = f"{url}/api/contents/work/notes.txt"
        assert urllib3.request("PUT", address, json=file).status == 403
        assert urllib3.request("PUT", f"{address}?token={TOKEN}", json=file).status == 201
        assert b"JupyterLab" in urllib3.request("GET", f"{url}/lab?token={TOKEN}").data
    assert bench.exec(pod, "cat", "work/notes.txt") == "kept"
    assert "SET_UP_BY=entry-point" in bench.exec(pod, "cat", "/proc/1/environ").split("\0")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((pod["status"]["podIP"], 8888))


def test_a_jupyter_that_was_not_given_the_flags_ends_and_says_why(bench):
    bench.repo.component("team", "own", NOTEBOOK + "command: [own-jupyter]")
    bench.deploy()
    pod = bench.wait(
        "a failed pod", lambda: [p for p in bench.pods("own") if p["status"]["phase"] == "Failed"]
    )[0]
    assert "Set `command: [jupyter, lab]` in the Component" in bench.logs(pod)


def test_it_ends_when_idle_and_not_while_work_runs(bench):
    """Jupyter looks once a minute. The idle one starts last, so the others have looked by the time it ends."""
    spec = NOTEBOOK + add_token(bench) + "idleTimeout: 20s"
    work = {
        "quiet": "touch /tmp/typed; sleep 1000",
        "detached": "setsid sh -c 'while :; do timeout 0.2 yes; sleep 1; done' >/dev/null & touch /tmp/typed; exit",
        "idle": "touch /tmp/typed",
    }
    for name, line in work.items():
        bench.repo.component("team", name, spec)
        bench.deploy()
        bench.exec(started(bench, name), "python", "-c", TYPE, line)
    assert bench.ended("idle", timeout=300) == "Complete"
    for name in ("quiet", "detached"):
        [pod] = bench.pods(name)
        assert pod["status"]["phase"] == "Running"
        assert "Culling terminal '" not in bench.logs(pod)
    assert "sleep 1000" in bench.exec(bench.pods("quiet")[0], "ps")


@pytest.mark.slow
def test_a_drain_does_not_end_it(bench):
    bench.repo.component("team", "desk", NOTEBOOK)
    job = bench.deploy().one("Job")
    evict(bench, first := started(bench, "desk"))
    bench.client.wait_gone(first)
    assert is_unharmed(bench, job)
