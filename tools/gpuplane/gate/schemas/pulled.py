"""Reads the schemas that `gpuplane schemas pull` stored. A file is read when an object first needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import orjson

from gpuplane.gate.schemas.structural import StructuralSchema
from gpuplane.model.findings import listing
from gpuplane.model.objects import OWN_CLUSTER
from gpuplane.model.platform import Cluster, Platform
from gpuplane.model.schemas import FOLDER, FORMAT, INDEX, qualified
from gpuplane.model.tree import SourceTree, is_file
from gpuplane.model.values import Json
from gpuplane.model.violations import Violation


class DamagedFileError(Exception):
    """A stored file is missing, or is not as it was pulled."""

    def __init__(self, path: str) -> None:
        self.path = path


@dataclass(frozen=True)
class Unserved:
    """Says that a cluster's stored schemas do not have an object's kind or version."""

    message: str
    help: str


class PulledSchemas:
    """The stored schemas of all clusters. It is false if there are none. Its methods may raise DamagedFileError."""

    def __init__(self, tree: SourceTree, platform: Platform) -> None:
        self._tree = tree
        folders = tree.entries(FOLDER) if tree.entries("platform").get("schemas") == "folder" else {}
        self._clusters = {
            name: cluster for name, cluster in platform.clusters.items() if folders.get(name) == "folder"
        }
        self._served = cache(self._read_index)
        self._schema = cache(self._read_schema)

    def __bool__(self) -> bool:
        return bool(self._clusters)

    def cluster_serving(self, body: Json) -> Cluster | None:
        """Returns a cluster that serves this object's kind, preferring the one that Argo CD runs in.

        This is for Argo CD's objects, whose cluster no document names.
        """
        kind = qualified(body["kind"], body["apiVersion"].rpartition("/")[0])
        clusters = sorted(
            self._clusters.values(), key=lambda cluster: (cluster.server != OWN_CLUSTER, cluster.name)
        )
        return next((cluster for cluster in clusters if self._served(cluster.name).get(kind)), None)

    def check(self, body: Json, cluster: str) -> list[Violation] | Unserved:
        """Checks a custom resource against a cluster's stored schema. Without stored schemas, anything passes."""
        if cluster not in self._clusters:
            return []
        group, _, version = body["apiVersion"].rpartition("/")
        kind, name = qualified(body["kind"], group), f"{body['apiVersion']} {body['kind']}"
        served = self._served(cluster).get(kind)
        if served is None:
            return Unserved(
                f"the schemas pulled from cluster {cluster} leave out {name}", "run gpuplane schemas pull"
            )
        if version not in served:
            other = f", only {listing(served)}" if served else ""
            help = "once its operator is installed or upgraded there, run gpuplane schemas pull"
            return Unserved(f"cluster {cluster} serves no {name}{other}", help)
        return self._schema(f"{FOLDER}/{cluster}/{kind}.json", version).violations(body)

    def _read_index(self, cluster: str) -> dict[str, list[str]]:
        path = f"{FOLDER}/{cluster}/{INDEX}"
        with self._reading(path) as index:
            if index["format"] != FORMAT:
                raise DamagedFileError(path)
            return {kind: list(versions) for kind, versions in index["served"].items()}

    def _read_schema(self, path: str, version: str) -> StructuralSchema:
        with self._reading(path) as content:
            return StructuralSchema(content["versions"][version], content["$defs"])

    @contextmanager
    def _reading(self, path: str) -> Iterator[Json]:
        if not is_file(self._tree, path):
            raise DamagedFileError(path)
        try:
            yield orjson.loads(self._tree.read(path))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise DamagedFileError(path) from None
