"""Component types, traits, and what gpuplane knows of each Kubernetes kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gpuplane.model.platform import Settings
from gpuplane.model.values import Json

Lifecycle = Literal["run", "service", "data"]
FieldPath = tuple[str, ...]


@dataclass(frozen=True)
class Definition:
    name: str
    folder: str
    description: str
    addons: Sequence[str]
    deprecated: str | None


@dataclass(frozen=True)
class ComponentType(Definition):
    lifecycle: Lifecycle
    priority: str | None
    spans_nodes: bool

    def default_priority(self, settings: Settings) -> str:
        """Where the platform has no priority of the type's choosing, services still outrank runs."""
        if self.priority and self.priority in settings.priorities:
            return self.priority
        if self.lifecycle == "service":
            return max(sorted(settings.priorities), key=settings.priorities.__getitem__)
        return settings.default_priority


@dataclass(frozen=True)
class Trait(Definition):
    applies_to: Sequence[str]
    """Types and lifecycles."""
    conflicts_with: Sequence[str]
    after: Sequence[str]
    needs_grant: bool
    permits: Json

    def applies(self, kind: ComponentType) -> bool:
        return kind.name in self.applies_to or kind.lifecycle in self.applies_to


@dataclass(frozen=True)
class PodPaths:
    template: FieldPath
    each: FieldPath | None
    count: Sequence[FieldPath]
    at_most: FieldPath | None


@dataclass(frozen=True)
class ScalePaths:
    target: FieldPath
    min: FieldPath
    max: FieldPath


@dataclass(frozen=True)
class Kind:
    api_version: str
    kind: str
    resource: str
    name_limit: int
    pods: Sequence[PodPaths]
    suspend: FieldPath | None
    replicas: FieldPath | None
    rollout: FieldPath | None
    scales: ScalePaths | None
    immutable: Sequence[FieldPath]
    grows_only: Sequence[FieldPath]

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


@dataclass(frozen=True)
class Catalogue:
    types: Mapping[str, ComponentType]
    traits: Mapping[str, Trait]
    """In the order in which they apply."""
    kinds: Mapping[tuple[str, str], Kind]
    files: Mapping[str, bytes]
    """All that CUE and Jsonnet may read."""
    broken: frozenset[str]
    """Folders that have findings of their own, and `components/kinds.yaml` if it has."""

    def kind_of(self, body: Json) -> Kind | None:
        return self.kinds.get((body["apiVersion"], body["kind"]))

    def kinds_as_data(self) -> Json:
        """By apiVersion and kind, as Jsonnet and Rego read them."""
        result: Json = {}
        for kind in self.kinds.values():
            pods = [{"template": p.template} | ({"each": p.each} if p.each else {}) for p in kind.pods]
            entry: Json = {"resource": kind.resource, "pods": pods, "queued": []}
            result.setdefault(kind.api_version, {})[kind.kind] = entry | (
                {"suspend": kind.suspend} if kind.suspend else {}
            )
        return result
