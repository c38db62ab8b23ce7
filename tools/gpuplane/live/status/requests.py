"""Reading what tenants have in one cluster, in a number of requests that does not depend on how much that is."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from gpuplane.cluster.client import Client, in_parallel
from gpuplane.cluster.errors import ForbiddenError, NotFoundError
from gpuplane.live.status.results import Live
from gpuplane.model import labels
from gpuplane.model.errors import OutsideError
from gpuplane.model.objects import KUEUE
from gpuplane.model.values import Json, dig

_VISIBILITY = "visibility.kueue.x-k8s.io/v1beta2"
_LINE_PAGE = 1000


class _Listing(NamedTuple):
    into: str
    api_version: str
    kind: str
    labelled: bool = True
    fields: str = ""


def cluster_queues(client: Client, env: str) -> list[Json] | None:
    """None for a user who may not list them, as a tenant's members may not."""
    if not client.serves(KUEUE, "Workload"):
        raise OutsideError(f"{client.transport.where} does not serve {KUEUE}. Is Kueue installed there?")
    with suppress(ForbiddenError):
        return client.list(KUEUE, "ClusterQueue", labels=labels.for_environment(env))
    return None


def may_list_everywhere(client: Client) -> bool:
    with suppress(ForbiddenError):
        client.transport.send("list pods", "GET", "/api/v1/pods", {"limit": "1"})
        return True
    return False


def own_groups(client: Client) -> set[str]:
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    path = f"/apis/{review['apiVersion']}/selfsubjectreviews"
    answer = client.transport.send("ask who you are", "POST", path, body=review)
    return set(dig(answer, ("status", "userInfo", "groups"), ()))


def observe(
    client: Client,
    env: str,
    namespaces: Collection[str],
    kinds: Collection[tuple[str, str]],
    *,
    at_once: bool,
) -> dict[str, Live]:
    """By namespace. `at_once` lists across the cluster, which members may not."""
    listings = [
        *(_Listing("objects", *kind) for kind in kinds),
        _Listing("pods", "v1", "Pod"),
        _Listing("queues", KUEUE, "LocalQueue"),
        _Listing("workloads", KUEUE, "Workload", labelled=False),
        _Listing("warnings", "v1", "Event", labelled=False, fields="type=Warning"),
    ]

    def read(request: tuple[_Listing, str | None]) -> list[Json]:
        listing, namespace = request
        selector = labels.for_environment(env) if listing.labelled else {}
        # An add-on that is declared and not installed has no objects.
        with suppress(NotFoundError):
            return client.list(
                listing.api_version, listing.kind, namespace, labels=selector, fields=listing.fields
            )
        return []

    scopes: list[str | None] = [None] if at_once else list(namespaces)
    requests = list(product(listings, scopes))
    found = {namespace: Live() for namespace in namespaces}
    for (listing, _), items in zip(requests, in_parallel(read, requests), strict=True):
        for item in items:
            if live := found.get(item["metadata"].get("namespace")):
                getattr(live, listing.into).append(item)
    return found


def lines(client: Client, queues: Mapping[str, str]) -> Mapping[str, Sequence[str] | None]:
    """The names of the Workloads that wait in each namespace's LocalQueue, as far as the visibility API tells."""

    def read(namespace: str) -> list[str] | None:
        path = f"/apis/{_VISIBILITY}/namespaces/{namespace}/localqueues/{queues[namespace]}/pendingworkloads"
        names: list[str] = []
        with suppress(OutsideError):
            while True:
                query = {"offset": str(len(names)), "limit": str(_LINE_PAGE)}
                items = client.transport.send("read the queue", "GET", path, query).get("items") or []
                names += (each["metadata"]["name"] for each in items)
                if len(items) < _LINE_PAGE:
                    return names
        return None

    # Its server is optional, and can be down while the cluster is well.
    with suppress(OutsideError):
        if queues and client.read(f"/apis/{_VISIBILITY}", "find the visibility API"):
            return dict(zip(queues, in_parallel(read, queues), strict=True))
    return {}
