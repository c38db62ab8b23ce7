"""Reads the end of a failed container's log, for the page about one component."""

from contextlib import suppress
from dataclasses import replace

from gpuplane.cluster.client import Client
from gpuplane.live.status.causes import with_last_words
from gpuplane.live.status.results import ComponentStatus, Failure
from gpuplane.model.errors import OutsideError

_LINES = 10
_WIDEST = 300
_MOST_BYTES = 256 * 1024
_NO_LOG = "unable to retrieve container logs"
"""The kubelet answers with this text, and no error, for a container that it has removed."""


def with_log(status: ComponentStatus, client: Client) -> ComponentStatus:
    """Adds the last words of the container that is to blame. That takes one request at most."""
    history, failure = status.history, status.history.cause
    if not failure or failure.last_words or not (words := _tail(failure, status.namespace, client)):
        return status
    read = replace(failure, last_words=words, cause=with_last_words(failure.cause, words, failure.user))
    state = status.state
    if state.help == failure.cause.help and state.reason:
        state = replace(state, help=read.cause.help)
    return replace(status, state=state, history=replace(history, cause=read))


def _tail(failure: Failure, namespace: str, client: Client) -> str:
    if not (failure.log and failure.container):
        return ""
    query = {"container": failure.container, "tailLines": str(_LINES), "limitBytes": str(_MOST_BYTES)}
    query |= {"previous": "true"} if failure.log == "previous" else {}
    # The pod or its node may have gone, and the rest of the status is still worth showing.
    with suppress(OutsideError):
        text = client.transport.text(f"/api/v1/namespaces/{namespace}/pods/{failure.pod}/log", query)
        # A progress bar writes its line again and again.
        lines = (line.rstrip().rpartition("\r")[2] for line in text.split("\n"))
        shown = (line if len(line) <= _WIDEST else f"{line[:_WIDEST]}…" for line in lines)
        return "" if text.startswith(_NO_LOG) else "\n".join(filter(None, shown))
    return ""
