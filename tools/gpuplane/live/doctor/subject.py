"""One cluster under examination: its declarations, and its nodes sorted by the Hardware that describes them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gpuplane.live.doctor.results import Facts
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.hardware import Hardware
from gpuplane.model.platform import Cluster, Environment, Platform
from gpuplane.model.values import Json, dig

Results = Iterator[Finding | str]
"""Text is the reason why part of a check could not be made."""


@dataclass(frozen=True)
class Subject:
    platform: Platform
    catalogue: Catalogue
    env: Environment
    cluster: Cluster
    facts: Facts
    settings: Sequence[Json]
    """What is rendered for the cluster's operators."""

    def at(self, *path: str | int, on_key: bool = False) -> Origin:
        return self.cluster.origin.at("spec", *path, on_key=on_key)

    @cached_property
    def offered(self) -> list[Hardware]:
        """With slices in the place of the Hardware that they are cut from."""
        return [self.platform.hardware[name] for name in self.cluster.nodes]

    @cached_property
    def pools(self) -> list[Hardware]:
        return [self.platform.hardware[name] for name in sorted({each.pool for each in self.offered})]

    @property
    def nodes(self) -> Sequence[Json]:
        return self.facts.list("v1", "Node")

    @property
    def pods(self) -> Iterator[Json]:
        """Those that hold part of a node."""
        unfinished = self.facts.list("v1", "Pod", fields="status.phase!=Succeeded,status.phase!=Failed")
        return (pod for pod in unfinished if pod["spec"].get("nodeName"))

    def nodes_of(self, pool: Hardware) -> Sequence[Json]:
        return self._by_pool.get(pool.name, ())

    def pool_of(self, node: Json) -> Hardware | None:
        """Where one Hardware's labels are part of another's, a node with all of them is the latter's."""
        has = labels_of(node).items()
        matching = [each for each in self.pools if each.node_labels.items() <= has]
        return max(matching, key=lambda each: len(each.node_labels), default=None)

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


def name_of(body: Json) -> str:
    return str(body["metadata"]["name"])


def names(objects: Iterable[Json]) -> str:
    return listing(map(name_of, objects), 5)
