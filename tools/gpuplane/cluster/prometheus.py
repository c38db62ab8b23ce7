"""Sends queries to one Prometheus, each with a time limit."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from math import isfinite
from typing import Any
from urllib.parse import urlencode

from gpuplane.http_client import Hints, Server, bearer, is_address
from gpuplane.model.errors import OutsideError, UsageError

TOKEN_VARIABLE = "GPUPLANE_PROMETHEUS_TOKEN"
_HINTS = Hints(name="From outside the cluster, give --prometheus URL.", timeout="Try a longer --timeout.")


class Prometheus:
    """One cluster's Prometheus. Its token comes from the environment, and `seconds` limits each query."""

    def __init__(self, cluster: str, url: str, seconds: int) -> None:
        if not is_address(url):
            # The text is not repeated, because it may hold a password.
            raise UsageError(
                f"the address of {cluster}'s Prometheus must be http(s)://HOST[:PORT][/PATH]. "
                f"A token goes in {TOKEN_VARIABLE}."
            )
        self._token, self._seconds = bearer(TOKEN_VARIABLE), seconds
        self.url = url.rstrip("/")
        self._where = f"{cluster}'s Prometheus at {self.url}"
        self._server = Server(self._where, self.url, seconds, _HINTS)

    def values(self, query: str, at: datetime) -> list[tuple[dict[str, str], float]]:
        """Returns the labels and the value of each series that the query finds at this time."""
        result = self._query("query", {"query": query, "time": at.timestamp()})
        try:
            found = [(dict(series["metric"]), float(series["value"][1])) for series in result]
        except (LookupError, TypeError, ValueError) as error:
            raise self._not_prometheus() from error
        if not all(isfinite(value) for _, value in found):
            raise OutsideError(f"{self._where} has series whose values are not numbers")
        return found

    def times(self, query: str, first: datetime, last: datetime, step: timedelta) -> set[datetime]:
        """Returns the steps at which the query finds anything. Prometheus allows 11,000 of them."""
        span = {"start": first.timestamp(), "end": last.timestamp(), "step": step.total_seconds()}
        result = self._query("query_range", {"query": query, **span})
        try:
            return {datetime.fromtimestamp(at, UTC) for series in result for at, _ in series["values"]}
        except (LookupError, TypeError, ValueError) as error:
            raise self._not_prometheus() from error

    def _query(self, endpoint: str, form: Mapping[str, object]) -> Any:
        headers = [*self._token, ("Content-Type", "application/x-www-form-urlencoded")]
        data = urlencode({**form, "timeout": self._seconds}).encode()
        response = self._server.send("POST", f"/api/v1/{endpoint}", headers, data)
        status, answer = response.status, response.json
        if status in (401, 403):
            problem = "does not accept the token in" if self._token else "wants credentials. Put a token in"
            raise OutsideError(f"{self._where} {problem} {TOKEN_VARIABLE}")
        if 300 <= status < 400:
            raise OutsideError(
                f"{self._where} redirects, perhaps to a login page. Give the address of its API."
            )
        try:
            if answer["status"] != "success":
                raise OutsideError(f"{self._where} could not answer: {str(answer['error'])[:300]}")
            # Prometheus warns when part of its storage did not answer. The hours would then be too low.
            if answer.get("warnings"):
                raise OutsideError(f"{self._where} gave a partial answer: {str(answer['warnings'][0])[:300]}")
            return answer["data"]["result"]
        except (LookupError, TypeError, ValueError) as error:
            if status >= 429:
                raise OutsideError(
                    f"{self._where} is not available: it answers with status {status}"
                ) from error
            raise self._not_prometheus() from error

    def _not_prometheus(self) -> OutsideError:
        return OutsideError(f"the server at {self.url} is not Prometheus's API")
