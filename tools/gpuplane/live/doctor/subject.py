"""Gives the checks one cluster's declarations and live objects, with its nodes grouped by Hardware."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from gpuplane.cluster.client import Client
from gpuplane.live.doctor.installation import Installation, find_kueue
from gpuplane.live.doctor.obstacles.results import TenantPods
from gpuplane.live.objects import name_of
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.hardware import Hardware
from gpuplane.model.platform import Cluster, Environment, Platform
from gpuplane.model.quantities import Resources, parse
from gpuplane.model.values import Json, dig

Results = Iterator[Finding | str]
"""What a check yields: findings, and text that says why part of it could not be made."""


class UnknownError(Exception):
    """Something that a check needs is not known. The text says why."""


@dataclass(frozen=True)
class Subject:
    """The cluster that is being checked."""

    platform: Platform
    catalogue: Catalogue
    env: Environment
    cluster: Cluster
    client: Client
    api_versions: Sequence[str]
    """All that the cluster serves, such as `apps/v1`."""
    settings: Sequence[Json]
    """The objects that are rendered for the cluster's operators."""
    kueue_settings: Json
    """The Configuration that its Kueue should have."""
    tenants: Callable[[], Sequence[TenantPods]]
    """Renders what its tenants would run. Raises UnknownError if that fails."""
    now: datetime
    _lists: dict[tuple[str, ...], list[Json]] = field(default_factory=dict)

    def serves(self, api_version: str, kind: str) -> bool:
        return api_version in self.api_versions and self.client.serves(api_version, kind)

    def objects(self, api_version: str, kind: str, *, labels: str = "", fields: str = "") -> list[Json]:
        """Lists live objects, once for all checks. A kind that the cluster does not serve has none."""
        if (key := (api_version, kind, labels, fields)) not in self._lists and self.serves(api_version, kind):
            self._lists[key] = self.client.list(api_version, kind, labels=labels, fields=fields)
        return self._lists.get(key, [])

    def at(self, *path: str | int, on_key: bool = False) -> Origin:
        """Returns the place of a field in the Cluster's spec."""
        return self.cluster.origin.at("spec", *path, on_key=on_key)

    @cached_property
    def offered(self) -> list[Hardware]:
        """Returns the cluster's Hardware, with slices in place of the Hardware that they are cut from."""
        return [self.platform.hardware[name] for name in self.cluster.nodes]

    @cached_property
    def pools(self) -> list[Hardware]:
        """Returns the cluster's Hardware that describes whole nodes."""
        return [self.platform.hardware[name] for name in sorted({hardware.pool for hardware in self.offered})]

    @cached_property
    def kueue(self) -> Installation:
        return find_kueue(self.client, self.cluster, self.api_versions)

    @cached_property
    def namespaces(self) -> dict[str, Json]:
        return {name_of(body): body for body in self.objects("v1", "Namespace")}

    @property
    def nodes(self) -> Sequence[Json]:
        return self.objects("v1", "Node")

    @property
    def pods(self) -> Iterator[Json]:
        """Returns the unfinished pods that have a node."""
        unfinished = self.objects("v1", "Pod", fields="status.phase!=Succeeded,status.phase!=Failed")
        return (pod for pod in unfinished if pod["spec"].get("nodeName"))

    def counts_of(self, pool: Hardware) -> tuple[int, int]:
        """Returns how many nodes of a Hardware the Cluster declares, and how many of them as unavailable."""
        name = next(hardware.name for hardware in self.offered if hardware.pool == pool.name)
        return self.cluster.nodes[name], self.cluster.unavailable.get(name, 0)

    def nodes_of(self, pool: Hardware) -> Sequence[Json]:
        return self._by_pool.get(pool.name, ())

    def pool_of(self, node: Json) -> Hardware | None:
        """Returns the Hardware whose labels a node has. If several match, the one with the most labels wins."""
        has = labels_of(node).items()
        matching = [pool for pool in self.pools if pool.node_labels.items() <= has]
        return max(matching, key=lambda pool: len(pool.node_labels), default=None)

    @cached_property
    def _by_pool(self) -> dict[str, list[Json]]:
        found: dict[str, list[Json]] = {}
        for node in self.nodes:
            if pool := self.pool_of(node):
                found.setdefault(pool.name, []).append(node)
        return found


def labels_of(body: Json) -> dict[str, str]:
    found: dict[str, str] = dig(body, ("metadata", "labels"), {})
    return found


def allocatable_of(node: Json) -> Resources:
    return {name: parse(text) for name, text in dig(node, ("status", "allocatable"), {}).items()}


def names(objects: Iterable[Json]) -> str:
    """Returns the names of the first few objects, for a message."""
    return listing(map(name_of, objects), 5)
