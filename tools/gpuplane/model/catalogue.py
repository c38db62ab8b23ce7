"""Describes component types, traits, and what gpuplane knows of each Kubernetes kind."""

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
    """The fields that a type's and a trait's definition.yaml have in common."""

    name: str
    folder: str
    description: str
    addons: Sequence[str]
    deprecated: str | None
    deprecated_parameters: Mapping[str, str]
    needs_grant: bool
    permits: Json
    scheduling: Sequence[str]
    """The parameters that decide only when, where or for how long a run runs. A change to them keeps its folder."""


@dataclass(frozen=True)
class ComponentType(Definition):
    lifecycle: Lifecycle
    priority: str | None
    spans_nodes: bool
    batch: bool
    """True for a service whose work ends, such as a schedule. Priorities and traits treat it as a run."""
    other_lifecycles: Sequence[Lifecycle]
    outranks_runs: bool
    reach: Sequence[Mapping[str, str]] = ()
    """The hints that `status` shows for using a running component: each has a `label`, and a `text` with slots."""

    def chosen_by(self, parameters: Json) -> "ComponentType":
        """Returns this type with the lifecycle that a component's parameters choose, if it offers a choice."""
        chosen = parameters.get("lifecycle")
        return replace(self, lifecycle=chosen) if chosen and chosen in self.other_lifecycles else self

    @property
    def ends(self) -> bool:
        """Says whether its work ends by itself, as that of a run or a schedule does."""
        return self.lifecycle == "run" or (self.batch and not self.other_lifecycles)

    def default_priority(self, settings: Settings) -> str:
        """Returns the priority of a component that names none.

        If the platform lacks the type's own priority, a service gets the highest, so it still outranks runs.
        """
        if self.priority and self.priority in settings.priorities:
            return self.priority
        if self.outranks_runs:
            return max(sorted(settings.priorities), key=settings.priorities.__getitem__)
        return settings.default_priority


@dataclass(frozen=True)
class Trait(Definition):
    applies_to: Sequence[str]
    """The names of the types and lifecycles that may have it."""
    conflicts_with: Sequence[str]
    after: Sequence[str]
    only_schedules: bool
    """Whether a run keeps its folder when this trait is added, changed or removed."""
    folder_parameter: str | None
    """For a trait that uses `ctx.folder`, the parameter with which an author names another folder."""

    @property
    def borrows(self) -> bool:
        """Returns whether a run with this trait may be larger than its tenant's guarantee."""
        return bool(self.permits.get("borrow"))

    def applies(self, kind: ComponentType) -> bool:
        return kind.name in self.applies_to or ("run" if kind.batch else kind.lifecycle) in self.applies_to


@dataclass(frozen=True)
class PodPaths:
    """The paths to a kind's pod templates, and to the numbers of their pods."""

    template: FieldPath
    each: FieldPath | None
    count: Sequence[FieldPath]
    at_most: FieldPath | None
    less_one_for: FieldPath | None
    inline: bool
    """True if the pod's spec is at `template` itself, with its labels and annotations among its fields."""


@dataclass(frozen=True)
class ScalePaths:
    """The paths to an autoscaler's range of replicas, and to the object that it scales."""

    min: FieldPath
    max: FieldPath
    target: FieldPath | None = None
    """None for a kind that scales itself."""


@dataclass(frozen=True)
class Sign:
    """The way in which a live object shows a state: a true condition, or else one of some values at a path."""

    condition: str | None = None
    path: FieldPath = ()
    values: Sequence[str | bool] = ()


@dataclass(frozen=True)
class Kind:
    """One entry of `components/kinds.yaml`."""

    api_version: str
    kind: str
    resource: str
    name_limit: int
    pods: Sequence[PodPaths]
    addon: str | None
    integration: str | None
    """The framework that Kueue must have switched on to queue it."""
    queued: FieldPath
    """The path to the part whose metadata carries the queue's labels."""
    suspend: FieldPath | None
    ttl: FieldPath | None
    """The path to the seconds after which its controller deletes a finished one."""
    part_of_runs: bool
    """Whether a submitted run may bring such an object along."""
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
        """Returns whether an object of this kind runs once, and cannot be changed afterwards."""
        return bool(self.suspend) and not self.queued

    @property
    def can_be_submitted(self) -> bool:
        return self.is_run or self.part_of_runs

    def is_offered_by(self, cluster: Cluster) -> bool:
        return self.addon is None or self.addon in cluster.addons

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


@dataclass(frozen=True)
class Catalogue:
    """A repository's component types, traits and kinds."""

    types: Mapping[str, ComponentType]
    traits: Mapping[str, Trait]
    """In the order in which they apply."""
    kinds: Mapping[tuple[str, str], Kind]
    files: Mapping[str, bytes]
    """All the files that CUE and Jsonnet may read."""
    broken: frozenset[str]
    """The folders that have findings, and `components/kinds.yaml` if it has any."""

    def kind_of(self, body: Json) -> Kind | None:
        return self.kinds.get((body["apiVersion"], body["kind"]))

    def borrows(self, traits: Sequence[str]) -> bool:
        """Returns whether one of these traits lets a run be larger than its tenant's guarantee."""
        return any(trait.borrows for trait in filter(None, map(self.traits.get, traits)))

    def kinds_as_data(self) -> Json:
        """Returns the kinds as Jsonnet and Rego read them, by apiVersion and then kind."""
        result: Json = {}
        for kind in self.kinds.values():
            pods = [
                {"template": p.template}
                | ({"each": p.each} if p.each else {})
                | ({"inline": True} if p.inline else {})
                | ({"count": p.count} if p.count else {})
                | ({"atMost": p.at_most} if p.at_most else {})
                for p in kind.pods
            ]
            entry: Json = {"resource": kind.resource, "pods": pods, "queued": kind.queued}
            optional = {
                "suspend": kind.suspend,
                "ttl": kind.ttl,
                "submit": kind.can_be_submitted,
                "required": kind.required,
                "forbidden": kind.forbidden,
                "podsFrom": kind.pods_from and {"kind": kind.pods_from[0], "reference": kind.pods_from[1]},
            }
            entry |= {key: value for key, value in optional.items() if value}
            result.setdefault(kind.api_version, {})[kind.kind] = entry
        return result
