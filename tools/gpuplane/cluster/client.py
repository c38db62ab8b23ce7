"""Reads and writes Kubernetes objects as plain dictionaries. Threads may share a client."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from urllib.parse import quote

from gpuplane.cluster.errors import NotFoundError, api_error
from gpuplane.cluster.transport import JSON, Transport
from gpuplane.http_client import PARALLEL
from gpuplane.model.values import Json

MANAGER = "gpuplane"
PAGE = 500
_WRITING = {"fieldManager": MANAGER, "fieldValidation": "Strict"}
_METADATA = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"

_T = TypeVar("_T")
_R = TypeVar("_R")


def ref(api_version: str, kind: str, name: str, namespace: str | None = None) -> Json:
    """Returns a stub of an object, with only the fields that identify it."""
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def in_parallel(request: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
    """Calls `request` for each item in threads, and returns the results in order.

    After a failure, requests that have not begun are dropped.
    """
    pool = ThreadPoolExecutor(PARALLEL)
    try:
        return list(pool.map(request, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Client:
    """Reads and writes the objects of one cluster.

    Any method may raise UnreachableError or an error of `cluster.errors`. A kind that is not served raises
    NotFoundError.
    """

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._served: dict[str, Mapping[str, Json]] = {}
        self._locks: dict[str, threading.Lock] = {}

    def read(self, path: str, what: str) -> Json:
        """Returns the JSON at any path, such as /version."""
        return self.transport.send(what, "GET", path)

    def api_versions(self) -> Sequence[str]:
        groups = self.read("/apis", "list API groups")["groups"]
        return ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]

    def resources(self, api_version: str) -> Mapping[str, Json]:
        """Returns an API version's discovery entries by kind, or none if it is not served. The server is asked once."""
        with self._locks.setdefault(api_version, threading.Lock()):
            if api_version not in self._served:
                try:
                    entries = self.read(_root(api_version), f"discover {api_version}")["resources"]
                except NotFoundError:
                    entries = []
                # Subresources, such as pods/log, are left out.
                self._served[api_version] = {
                    item["kind"]: item for item in entries if "/" not in item["name"]
                }
            return self._served[api_version]

    def serves(self, api_version: str, kind: str) -> bool:
        return kind in self.resources(api_version)

    def find(self, obj: Json) -> Json | None:
        """Returns the live object of this kind and name, or None if there is none."""
        try:
            what, path = self._address("read", obj)
            return self.transport.send(what, "GET", path)
        except NotFoundError:
            return None

    def list(
        self,
        api_version: str,
        kind: str,
        namespace: str | None = None,
        *,
        labels: Mapping[str, str] | str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> list[Json]:
        """Lists the objects of a kind, from all pages, and from all namespaces unless one is given.

        `labels` may be a selector, as in "a in (b,c)".
        """
        path = self._collection(api_version, kind, namespace)
        what = f"list {path.rpartition('/')[2]}" + (f" in {namespace}" if namespace else "")
        selector = labels if isinstance(labels, str) else ",".join(map("=".join, labels.items()))
        query = {"labelSelector": selector, "fieldSelector": fields, "limit": str(PAGE)}
        found: list[Json] = []
        while True:
            page = self.transport.send(what, "GET", path, query, accept=_METADATA if metadata_only else JSON)
            found += (item | {"apiVersion": api_version, "kind": kind} for item in page.get("items") or ())
            query["continue"] = page.get("metadata", {}).get("continue")
            if not query["continue"]:
                return found

    def apply(self, obj: Json, *, force: bool = False) -> Json:
        """Applies an object server-side, with strict validation. `force` takes over other managers' fields."""
        what, path = self._address("apply", obj)
        query = _WRITING | {"force": "true" if force else None}
        return self.transport.send(
            what, "PATCH", path, query, obj, content_type="application/apply-patch+yaml"
        )

    def create(self, obj: Json) -> Json:
        """Creates an object, with strict validation. One that exists already raises ConflictError."""
        what, path = self._address("create", obj)
        return self.transport.send(what, "POST", path.rpartition("/")[0], _WRITING, obj)

    def merge(self, obj: Json, changes: Json, *, is_strategic: bool = False) -> Json:
        """Applies a merge patch."""
        what, path = self._address("change", obj)
        kind = f"application/{'strategic-' * is_strategic}merge-patch+json"
        return self.transport.send(what, "PATCH", path, _WRITING, changes, content_type=kind)

    def path(self, obj: Json) -> str:
        return self._address("find", obj)[1]

    def try_create(self, obj: Json, *, strict: bool, as_group: str | None = None) -> Json:
        """Returns an object as the server would store it, after admission. It is a dry run, so nothing is stored.

        Unknown fields are an error if `strict` is set, and are otherwise dropped. `as_group` impersonates someone
        who is in that group only.
        """
        what, path = self._address("try to create", obj)
        query = _WRITING | {"dryRun": "All", "fieldValidation": "Strict" if strict else "Ignore"}
        someone = [("Impersonate-User", MANAGER), ("Impersonate-Group", as_group)] if as_group else []
        return self.transport.send(what, "POST", path.rpartition("/")[0], query, obj, more=someone)

    def patch(self, obj: Json, operations: Iterable[Json]) -> Json:
        """Applies a JSON Patch."""
        what, path = self._address("change", obj)
        return self.transport.send(
            what, "PATCH", path, _WRITING, [*operations], content_type="application/json-patch+json"
        )

    def delete(self, obj: Json, *, unchanged: bool = False, pods_first: bool = False) -> None:
        """Starts to delete an object.

        An object that was read from the cluster has a uid, so a newer one of the same name is not deleted. With
        `unchanged`, neither is one that has changed since it was read. Both cases raise ConflictError.
        With `pods_first`, the object stays until all that it owns is gone.
        """
        what, path = self._address("delete", obj)
        metadata = obj["metadata"]
        conditions = {"uid": metadata["uid"]} if "uid" in metadata else {}
        conditions |= {"resourceVersion": metadata["resourceVersion"]} if unchanged else {}
        options = {
            "propagationPolicy": "Foreground" if pods_first else "Background",
            "preconditions": conditions,
        }
        self.transport.send(what, "DELETE", path, body=options)

    def _collection(self, api_version: str, kind: str, namespace: str | None) -> str:
        resource = self.resources(api_version).get(kind)
        if resource is None:
            detail = f"the cluster does not serve {kind} in {api_version}"
            raise api_error(self.transport.where, f"find the kind {kind}", 404, detail)
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource["namespaced"] else ""
        return f"{_root(api_version)}{scope}/{resource['name']}"

    def _address(self, verb: str, obj: Json) -> tuple[str, str]:
        """Returns the words that name the request in messages, and the object's path."""
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace")
        if not name:
            raise ValueError("without a name, the request would reach the whole collection")
        path = f"{self._collection(obj['apiVersion'], obj['kind'], namespace)}/{quote(name, safe='')}"
        what = f"{verb} {obj['kind']} {name}" + (f" in {namespace}" if namespace else "")
        return what, path


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
