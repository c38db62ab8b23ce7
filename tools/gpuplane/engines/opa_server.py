"""Evaluating Rego on a running OPA server, which others may be using too.

Each call uploads the modules under a root of its own, so it neither sees nor changes anything else there.
"""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import requests
from opa_client import OpaClient
from opa_client import errors as client_errors

from gpuplane.engines.limits import time_limit
from gpuplane.engines.opa import RegoError, problems_in
from gpuplane.engines.opa_source import Module
from gpuplane.model.errors import OutsideError, UsageError

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "GPUPLANE_OPA_TOKEN"

# The client's exceptions share no base class.
_REFUSALS: tuple[type[Exception], ...] = tuple(
    value
    for value in vars(client_errors).values()
    if isinstance(value, type) and issubclass(value, Exception)
)
_FAILURES: tuple[type[Exception], ...] = (requests.RequestException, *_REFUSALS)


def query_server(url: str, modules: Mapping[str, str], package: str, rule: str, document: object) -> Any:
    """The value of one rule, with `document` as input. The modules must be known to compile."""
    root = f"gpuplane_{uuid4().hex}"
    files = {f"{root}/{number}": file for number, file in enumerate(modules)}
    texts = {name: Module(file, modules[file]).moved_under(root) for name, file in files.items()}
    uploaded: list[str] = []
    with _client(url) as client:
        try:
            _upload(client, texts, uploaded)
            answer = client.query_rule(document, f"{root}.{package}", rule, {"strict-builtin-errors": "true"})
        except requests.HTTPError as error:
            if problems := problems_in(_errors_of(error.response)):
                located = [replace(each, file=files.get(each.file, ""), column=1) for each in problems]
                raise RegoError(located) from None
            raise OutsideError(f"the OPA server at {url} refused the query: {error}") from error
        except requests.JSONDecodeError as error:
            raise OutsideError(f"{url} does not answer like an OPA server") from error
        except requests.RequestException as error:
            raise OutsideError(
                f"the OPA server at {url} cannot be reached ({type(error).__name__})"
            ) from error
        except _REFUSALS as error:
            raise OutsideError(f"the OPA server at {url} refused the policies: {error}") from error
        finally:
            _remove(client, uploaded, root)
    if not isinstance(answer, dict) or "result" not in answer:
        raise OutsideError(f"the OPA server at {url} gave no result")
    return answer["result"]


def _client(url: str) -> Any:
    misuse = UsageError("--opa-url must be http://HOST[:PORT] or https://HOST[:PORT]")
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        raise misuse from None
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.username:
        raise misuse
    return OpaClient(
        host=f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname,
        port=port,
        ssl=parts.scheme == "https",
        token=os.environ.get(TOKEN_VARIABLE),
        retries=0,
        timeout=time_limit(),
    )


def _upload(client: Any, texts: Mapping[str, str], uploaded: list[str]) -> None:
    """The server compiles after each module, so one that needs another is refused until that one is there."""
    waiting = list(texts)
    while waiting:
        refused = {}
        for name in waiting:
            try:
                client.update_policy_from_string(texts[name], name, rego_compat=False)
                uploaded.append(name)
            except _REFUSALS as error:
                refused[name] = error
        if len(refused) == len(waiting):
            raise refused[waiting[0]]
        waiting = list(refused)


def _remove(client: Any, uploaded: list[str], root: str) -> None:
    try:
        for name in reversed(uploaded):
            client.delete_policy(name)
    except _FAILURES:
        log.warning("Could not remove the policies under %s/ from the OPA server", root)


def _errors_of(response: requests.Response | None) -> list[dict[str, Any]]:
    try:
        return list(response.json()["errors"]) if response is not None else []
    except (ValueError, LookupError, TypeError):
        return []
