"""A TCP relay before the API server, which a test can cut."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.testbed.processes import LOOPBACK


class Relay(ThreadingTCPServer):
    """It passes on nothing once clients have sent more than `most` bytes."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__((LOOPBACK, 0), _Handler)
        self.port, self.sent, self.most, self.open = port, 0, float("inf"), []

    def cut(self):
        self.most = -1
        while self.open:
            with suppress(OSError, IndexError):
                self.open.pop().shutdown(socket.SHUT_RDWR)

    def restore(self, most=float("inf")):
        self.sent, self.most = 0, most


class _Handler(BaseRequestHandler):
    def handle(self):
        with socket.create_connection((LOOPBACK, self.server.port)) as upstream:
            self.server.open.append(self.request)
            threading.Thread(target=self._answer, args=[upstream], daemon=True).start()
            with suppress(OSError):
                while (data := self.request.recv(1 << 16)) and self.server.most >= 0:
                    self.server.sent += len(data)
                    # The request that passes the limit arrives, and its answer is lost.
                    if self.server.sent > self.server.most:
                        self.server.cut()
                    upstream.sendall(data)

    def _answer(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(1 << 16):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_WR)


@contextmanager
def relayed(member):
    """From now on, a member reaches the cluster through a relay."""
    file = Path(member.variables["KUBECONFIG"])
    config = json.loads(file.read_text())
    cluster = config["clusters"][0]["cluster"]
    with Relay(int(cluster["server"].rpartition(":")[2])) as relay:
        cluster["server"] = f"https://{LOOPBACK}:{relay.server_address[1]}"
        file.write_text(json.dumps(config))
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
