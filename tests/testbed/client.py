"""A small Kubernetes client over plain dictionaries.

Every write is validated strictly, and a `Warning` header is an error: that header is all that Pod Security
says about a Job whose pods it will refuse, and all that a deprecated API says.
"""

import json
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

import urllib3
import yaml

from tests.testbed.processes import wait_for

MANAGER = "testbed"


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class ApiWarning(Exception):
    """The request succeeded, with a warning."""


def ref(api_version, kind, name=None, namespace=None):
    """Enough of an object to address it, or without a name its collection."""
    metadata = {key: value for key, value in {"name": name, "namespace": namespace}.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def describe(obj):
    metadata = obj["metadata"]
    return f"{obj['kind']} {'/'.join(filter(None, [metadata.get('namespace'), metadata.get('name')]))}"


def condition(obj, kind):
    """The status condition of that type, or an empty one."""
    return next((c for c in obj.get("status", {}).get("conditions") or [] if c["type"] == kind), {})


def holds(obj, kind):
    return condition(obj, kind).get("status") == "True"


def _new_pool():
    return urllib3.PoolManager(maxsize=16, retries=False, timeout=60)


@dataclass(frozen=True)
class Client:
    url: str
    token: str
    authority: str
    identity: dict = field(default_factory=dict)
    _pool: urllib3.PoolManager = field(default_factory=_new_pool)
    _resources: dict = field(default_factory=dict)

    def acting_as(self, user, group=None):
        identity = {"Impersonate-User": user} | ({"Impersonate-Group": group} if group else {})
        return replace(self, identity=identity)

    def for_thread(self):
        """A client with connections of its own."""
        return replace(self, _pool=_new_pool())

    def request(self, method, path, body=None, *, content_type="application/json", stream=False, **params):
        query = urlencode({name: value for name, value in params.items() if value is not None})
        response = self._pool.connection_from_url(self.url, {"ca_certs": self.authority}).urlopen(
            method,
            f"{path}?{query}" if query else path,
            body=None if body is None else json.dumps(body),
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": content_type, **self.identity},
            preload_content=not stream,
        )
        if response.status >= 400:
            is_status = response.headers.get("Content-Type") == "application/json"
            reason = response.json()["message"] if is_status else response.data.decode()
            raise ApiError(response.status, f"{method} {path}: {reason}")
        if "Warning" in response.headers:
            raise ApiWarning(f"{method} {path}: {response.headers['Warning']}")
        return response

    def resources(self, api_version):
        """The discovery entries of one group version, subresources included."""
        return self.request("GET", _root(api_version)).json()["resources"]

    def path(self, obj, *, collection=False):
        api_version, kind, metadata = obj["apiVersion"], obj["kind"], obj.get("metadata", {})
        if (api_version, kind) not in self._resources:
            served = self.resources(api_version)
            self._resources.update({(api_version, r["kind"]): r for r in served if "/" not in r["name"]})
        if (api_version, kind) not in self._resources:
            raise ApiError(404, f"{api_version} has no kind {kind}")
        resource = self._resources[api_version, kind]
        scope = ["namespaces", metadata["namespace"]] if "namespace" in metadata else []
        name = [] if collection else [metadata["name"]]
        return "/".join([_root(api_version), *scope, resource["name"], *name])

    def _write(self, method, path, body, content_type, manager, dry_run, **params):
        params |= {"fieldManager": manager, "fieldValidation": "Strict", "dryRun": "All" if dry_run else None}
        return self.request(method, path, body, content_type=content_type, **params).json()

    def apply(self, obj, *, manager=MANAGER, dry_run=False, force=False):
        """Server-side apply."""
        kind = "application/apply-patch+yaml"
        return self._write("PATCH", self.path(obj), obj, kind, manager, dry_run, force=force or None)

    def create(self, obj, *, dry_run=False):
        return self._write("POST", self.path(obj, collection=True), obj, "application/json", MANAGER, dry_run)

    def patch(self, obj, changes, *, subresource=None, manager=MANAGER, style="merge"):
        path = self.path(obj) + (f"/{subresource}" if subresource else "")
        return self._write("PATCH", path, changes, f"application/{style}-patch+json", manager, False)

    def get(self, obj):
        """The live object, or None."""
        path = self.path(obj)
        try:
            return self.request("GET", path).json()
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def list(self, api_version, kind, namespace=None, labels=None):
        path = self.path(ref(api_version, kind, namespace=namespace), collection=True)
        selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
        items = self.request("GET", path, labelSelector=selector or None).json()["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def delete(self, obj, **options):
        """Start deleting the object, if it exists, and what it owns."""
        path = self.path(obj)
        try:
            self.request("DELETE", path, {"propagationPolicy": "Background", **options})
        except ApiError as error:
            if error.status != 404:
                raise

    def wait(self, obj, what, predicate):
        """The live object, once it exists and `predicate` is true of it."""

        def reached():
            live = self.get(obj)
            return live if live and predicate(live) else None

        return wait_for(f"{describe(obj)} {what}", reached, seen=lambda: statuses([self.get(obj)]))

    def wait_gone(self, obj):
        what = f"{describe(obj)} to go"
        wait_for(what, lambda: self.get(obj) is None, seen=lambda: statuses([self.get(obj)]))


def statuses(objects):
    """What a failure message shows of live objects."""
    return yaml.safe_dump({describe(obj): obj.get("status") for obj in objects if obj})


def _root(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
