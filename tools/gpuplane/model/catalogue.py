"""Component types, traits, and what gpuplane knows of each Kubernetes kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gpuplane.model.platform import Cluster, Settings
from gpuplane.model.values import Json

KINDS_FILE = "components/kinds.yaml"

Lifecycle = Literal["run", "service", "data"]
FieldPath = tuple[str, ...]


@dataclass(frozen=True)
class Definition:
    name: str
    folder: str
    description: str
    addons: Sequence[str]
    deprecated: str | None
    deprecated_parameters: Mapping[str, str]
    needs_grant: bool
    permits: Json


@dataclass(frozen=True)
class ComponentType(Definition):
    lifecycle: Lifecycle
    priority: str | None
    spans_nodes: bool
    batch: bool
    """A service whose work comes to an end, as a schedule's does. Priorities and traits treat it as a run."""
    other_lifecycles: Sequence[Lifecycle]
    outranks_runs: bool
    reach: Sequence[Mapping[str, str]] = ()
    """What `status` shows of how to use a running one: each a `label`, and a `text` with slots."""

    def chosen_by(self, parameters: Json) -> "ComponentType":
        """The type with the lifecycle that a component picks, where it offers a choice."""
        chosen = parameters.get("lifecycle")
        return replace(self, lifecycle=chosen) if chosen and chosen in self.other_lifecycles else self

    def default_priority(self, settings: Settings) -> str:
        """Where the platform has no priority of the type's choosing, services still outrank runs."""
        if self.priority and self.priority in settings.priorities:
            return self.priority
        if self.outranks_runs:
            return max(sorted(settings.priorities), key=settings.priorities.__getitem__)
        return settings.default_priority


@dataclass(frozen=True)
class Trait(Definition):
    applies_to: Sequence[str]
    """Types and lifecycles."""
    conflicts_with: Sequence[str]
    after: Sequence[str]

    @property
    def borrows(self) -> bool:
        """Whether a run that has it may be larger than its tenant's guarantee."""
        return bool(self.permits.get("borrow"))

    def applies(self, kind: ComponentType) -> bool:
        return kind.name in self.applies_to or ("run" if kind.batch else kind.lifecycle) in self.applies_to


@dataclass(frozen=True)
class PodPaths:
    template: FieldPath
    each: FieldPath | None
    count: Sequence[FieldPath]
    at_most: FieldPath | None
    less_one_for: FieldPath | None
    inline: bool
    """The pod's spec is at `template` itself, with its labels and annotations among its fields."""


@dataclass(frozen=True)
class ScalePaths:
    min: FieldPath
    max: FieldPath
    target: FieldPath | None = None
    """None for a kind that scales itself."""


@dataclass(frozen=True)
class Sign:
    """How a live object shows a state: by a true condition, or else by one of some values at a path."""

    condition: str | None = None
    path: FieldPath = ()
    values: Sequence[str | bool] = ()


@dataclass(frozen=True)
class Kind:
    api_version: str
    kind: str
    resource: str
    name_limit: int
    pods: Sequence[PodPaths]
    addon: str | None
    integration: str | None
    """The framework that Kueue must have switched on to queue it."""
    queued: FieldPath
    """To the part whose metadata carries the queue's labels."""
    suspend: FieldPath | None
    pods_from: tuple[str, FieldPath] | None
    """The kind that holds its pods, and the path to its reference to one."""
    required: Sequence[FieldPath]
    forbidden: Sequence[FieldPath]
    """Fields through which it could have pods that the gate does not see."""
    replicas: FieldPath | None
    rollout: FieldPath | None
    scales: ScalePaths | None
    immutable: Sequence[FieldPath]
    immutable_in_pods: Sequence[FieldPath]
    """From each pod's spec, with `*` for each item of a list."""
    grows_only: Sequence[FieldPath]
    failed: Sign | None
    ready: Sign | None

    @property
    def is_queued(self) -> bool:
        return bool(self.pods or self.pods_from)

    @property
    def is_run(self) -> bool:
        """Whether it runs once, and cannot be changed afterwards."""
        return bool(self.suspend) and not self.queued

    def is_offered_by(self, cluster: Cluster) -> bool:
        return self.addon is None or self.addon in cluster.addons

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
            pods = [
                {"template": p.template}
                | ({"each": p.each} if p.each else {})
                | ({"inline": True} if p.inline else {})
                for p in kind.pods
            ]
            entry: Json = {"resource": kind.resource, "pods": pods, "queued": kind.queued}
            entry |= {"suspend": kind.suspend} if kind.suspend else {}
            result.setdefault(kind.api_version, {})[kind.kind] = entry
        return result
