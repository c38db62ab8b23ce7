"""Sends JSON requests to one Kubernetes API server, with the credentials of a kubeconfig's context."""

import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

import orjson

from gpuplane.cluster.errors import ApiError, api_error
from gpuplane.cluster.kubeconfig import Credentials
from gpuplane.http_client import Headers, Hints, Response, Server, UnreachableError
from gpuplane.model.values import Json, dig

CONNECT_SECONDS = 5.0
READ_SECONDS = 30.0
TEXT_SECONDS = 5.0
JSON = "application/json"
_ATTEMPTS = 4
_LONGEST_PAUSE = 3


class Transport:
    """The requests to one cluster.

    The `kubernetes` package supplies only TLS and proxies, because its model classes are too slow for large lists.
    """

    def __init__(self, cluster: str, credentials: Credentials) -> None:
        self.where = f"cluster {cluster} (context {credentials.context})"
        self._credentials = credentials
        self._server = self._new_server(READ_SECONDS)

    def _new_server(self, seconds: float) -> Server:
        credentials = self._credentials
        return Server(
            f"{self.where} at {credentials.url}",
            credentials.url,
            seconds,
            Hints(tls="Check the certificates in your kubeconfig."),
            connect_seconds=CONNECT_SECONDS,
            has_deadline=False,
            new_pool=credentials.new_pool,
        )

    def text(self, path: str, query: Mapping[str, str]) -> str:
        """Returns a text that a node supplies, such as a log. The node may be down, so this waits only briefly."""
        server, headers = self._new_server(TEXT_SECONDS), self._credentials.headers()
        response = server.send("GET", f"{path}?{urlencode(query)}", headers)
        if response.status >= 300:
            raise api_error(self.where, f"read {path}", response.status, response.reason)
        return response.content.decode(errors="replace")

    def stream(self, what: str, path: str, query: Mapping[str, str]) -> Iterator[bytes]:
        """Yields a text that may go on for days, such as a log, as it arrives."""
        for piece in self._server.stream(f"{path}?{urlencode(query)}", self._credentials.headers()):
            if isinstance(piece, Response):
                raise self._error(what, piece)
            yield piece

    def websocket(self, path: str, protocol: str) -> Any:
        """Opens a WebSocket, on which reads wait without limit. It raises the errors of the package `websocket`."""
        import websocket

        credentials = self._credentials
        socket = websocket.create_connection(
            f"ws{credentials.url.removeprefix('http')}{path}",
            READ_SECONDS,
            header=[f"{name}: {value}" for name, value in credentials.headers()],
            subprotocols=[protocol],
            redirect_limit=0,
            **credentials.websocket_options(),
        )
        socket.settimeout(None)
        return socket

    def _error(self, what: str, response: Response) -> ApiError:
        detail = dig(response.json, ("message",)) or f"{response.status} {response.reason}"
        return api_error(self.where, what, response.status, detail)

    def send(
        self,
        what: str,
        method: str,
        path: str,
        query: Mapping[str, str | None] | None = None,
        body: Any = None,
        *,
        content_type: str = JSON,
        accept: str = JSON,
        more: Headers = (),
    ) -> Json:
        """Sends a request and returns the answer. `what` names it in messages, as in "list jobs in nlp-dev"."""
        given = urlencode({name: value for name, value in (query or {}).items() if value})
        path = f"{path}?{given}".removesuffix("?")
        data = None if body is None else orjson.dumps(body)
        headers = [("Accept", accept), ("Accept-Encoding", "gzip"), ("Content-Type", content_type), *more]
        for attempt in range(1, _ATTEMPTS + 1):
            response = self._server.send(method, path, headers + self._credentials.headers(), data)
            # A server that is too busy has done nothing, so even a write can be sent again.
            if response.status != 429 or attempt == _ATTEMPTS:
                break
            pause = response.headers.get("Retry-After", "")
            time.sleep(min(int(pause) if pause.isdecimal() else 1, _LONGEST_PAUSE))
        if response.status >= 300:
            raise self._error(what, response)
        if not isinstance(response.json, dict):
            problem = f"the server at {self._server.url} is not a Kubernetes API server"
            raise UnreachableError(f"{self.where}: {problem}")
        return response.json
