"""Reads what tenants have in one cluster. The number of requests does not depend on how many components there are."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from gpuplane.cluster.client import Client, in_parallel
from gpuplane.cluster.errors import ForbiddenError, NotFoundError
from gpuplane.live.objects import name_of
from gpuplane.live.status.results import Live
from gpuplane.live.status.room import NodesAndPods
from gpuplane.live.status.usage import is_waiting
from gpuplane.model import labels
from gpuplane.model.errors import OutsideError
from gpuplane.model.objects import KUEUE
from gpuplane.model.values import Json, dig

_VISIBILITY = "visibility.kueue.x-k8s.io/v1beta2"
_QUEUE_PAGE = 1000
_OWNER = "kueue.x-k8s.io/job-uid"
_MOST_OWNERS = 100


class _Listing(NamedTuple):
    """One list request. `into` is the field of Live that gets its objects."""

    into: str
    api_version: str
    kind: str
    labels: str = ""
    fields: str = ""


def cluster_queues(client: Client, env: str) -> list[Json] | None:
    """Lists the environment's ClusterQueues. Returns None for a user who may not, such as a tenant's member."""
    if not client.serves(KUEUE, "Workload"):
        raise OutsideError(f"{client.transport.where} does not serve {KUEUE}. Is Kueue installed there?")
    with suppress(ForbiddenError):
        return client.list(KUEUE, "ClusterQueue", labels=labels.for_environment(env))
    return None


def may_list_everywhere(client: Client) -> bool:
    """Returns whether the user may list pods across all namespaces."""
    with suppress(ForbiddenError):
        client.transport.send("list pods", "GET", "/api/v1/pods", {"limit": "1"})
        return True
    return False


def nodes_and_pods(client: Client) -> NodesAndPods | None:
    """Lists the Nodes, and the pods of all namespaces that have not ended. Returns None for a user who may not."""
    with suppress(ForbiddenError):
        alive = "status.phase!=Succeeded,status.phase!=Failed"
        return client.list("v1", "Node"), client.list("v1", "Pod", fields=alive)
    return None


def own_user(client: Client) -> Json:
    """Returns the `username` and `groups` by which the cluster knows the user."""
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    path = f"/apis/{review['apiVersion']}/selfsubjectreviews"
    answer = client.transport.send("ask who you are", "POST", path, body=review)
    return {"username": "", "groups": []} | dict(dig(answer, ("status", "userInfo"), {}))


def namespaces(
    client: Client,
    env: str,
    names: Collection[str],
    kinds: Collection[tuple[str, str]],
    at_once: bool,
    only: str | None = None,
) -> dict[str, Live]:
    """Returns the live objects of each namespace. `at_once` lists across the cluster, which members may not do.

    `only` is the value of gpuplane.dev/name of the one component or run to read.
    """
    # Submitted work lacks the label that says that gpuplane manages it.
    own = f"{labels.ENVIRONMENT}={env}"
    chosen = f"{own},{labels.NAME}={only}" if only else own
    workloads = _Listing("workloads", KUEUE, "Workload")
    listings = [
        *(_Listing("objects", *kind, chosen) for kind in kinds),
        _Listing("pods", "v1", "Pod", chosen),
        _Listing("queues", KUEUE, "LocalQueue", own),
        _Listing("warnings", "v1", "Event", fields="type=Warning"),
    ]
    scopes: list[str | None] = [None] if at_once else list(names)
    found = {namespace: Live() for namespace in names}

    def read(request: tuple[_Listing, str | None]) -> list[Json]:
        listing, namespace = request
        # An add-on that is declared and not installed has no objects.
        with suppress(NotFoundError):
            return client.list(
                listing.api_version, listing.kind, namespace, labels=listing.labels, fields=listing.fields
            )
        return []

    def add(some: list[_Listing]) -> None:
        requests = list(product(some, scopes))
        for (listing, _), items in zip(requests, in_parallel(read, requests), strict=True):
            for item in items:
                if live := found.get(item["metadata"].get("namespace")):
                    getattr(live, listing.into).append(item)

    add(listings if only else [*listings, workloads])
    uids = [body["metadata"]["uid"] for live in found.values() for body in (*live.objects, *live.pods)]
    if only and uids:
        add([workloads._replace(labels=f"{_OWNER} in ({','.join(uids[:_MOST_OWNERS])})")])
    return found


def add_waiting_order(client: Client, live: Mapping[str, Live], queues: Mapping[str, str]) -> None:
    """Fills in the order of each namespace's waiting Workloads, where Kueue's visibility API gives it.

    `queues` has the name of each namespace's LocalQueue.
    """

    def read(namespace: str) -> None:
        path = f"/apis/{_VISIBILITY}/namespaces/{namespace}/localqueues/{queues[namespace]}/pendingworkloads"
        names: list[str] = []
        with suppress(OutsideError):
            while True:
                query = {"offset": str(len(names)), "limit": str(_QUEUE_PAGE)}
                items = client.transport.send("read the queue", "GET", path, query).get("items") or []
                names += map(name_of, items)
                if len(items) < _QUEUE_PAGE:
                    break
            live[namespace].waiting_order = names

    busy = [namespace for namespace in live if any(map(is_waiting, live[namespace].workloads))]
    # The visibility server is optional, and can be down while the cluster works.
    with suppress(OutsideError):
        if busy and client.read(f"/apis/{_VISIBILITY}", "find the visibility API"):
            in_parallel(read, busy)
