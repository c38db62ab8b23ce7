"""Queries to one Prometheus, each of which ends in a bounded time."""

import re
import socket
import ssl
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from math import isfinite
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import orjson

from gpuplane import __version__
from gpuplane.model.errors import OutsideError, UsageError

TOKEN_VARIABLE = "GPUPLANE_PROMETHEUS_TOKEN"
_VISIBLE = re.compile("[!-~]+")


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """It would carry the token elsewhere."""


class Prometheus:
    def __init__(self, cluster: str, url: str, token: str | None, seconds: int) -> None:
        if not _is_address(url):
            # The text is not repeated, because it may hold a password.
            raise UsageError(
                f"the address of {cluster}'s Prometheus must be http(s)://HOST[:PORT][/PATH]. "
                f"A token goes in {TOKEN_VARIABLE}."
            )
        if token and not _VISIBLE.fullmatch(token):
            raise UsageError(f"{TOKEN_VARIABLE} must hold the token alone, without spaces")
        self.url = url.rstrip("/")
        self._where, self._token, self._seconds = f"{cluster}'s Prometheus at {self.url}", token, seconds
        self._opener = build_opener(_NoRedirects)

    def values(self, query: str, at: datetime) -> list[tuple[dict[str, str], float]]:
        """Each series's labels and value."""
        result = self._ask("query", {"query": query, "time": at.timestamp()})
        try:
            found = [(dict(each["metric"]), float(each["value"][1])) for each in result]
        except (LookupError, TypeError, ValueError) as error:
            raise self._foreign() from error
        if not all(isfinite(value) for _, value in found):
            raise OutsideError(f"{self._where} has series whose values are not numbers")
        return found

    def times(self, query: str, first: datetime, last: datetime, step: timedelta) -> set[datetime]:
        """The steps at which the query finds anything. Prometheus allows 11,000 of them."""
        span = {"start": first.timestamp(), "end": last.timestamp(), "step": step.total_seconds()}
        result = self._ask("query_range", {"query": query, **span})
        try:
            return {datetime.fromtimestamp(at, UTC) for each in result for at, _ in each["values"]}
        except (LookupError, TypeError, ValueError) as error:
            raise self._foreign() from error

    def _ask(self, endpoint: str, form: Mapping[str, object]) -> Any:
        headers = {"User-Agent": f"gpuplane/{__version__}"}
        headers |= {"Authorization": f"Bearer {self._token}"} if self._token else {}
        data = urlencode({**form, "timeout": self._seconds}).encode()
        status, body = self._exchange(Request(f"{self.url}/api/v1/{endpoint}", data, headers))
        if status in (401, 403):
            problem = "does not accept the token in" if self._token else "wants credentials. Put a token in"
            raise OutsideError(f"{self._where} {problem} {TOKEN_VARIABLE}")
        if 300 <= status < 400:
            raise OutsideError(
                f"{self._where} redirects, perhaps to a login page. Give the address of its API."
            )
        try:
            answer = orjson.loads(body)
            if answer["status"] != "success":
                raise OutsideError(f"{self._where} could not answer: {str(answer['error'])[:300]}")
            # It warns when part of its storage did not answer, and the hours would then be too few.
            if answer.get("warnings"):
                raise OutsideError(f"{self._where} gave a partial answer: {str(answer['warnings'][0])[:300]}")
            return answer["data"]["result"]
        except (LookupError, TypeError, ValueError) as error:
            if status >= 429:
                raise OutsideError(
                    f"{self._where} is not available: it answers with status {status}"
                ) from error
            raise self._foreign() from error

    def _exchange(self, request: Request) -> tuple[int, bytes]:
        deadline = time.monotonic() + self._seconds
        try:
            try:
                response = self._opener.open(request, timeout=self._seconds)
            except HTTPError as refusal:
                response = refusal
            with response:
                body = bytearray()
                # The socket's limit is for each read, and would let a trickle go on for ever.
                while piece := response.read1(1 << 16):
                    body += piece
                    if time.monotonic() > deadline:
                        raise TimeoutError
                return response.status, bytes(body)
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            raise OutsideError(f"cannot reach {self._where}: {self._reason(cause)}") from error

    def _reason(self, error: object) -> str:
        if isinstance(error, TimeoutError):
            return f"it did not answer within {self._seconds} s. --timeout allows more."
        if isinstance(error, socket.gaierror):
            return "its name does not resolve. From outside the cluster, give --prometheus URL."
        if isinstance(error, ssl.SSLError):
            return f"TLS failed ({error.reason}). SSL_CERT_FILE names the authorities to trust."
        return str(getattr(error, "strerror", None) or "the connection broke").lower()

    def _foreign(self) -> OutsideError:
        return OutsideError(f"what answers at {self.url} is not Prometheus's API")


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = (
            parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
        )
    except ValueError:
        return False
    return bool(usable and _VISIBLE.fullmatch(url) and not set("@?#") & set(url))
