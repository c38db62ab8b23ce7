"""A registry from which the real nodes pull, for pods whose imagePullPolicy is Always."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.testbed.nodes.images import parts_of
from tests.testbed.nodes.sandbox import GATEWAY

_PORT = 5000
ADDRESS = f"http://{GATEWAY}:{_PORT}"
_OCI = "application/vnd.oci.image"
_MANIFEST = f"{_OCI}.manifest.v1+json"


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class Registry:
    def __init__(self):
        self.blobs, self.tags = {}, {}

    def push(self, image, spec):
        """Gives a tag, such as ghcr.io/acme/small:v1, this image. It may have had another."""
        config, layers, own = parts_of(spec)
        manifest = {
            "schemaVersion": 2,
            "mediaType": _MANIFEST,
            "config": self._add(json.dumps(config).encode(), "config.v1+json"),
            "layers": [
                self._add(layer, "layer.v1.tar") for layer in (*(path.read_bytes() for path in layers), own)
            ],
        }
        self.tags[image.removeprefix("ghcr.io/")] = self._add(json.dumps(manifest).encode(), "")["digest"]

    def _add(self, content, kind):
        self.blobs[digest := _digest(content)] = content
        return {"mediaType": f"{_OCI}.{kind}", "digest": digest, "size": len(content)}


@contextmanager
def registry():
    """Use it in the sandbox's network."""
    store = Registry()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name, kind, reference = self.path.partition("?")[0].removeprefix("/v2/").rsplit("/", 2)
            digest = store.tags.get(f"{name}:{reference}", reference)
            content = store.blobs.get(digest, b"")
            self.send_response(200 if content else 404)
            self.send_header("Content-Type", _MANIFEST if kind == "manifests" else "application/octet-stream")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Docker-Content-Digest", digest)
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((GATEWAY, _PORT), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield store
        finally:
            server.shutdown()
