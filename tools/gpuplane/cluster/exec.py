"""Runs a command in a container, over Kubernetes' WebSocket protocol.

Each message starts with the number of its channel. See k8s.io/apimachinery/pkg/util/remotecommand/constants.go.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlencode

import orjson

from gpuplane.cluster.client import Client
from gpuplane.cluster.errors import api_error
from gpuplane.http_client import UnreachableError
from gpuplane.model.errors import OutsideError, RefusalError
from gpuplane.model.values import Json, dig

_INPUT, _OUTPUT, _ERRORS, _STATUS, _SIZE, _CLOSE = 0, 1, 2, 3, 4, 255
_PROTOCOL = "v5.channel.k8s.io"

Sink = Callable[[bytes], object]


class Session:
    """One command that is running in a container. Another thread may send to it while `wait` reads."""

    def __init__(
        self,
        client: Client,
        pod: Json,
        container: str,
        command: Sequence[str],
        *,
        has_input: bool,
        is_terminal: bool,
    ) -> None:
        self._where, self._what = client.transport.where, f"run a command in {pod['metadata']['name']}"
        flags = {"stdin": has_input, "stdout": True, "stderr": not is_terminal, "tty": is_terminal}
        query = [("container", container), *(("command", word) for word in command)]
        query += [(name, "true") for name, is_set in flags.items() if is_set]
        with self._errors():
            self._socket = client.transport.websocket(
                f"{client.path(pod)}/exec?{urlencode(query)}", _PROTOCOL
            )

    def send(self, data: bytes) -> None:
        self._send(_INPUT, data)

    def end_input(self) -> None:
        self._send(_CLOSE, bytes([_INPUT]))

    def resize(self, columns: int, rows: int) -> None:
        self._send(_SIZE, orjson.dumps({"Width": columns, "Height": rows}))

    def wait(self, output: Sink, errors: Sink) -> int:
        """Passes on what the command writes, and returns its exit code."""
        try:
            while True:
                with self._errors():
                    message = self._socket.recv()
                if not message:
                    raise UnreachableError(f"the connection to {self._where} ended before the command did")
                channel, data = message[0], message[1:]
                if channel == _STATUS and data:
                    return self._exit_code(orjson.loads(data))
                if channel in (_OUTPUT, _ERRORS) and data:
                    (output if channel == _OUTPUT else errors)(data)
        finally:
            self._socket.shutdown()

    def _exit_code(self, status: Json) -> int:
        if status.get("status") == "Success":
            return 0
        if status.get("reason") == "NonZeroExitCode":
            return int(dig(status, ("details", "causes", 0, "message"), 1))
        message = str(status.get("message"))
        # runc's words, for a command that is missing or cannot be executed.
        if match := re.search(r'exec: (".*": .*?)(: unknown)?$', message):
            raise RefusalError(f"the command cannot be started: {match[1]}")
        raise OutsideError(f"{self._where} could not {self._what}: {message}")

    def _send(self, channel: int, data: bytes) -> None:
        with self._errors():
            self._socket.send_binary(bytes([channel]) + data)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        from websocket import WebSocketBadStatusException, WebSocketException

        try:
            yield
        except WebSocketBadStatusException as error:
            detail = (error.resp_body or b"").decode(errors="replace")
            detail = dig(orjson.loads(detail), ("message",), detail) if detail.startswith("{") else detail
            raise api_error(self._where, self._what, error.status_code, detail) from None
        except (WebSocketException, OSError) as error:
            raise UnreachableError(f"the connection to {self._where} broke: {error}") from error


def execute(
    client: Client, pod: Json, command: Sequence[str], pieces: Iterator[bytes] | None = None
) -> tuple[int, str]:
    """Runs a command in a pod's first container, with this input. Returns its exit code and all that it wrote."""
    container, written = pod["spec"]["containers"][0]["name"], bytearray()
    session = Session(client, pod, container, command, has_input=pieces is not None, is_terminal=False)
    if pieces is not None:
        for piece in pieces:
            session.send(piece)
        session.end_input()
    return session.wait(written.extend, written.extend), written.decode(errors="replace").strip()
