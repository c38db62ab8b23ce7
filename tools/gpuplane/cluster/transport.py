"""JSON requests to one API server, each of which ends in a bounded time."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import orjson

from gpuplane import __version__
from gpuplane.cluster.errors import UnreachableError, refusal
from gpuplane.cluster.kubeconfig import Credentials
from gpuplane.model.values import Json

CONNECT_SECONDS = 5.0
READ_SECONDS = 30.0
PARALLEL = 16
JSON = "application/json"
_ATTEMPTS = 4
_LONGEST_PAUSE = 3


class Transport:
    """The `kubernetes` package supplies TLS and proxies. Its model classes are too slow for large lists."""

    def __init__(self, cluster: str, credentials: Credentials) -> None:
        self.server: str = credentials.configuration.host
        self.where = f"cluster {cluster} (context {credentials.context})"
        self._credentials = credentials
        self._pool = _pool(credentials.configuration, self.where)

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
    ) -> Json:
        """`what` names the request in messages, as in "list jobs in nlp-dev"."""
        given = urlencode({name: value for name, value in (query or {}).items() if value})
        url = f"{self.server}{path}?{given}".removesuffix("?")
        data = None if body is None else orjson.dumps(body)
        headers = {"Accept": accept, "Content-Type": content_type}
        for attempt in range(1, _ATTEMPTS + 1):
            response = self._exchange(method, url, data, headers)
            # A server that is too busy has done nothing, so even a write can be sent again.
            if response.status != 429 or attempt == _ATTEMPTS:
                break
            pause = response.headers.get("Retry-After", "")
            time.sleep(min(int(pause) if pause.isdecimal() else 1, _LONGEST_PAUSE))
        try:
            answer = orjson.loads(response.data)
        except orjson.JSONDecodeError:
            answer = None
        if response.status >= 300:
            detail = answer.get("message") if isinstance(answer, dict) else None
            raise refusal(self.where, what, response.status, detail or f"{response.status} {response.reason}")
        if not isinstance(answer, dict):
            raise UnreachableError(
                f"{self.where}: what answers at {self.server} is not a Kubernetes API server"
            )
        return answer

    def _exchange(self, method: str, url: str, data: bytes | None, headers: Mapping[str, str]) -> Any:
        import urllib3

        sent = urllib3.HTTPHeaderDict({"User-Agent": f"gpuplane/{__version__}", "Accept-Encoding": "gzip"})
        sent.extend([*headers.items(), *self._credentials.headers()])
        timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS)

        def once() -> Any:
            # A redirect is not followed, because it would carry the credentials elsewhere.
            return self._pool.urlopen(
                method, url, body=data, headers=sent, timeout=timeout, retries=False, redirect=False
            )

        try:
            try:
                return once()
            except urllib3.exceptions.ProtocolError:
                # Load balancers drop idle connections without a word.
                if method != "GET":
                    raise
                return once()
        except urllib3.exceptions.HTTPError as error:
            raise UnreachableError(f"cannot reach {self.where} at {self.server}: {_reason(error)}") from error


def _pool(configuration: Any, where: str) -> Any:
    import urllib3
    from kubernetes.client.rest import RESTClientObject

    if not configuration.verify_ssl:
        # The kubeconfig asks for that, and each request would warn of it.
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    configuration.connection_pool_maxsize = PARALLEL
    try:
        return RESTClientObject(configuration).pool_manager
    except ImportError:
        problem = "a SOCKS proxy needs the Python package PySocks"
    except ValueError:
        problem = "its proxy's address must be http(s)://HOST:PORT"
    raise UnreachableError(f"cannot reach {where}: {problem}")


def _reason(error: Exception) -> str:
    from urllib3 import exceptions

    if isinstance(error, exceptions.NameResolutionError):
        return "its name does not resolve"
    if isinstance(error, exceptions.NewConnectionError):
        return str(getattr(error.__cause__, "strerror", None) or "no connection").lower()
    if isinstance(error, exceptions.TimeoutError):
        return "it did not answer in time"
    if isinstance(error, exceptions.SSLError):
        return f"TLS failed, so check the certificates in your kubeconfig ({error})"
    if isinstance(error, exceptions.LocationValueError):
        return "that is no valid address"
    if isinstance(error, exceptions.ProxyError):
        return "the proxy failed"
    return "the connection broke"
