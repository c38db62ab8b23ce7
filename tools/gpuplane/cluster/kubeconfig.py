"""The user's kubeconfig, and the credentials of its contexts. It is read, and never written."""

import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, TypeVar

from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.objects import OWN_CLUSTER
from gpuplane.model.values import Json, dig

IN_CLUSTER = "in-cluster"
"""The one context of a pod that has no kubeconfig."""
LOGIN_SECONDS = 120.0
"""Long enough for a plugin that sends a person to a browser."""

_T = TypeVar("_T")


class Kubeconfig:
    """Found as kubectl finds it: the given file, else KUBECONFIG, else ~/.kube/config, else the pod's account."""

    def __init__(self, path: str | None = None) -> None:
        if path is not None and not Path(path).expanduser().is_file():
            raise UsageError(f"the kubeconfig {path} is not a file")
        self.source = path or os.environ.get("KUBECONFIG") or "~/.kube/config"
        self.servers: dict[str, str] = {}
        """By context."""
        self.current: str | None = None
        self._users: dict[str, Json] = {}
        self._merged: Any = None
        if any(Path(each).expanduser().is_file() for each in self.source.split(os.pathsep)):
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
            # The parser's message quotes the faulty line, which may hold a token.
            raise OutsideError(f"{self.source} is not a valid kubeconfig") from None

    def credentials(self, context: str) -> "Credentials":
        from kubernetes.client import Configuration
        from kubernetes.config.incluster_config import load_incluster_config
        from kubernetes.config.kube_config import KubeConfigLoader

        configuration: Any = Configuration()
        if self._merged is None:
            _log_in(context, lambda: load_incluster_config(configuration))
        elif not self.servers[context]:
            raise OutsideError(f"context {context} of {self.source} has no server")
        else:
            _log_in(
                context,
                lambda: KubeConfigLoader(self._merged, context, config_base_path=None).load_and_set(
                    configuration
                ),
            )
        return Credentials(context, configuration, self._users.get(context, {}))


class Credentials:
    def __init__(self, context: str, configuration: Any, user: Json) -> None:
        self.context = context
        self.configuration = configuration
        self._lock = threading.Lock()
        # The library ignores these, and would act with the rights of the account behind them.
        self._identity = [
            *(
                (f"Impersonate-{name}", user[key])
                for key, name in (("as", "User"), ("as-uid", "Uid"))
                if user.get(key)
            ),
            *(("Impersonate-Group", group) for group in user.get("as-groups") or ()),
        ]
        self._expires = "exec" in user or "auth-provider" in user

    def headers(self) -> list[tuple[str, str]]:
        """A token that is about to expire is renewed first."""
        with self._lock:
            read = self.configuration.auth_settings
            settings = _log_in(self.context, read) if self._expires else read()
        tokens = [each["value"].strip() for each in settings.values()]
        # The HTTP library's own complaint would quote the token.
        if not all(re.fullmatch("[ -~]*", each) for each in tokens):
            raise OutsideError(f"the token of context {self.context} has a character that no token can have")
        return [*(("Authorization", each) for each in tokens), *self._identity]


def _log_in(context: str, step: Callable[[], _T]) -> _T:
    """The library waits for a plugin for ever, and if one fails it logs that and goes on anonymously."""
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
