"""Sends HTTP requests to an API server, Prometheus or OPA, with time limits and without following redirects.

urllib3 is imported inside the functions, so that commands which send nothing do not wait for it to load.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from math import inf
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson

from gpuplane import __version__
from gpuplane.model.errors import OutsideError, UsageError

PARALLEL = 16
"""The most requests that are sent to one server at once."""
_VISIBLE = re.compile("[!-~]+")

Headers = Iterable[tuple[str, str]]


class UnreachableError(OutsideError):
    """No answer came, so a write may or may not have been made."""


class SilenceError(Exception):
    """A stream has paused for too long. Its source may only be quiet, or the connection may be dead."""


@dataclass(frozen=True)
class Response:
    status: int
    reason: str
    headers: Mapping[str, str]
    json: Any
    """The parsed body, or None if it is not JSON."""
    content: bytes | bytearray = b""


@dataclass(frozen=True)
class Hints:
    """What the user can do about each kind of failure. The hint follows the reason in the message."""

    name: str = ""
    timeout: str = ""
    tls: str = "SSL_CERT_FILE names the authorities to trust."


class Server:
    """The connections to one server. Threads may share them.

    `name` stands for the server in messages. An answer may pause for `seconds` at most, and must be complete
    within that time too, unless `has_deadline` is false. Without `new_pool`, the proxy and the trusted
    certificates come from the environment.
    """

    def __init__(
        self,
        name: str,
        url: str,
        seconds: float,
        hints: Hints,
        *,
        connect_seconds: float | None = None,
        has_deadline: bool = True,
        new_pool: Callable[[], Any] | None = None,
    ) -> None:
        self.name, self.url = name, url
        self._seconds, self._connect_seconds = seconds, connect_seconds or seconds
        self._total_seconds, self._hints = seconds if has_deadline else inf, hints
        try:
            self._pool = new_pool() if new_pool else _pool_from_environment(url)
        except ImportError:
            raise self._unreachable("a SOCKS proxy needs the Python package PySocks") from None
        except ValueError:
            raise self._unreachable("its proxy's address must be http(s)://HOST:PORT") from None

    def send(self, method: str, path: str, headers: Headers, body: bytes | None = None) -> Response:
        """Returns the server's answer, whatever its status. Raises UnreachableError if there is none."""
        from urllib3 import HTTPHeaderDict, exceptions

        sent = HTTPHeaderDict([("User-Agent", f"gpuplane/{__version__}"), *headers])
        try:
            # Load balancers drop idle connections silently, so a request that only reads gets a second try.
            if method == "GET":
                with suppress(exceptions.ProtocolError):
                    return self._send_once(method, path, sent, body)
            return self._send_once(method, path, sent, body)
        except (exceptions.HTTPError, TimeoutError) as error:
            raise self._unreachable(*self._reason(error)) from error

    def stream(self, path: str, headers: Headers) -> Iterator[bytes | Response]:
        """Yields the pieces of an answer as they arrive, or else the one Response that has an error status.

        Raises SilenceError if the answer has begun, and then pauses for too long.
        """
        from urllib3 import HTTPHeaderDict, exceptions

        sent = HTTPHeaderDict([("User-Agent", f"gpuplane/{__version__}"), *headers])
        try:
            with self._open("GET", path, sent, None) as response:
                if response.status >= 300:
                    yield _response(response, response.read(1 << 16))
                    return
                try:
                    yield from iter(lambda: response.read1(1 << 16), b"")
                except exceptions.ReadTimeoutError:
                    raise SilenceError from None
        except exceptions.HTTPError as error:
            raise self._unreachable(*self._reason(error)) from error

    def _open(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> Any:
        from urllib3 import Timeout

        timeout = Timeout(connect=self._connect_seconds, read=self._seconds)
        # A redirect is not followed, because it would carry the credentials elsewhere.
        options = {"timeout": timeout, "retries": False, "redirect": False, "preload_content": False}
        return self._pool.urlopen(method, self.url + path, body=body, headers=headers, **options)

    def _send_once(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> Response:
        deadline, content = time.monotonic() + self._total_seconds, bytearray()
        with self._open(method, path, headers, body) as response:
            # The socket's limit applies to each read, so a slow trickle would never reach it.
            while piece := response.read1(1 << 16):
                content += piece
                if time.monotonic() > deadline:
                    raise TimeoutError
        return _response(response, content)

    def _reason(self, error: Exception) -> tuple[str, str]:
        """Returns why a request failed, and the hint for that. The order matters, as these classes overlap."""
        from urllib3 import exceptions

        match error:
            case exceptions.NameResolutionError():
                return "its name does not resolve", self._hints.name
            case exceptions.NewConnectionError():
                return str(getattr(error.__cause__, "strerror", None) or "no connection").lower(), ""
            case exceptions.TimeoutError() | TimeoutError():
                is_connecting = isinstance(error, exceptions.ConnectTimeoutError)
                seconds = self._connect_seconds if is_connecting else self._seconds
                return f"it did not answer within {seconds:g} s", self._hints.timeout
            case exceptions.SSLError():
                return f"TLS failed ({error})", self._hints.tls
            case exceptions.LocationValueError():
                return "that is not a valid address", ""
            case exceptions.ProxyError():
                return "the proxy failed", ""
        return "the connection broke", ""

    def _unreachable(self, reason: str, hint: str = "") -> UnreachableError:
        return UnreachableError(f"cannot reach {self.name}: {reason}" + (f". {hint}" if hint else ""))


def _response(response: Any, content: bytes | bytearray) -> Response:
    parsed = None
    with suppress(orjson.JSONDecodeError):
        parsed = orjson.loads(content)
    return Response(response.status, response.reason, response.headers, parsed, content)


def is_address(url: str) -> bool:
    """Returns whether the text has the form http(s)://HOST[:PORT][/PATH], which leaves no room for a password."""
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna"), parts.port
    except ValueError:
        return False
    is_plain = _VISIBLE.fullmatch(url) and not set("@?#") & set(url)
    return bool(parts.scheme in ("http", "https") and host and port != 0 and is_plain)


def bearer(variable: str) -> Headers:
    """Returns the header for the token in an environment variable, if it is set. Errors never quote the token."""
    token = os.environ.get(variable, "").strip()
    if token and not _VISIBLE.fullmatch(token):
        raise UsageError(f"{variable} must contain only the token, without spaces")
    return [("Authorization", f"Bearer {token}")] if token else []


def _pool_from_environment(url: str) -> Any:
    """Returns a pool that obeys http_proxy, https_proxy and no_proxy, which urllib3 does not read by itself."""
    from urllib.request import getproxies, proxy_bypass

    import urllib3

    target, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(target.scheme)
    # The standard library knows the host names in no_proxy, and not ranges such as 10.0.0.0/8.
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if ip_address(target.hostname or "") in ip_network(entry.strip(), strict=False):
                proxy = None
    if not proxy or proxy_bypass(target.netloc):
        return urllib3.PoolManager(maxsize=PARALLEL)
    address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
    return urllib3.ProxyManager(address.url, proxy_headers=login, maxsize=PARALLEL)
