"""Evaluates Rego on a running OPA server, which others may be using too.

Each call uploads the modules under a root of its own, so it neither sees nor changes anything else there.
The requests are those of the Policy API and the Data API in OPA's REST API reference.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import orjson

from gpuplane.engines.limits import time_limit
from gpuplane.engines.opa import RegoError, problems_in
from gpuplane.engines.opa_source import Module
from gpuplane.http_client import Hints, Response, Server, UnreachableError, bearer, is_address
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.values import dig

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "GPUPLANE_OPA_TOKEN"


def query_server(url: str, modules: Mapping[str, str], package: str, rule: str, document: object) -> Any:
    """Returns the value of one rule, with `document` as input. The modules must be known to compile."""
    root = f"gpuplane_{uuid4().hex}"
    files = {f"{root}/{number}": file for number, file in enumerate(modules)}
    texts = {name: Module(file, modules[file]).moved_under(root) for name, file in files.items()}
    opa = _Opa(url)
    try:
        opa.upload(texts)
        response = opa.evaluate(f"{root}.{package}.{rule}", document)
    finally:
        if not opa.remove_uploads():
            log.warning("Could not remove the policies under %s/ from the OPA server", root)
    if response.status != 200:
        if problems := problems_in(_errors(response)):
            raise RegoError(
                [replace(problem, file=files.get(problem.file, ""), column=1) for problem in problems]
            )
        raise opa.refusal("the query", response)
    if response.json is None:
        raise OutsideError(f"{url} does not answer like an OPA server")
    if not isinstance(response.json, dict) or "result" not in response.json:
        raise OutsideError(f"the OPA server at {url} gave no result")
    return response.json["result"]


class _Opa:
    def __init__(self, url: str) -> None:
        if not is_address(url) or urlsplit(url).path.strip("/"):
            raise UsageError("--opa-url must be http://HOST[:PORT] or https://HOST[:PORT]")
        self._token = bearer(TOKEN_VARIABLE)
        hints = Hints(timeout="To wait longer, raise GPUPLANE_TIME_LIMIT.")
        self._server = Server(f"the OPA server at {url}", url.rstrip("/"), time_limit(), hints)
        self._uploaded: list[str] = []

    def upload(self, texts: Mapping[str, str]) -> None:
        """Uploads modules by id. The server compiles after each, so one that needs a later one is tried again."""
        headers, waiting = [*self._token, ("Content-Type", "text/plain")], list(texts)
        while waiting:
            refused = {}
            for name in waiting:
                response = self._server.send("PUT", f"/v1/policies/{name}", headers, texts[name].encode())
                if response.status == 200:
                    self._uploaded.append(name)
                else:
                    refused[name] = response
            if len(refused) == len(waiting):
                raise self.refusal("the policies", refused[waiting[0]])
            waiting = list(refused)

    def evaluate(self, rule: str, document: object) -> Response:
        path = f"/v1/data/{rule.replace('.', '/')}?strict-builtin-errors=true"
        headers = [*self._token, ("Content-Type", "application/json")]
        return self._server.send("POST", path, headers, orjson.dumps({"input": document}))

    def remove_uploads(self) -> bool:
        """Deletes the modules, dependants first, and returns whether that worked."""
        paths = [f"/v1/policies/{name}" for name in reversed(self._uploaded)]
        try:
            return all(self._server.send("DELETE", path, self._token).status == 200 for path in paths)
        except UnreachableError:
            return False

    def refusal(self, what: str, response: Response) -> OutsideError:
        said = [dig(part, ("message",)) for part in (response.json, *_errors(response))]
        detail = "; ".join(map(str, filter(None, said))) or f"{response.status} {response.reason}"
        return OutsideError(f"{self._server.name} refused {what}: {detail}")


def _errors(response: Response) -> list[Any]:
    """Returns the entries of an answer's `errors` that have OPA's form. A proxy's error page has none."""
    errors = dig(response.json, ("errors",))
    return [error for error in errors if dig(error, ("message",))] if isinstance(errors, list) else []
