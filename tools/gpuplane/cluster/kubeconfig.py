"""Reads the user's kubeconfig and the credentials of its contexts. It never writes the file."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from gpuplane.http_client import PARALLEL
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.objects import OWN_CLUSTER
from gpuplane.model.values import Json, dig

IN_CLUSTER = "in-cluster"
"""The one context of a pod that has no kubeconfig."""
LOGIN_SECONDS = 120.0
"""Long enough for a plugin that sends a person to a browser."""

_T = TypeVar("_T")


class Kubeconfig:
    """The contexts that the user has.

    They are found as kubectl finds them: in the given file, else KUBECONFIG, else ~/.kube/config, else the pod's
    service account.
    """

    def __init__(self, path: str | None = None) -> None:
        if path is not None and not Path(path).expanduser().is_file():
            raise UsageError(f"the kubeconfig {path} is not a file")
        self.source = path or os.environ.get("KUBECONFIG") or "~/.kube/config"
        self.servers: dict[str, str] = {}
        """The address of each context's server."""
        self.current: str | None = None
        self._users: dict[str, Json] = {}
        self._merged: Any = None
        if any(Path(file).expanduser().is_file() for file in self.source.split(os.pathsep)):
            self._read()
        elif os.environ.get("KUBERNETES_SERVICE_HOST") and not os.environ.get("KUBECONFIG"):
            self.servers, self.current = {IN_CLUSTER: OWN_CLUSTER}, IN_CLUSTER
        else:
            raise OutsideError(
                f"there is no kubeconfig at {self.source}. Give --kubeconfig, or set KUBECONFIG."
            )

    def _read(self) -> None:
        from kubernetes.config.kube_config import KubeConfigMerger

        try:
            merger = KubeConfigMerger(self.source)
            self._merged = merger.config
            clusters, users, contexts = (
                {entry.value["name"]: entry.value.get(part) or {} for entry in self._merged.value[f"{part}s"]}
                for part in ("cluster", "user", "context")
            )
            # The library would take an address without a scheme for http, and send the token unencrypted.
            for cluster in clusters.values():
                if cluster.get("server") and "://" not in cluster["server"]:
                    cluster["server"] = f"https://{cluster['server']}"
            for name, context in contexts.items():
                self.servers[name] = dig(clusters, (context.get("cluster", ""), "server"), "").rstrip("/")
                self._users[name] = users.get(context.get("user"), {})
            # The first file that names one wins, as in kubectl. The library would take the last.
            named = (file.get("current-context") for file in merger.config_files.values())
            self.current = next(filter(None, named), None)
        except OSError:
            raise
        except Exception:
            # The parser's message quotes the invalid line, which may hold a token.
            raise OutsideError(f"{self.source} is not a valid kubeconfig") from None

    def credentials(self, context: str) -> "Credentials":
        """Logs in for a context, which may run its credential plugin."""
        from kubernetes.client import Configuration
        from kubernetes.config.incluster_config import load_incluster_config
        from kubernetes.config.kube_config import KubeConfigLoader

        configuration: Any = Configuration()
        if self._merged is None:
            _log_in(context, lambda: load_incluster_config(configuration))
        elif not self.servers[context]:
            raise OutsideError(f"context {context} of {self.source} has no server")
        else:
            loader = partial(KubeConfigLoader, self._merged, context, config_base_path=None)
            _log_in(context, lambda: loader().load_and_set(configuration))
        return Credentials(context, configuration, self._users.get(context, {}))


class Credentials:
    """What is needed to reach one context's server: its address, TLS settings, proxy and token."""

    def __init__(self, context: str, configuration: Any, user: Json) -> None:
        self.context = context
        self.url: str = configuration.host
        self._configuration = configuration
        self._lock = threading.Lock()
        # The library ignores impersonation, and would act with the full rights of the account behind it.
        asked = [("User", user.get("as")), ("Uid", user.get("as-uid"))]
        asked += [("Group", group) for group in user.get("as-groups") or ()]
        self._identity = [(f"Impersonate-{name}", value) for name, value in asked if value]
        self._expires = "exec" in user or "auth-provider" in user

    def headers(self) -> list[tuple[str, str]]:
        """Returns the headers that say who is asking. A token that is about to expire is renewed first."""
        with self._lock:
            read = self._configuration.auth_settings
            settings = _log_in(self.context, read) if self._expires else read()
        tokens = [setting["value"].strip() for setting in settings.values()]
        # The HTTP library's own error would quote the token.
        if not all(re.fullmatch("[ -~]*", token) for token in tokens):
            raise OutsideError(f"the token of context {self.context} has an invalid character")
        return [*(("Authorization", token) for token in tokens), *self._identity]

    def new_pool(self) -> Any:
        """Returns a urllib3 pool with the context's certificates and proxy."""
        import urllib3
        from kubernetes.client.rest import RESTClientObject

        if not self._configuration.verify_ssl:
            # The kubeconfig turns verification off, and urllib3 would warn about that on every request.
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self._configuration.connection_pool_maxsize = PARALLEL
        return RESTClientObject(self._configuration).pool_manager

    def websocket_options(self) -> Json:
        """Returns the same certificates and proxy as options for the package `websocket`."""
        import ssl

        given = self._configuration
        tls = {
            "ca_certs": given.ssl_ca_cert,
            "certfile": given.cert_file,
            "keyfile": given.key_file,
            "server_hostname": given.tls_server_name,
        }
        options: Json = {"sslopt": {key: value for key, value in tls.items() if value}}
        options["sslopt"] |= {} if given.verify_ssl else {"cert_reqs": ssl.CERT_NONE, "check_hostname": False}
        if given.proxy:
            proxy = urlsplit(given.proxy)
            options |= {
                "http_proxy_host": proxy.hostname,
                "http_proxy_port": proxy.port,
                "proxy_type": proxy.scheme,
            }
            options["http_no_proxy"] = given.no_proxy.split(",") if given.no_proxy else None
            if proxy.username:
                options["http_proxy_auth"] = unquote(proxy.username), unquote(proxy.password or "")
        return options


def _log_in(context: str, step: Callable[[], _T]) -> _T:
    """Runs a step that may start a credential plugin, and raises OutsideError if that fails or takes too long.

    By itself, the library waits for a plugin for ever. If one fails, it logs that and goes on anonymously.
    """
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(step())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    with _logged_errors() as records:
        thread.start()
        thread.join(LOGIN_SECONDS)
    problems = [record.getMessage() for record in records if record.thread == thread.ident]
    if not outcome.done():
        problems.append(f"its credential plugin did not finish in {LOGIN_SECONDS:g} s")
    elif outcome.exception():
        problems.append(str(outcome.exception()))
    if problems:
        raise OutsideError(f"cannot get credentials for context {context}: {problems[0]}")
    return outcome.result()


@contextmanager
def _logged_errors() -> Iterator[list[logging.LogRecord]]:
    handler = BufferingHandler(capacity=1000)
    handler.setLevel(logging.ERROR)
    logging.root.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logging.root.removeHandler(handler)
