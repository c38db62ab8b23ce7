"""Describes a team's Component in one environment, as it is loaded, checked against its contracts, and placed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gpuplane.model.catalogue import ComponentType, Trait
from gpuplane.model.findings import Finding, KeyPath, Origin
from gpuplane.model.platform import Cluster, Environment, Hardware, Tenant
from gpuplane.model.quantities import DISK, Resources
from gpuplane.model.rules import RuleId, Severity
from gpuplane.model.submitted import NAME_PREFIX, Submission
from gpuplane.model.values import Json, descend, dig, short_hash

_ABSENT = object()
COMPONENT_WIDE_FIELDS = ("type", "priority", "hardware")
"""The fields that apply to all of a component's objects."""
SIZE_FIELDS = {"cpu": "cpu", "memory": "memory", DISK: "disk"}
"""The parameter by which an author asks for each of these resources."""


@dataclass(frozen=True)
class Component:
    """A Component document, with the values that it has in one environment."""

    name: str
    tenant: str
    env: str
    document: Origin
    written: Json
    """`spec` as in the file."""
    type: str
    parameters: Json
    """As typed, with `perEnv` merged in."""
    traits: dict[str, Json]
    """Parameters by trait, in the author's order."""
    submission: Submission | None = None

    @property
    def run_name(self) -> str:
        """Returns the component's name followed by a hash of its spec.

        Environment branches store it, so a change to this hash would start every published run again.
        """
        if self.submission:
            return self.submission.name
        written = {**self.parameters, "type": self.type, "traits": self.traits}
        text = json.dumps(written, sort_keys=True, separators=(",", ":"))
        return f"{self.name}-{short_hash(text)}"

    def at(self, *path: str | int, on_key: bool = False) -> Origin:
        """Returns where the author wrote a field, under `perEnv` or not. For an unwritten field, that is the name."""
        for length in range(len(path), 0, -1):
            for prefix in (("perEnv", self.env), ()):
                if dig(self.written, (*prefix, *path[:length]), _ABSENT) is not _ABSENT:
                    return self.document.at("spec", *prefix, *path, on_key=on_key)
        return self.document.at("metadata", "name")

    def at_first(self, *fields: str) -> Origin:
        """Returns the place of the first of these fields that the author wrote."""
        return self.at(*[name for name in fields if name in self.parameters][:1])

    def at_trait(self, name: str, *path: str | int, on_key: bool = False) -> Origin:
        """Returns where the author wrote a trait, or one of its parameters."""
        entry = self.at("traits", list(self.traits).index(name))
        return entry.at(name, *path, on_key=on_key or not path)

    @cached_property
    def raw_objects(self) -> dict[KeyPath, Json]:
        """Returns the Kubernetes objects that the author wrote out in the parameters, by path."""
        maps = ((path, value) for path, value in descend(self.parameters) if isinstance(value, dict))
        return {path: value for path, value in maps if "kind" in value and "metadata" in value}

    def raw_path(self, body: Json) -> KeyPath | None:
        """Returns the path at which the author wrote out a rendered object, if they did.

        In a run, the rendered name starts with the run's name.
        """
        name = dig(body, ("metadata", "name"))
        for path, value in self.raw_objects.items():
            if value["kind"] == body["kind"]:
                own = dig(value, ("metadata", "name"))
                if name in (own, self.run_name if own == self.name else f"{self.run_name}-{own}"):
                    return path
        return None

    def find(self, text: str | None, field: str | None = None, body: Json | None = None) -> Origin:
        """Returns where the author typed a key or value that appears in a rendered object.

        `field` is the parameter to prefer, and `body` is the object, if it is known.
        """
        typed = self._paths_by_text.get(text, []) if text is not None else []
        on_whole = field in COMPONENT_WIDE_FIELDS and (text is None or field in self.parameters)
        if body and text not in self.traits and not on_whole and (raw := self.raw_path(body)):
            inside = (path for path in typed if len(path) > len(raw) and path[: len(raw)] == raw)
            path = next(inside, (*raw, "kind"))
            return self.at(*path, on_key=path[-1] == text)
        if text in self.traits and field in (None, "traits"):
            return self.at_trait(text)
        if typed:
            path = min(typed, key=lambda path: (path[0] != field, path[-1] != field))
            return self.at(*path, on_key=path[-1] == text)
        for path, value in descend(self.traits) if text is not None else ():
            if text in (path[-1], value):
                return self.at_trait(str(path[0]), *path[1:])
        return self.at(field) if field else self.at()

    @cached_property
    def _paths_by_text(self) -> dict[str, list[KeyPath]]:
        """Indexes the parameters by each key and value, since one component can have many findings."""
        paths: dict[str, list[KeyPath]] = {}
        for path, value in descend(self.parameters):
            for text in (path[-1], value):
                if isinstance(text, str):
                    paths.setdefault(text, []).append(path)
        return paths

    def finding(
        self, rule: RuleId, message: str, origin: Origin, help: str = "", severity: Severity = "error"
    ) -> Finding:
        return Finding(rule, message, origin, help, severity, (self.env,), self.tenant)


@dataclass(frozen=True)
class Contracted:
    """A component that meets the contracts of its type and traits, with their defaults filled in."""

    component: Component
    type: ComponentType
    parameters: Json
    traits: Sequence[tuple[Trait, Json]]
    """In the order in which they apply."""

    @property
    def name(self) -> str:
        is_run = self.type.lifecycle == "run" or self.component.submission
        return self.component.run_name if is_run else self.component.name

    @property
    def label(self) -> str:
        """Returns the value of gpuplane.dev/name, by which its pods are selected."""
        return f"{NAME_PREFIX}{self.name}" if self.component.submission else self.name


@dataclass(frozen=True)
class Placement:
    """The hardware, pods and priority that were chosen for a component."""

    hardware: Hardware
    pods: int
    budget: Resources
    """What each pod requests."""
    priority: str


@dataclass(frozen=True)
class Placed:
    """A component with all that its template needs: its tenant, cluster and placement."""

    contracted: Contracted
    tenant: Tenant
    env: Environment
    cluster: Cluster
    placement: Placement | None
    """None for a type that runs no pods."""
    volumes: dict[str, Any] = field(default_factory=dict)
    """The parameters of the volumes that it mounts."""
    callers: dict[str, Tenant] = field(default_factory=dict)
    """The other tenants that its traits allow to connect."""
    folder: str | None = None
    """The folder that a run takes over from an earlier one."""
