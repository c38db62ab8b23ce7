"""What `explain` has to say of a type, a trait or a component."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gpuplane.model.findings import Finding
from gpuplane.model.rules import Rule
from gpuplane.model.values import Json


@dataclass(frozen=True)
class Index:
    types: Mapping[str, str]
    """Each with its description, as are the traits."""
    traits: Mapping[str, str]
    rules: Sequence[Rule]


@dataclass(frozen=True)
class ParameterHelp:
    name: str
    required: bool
    description: str
    schema: Json
    deprecated: str | None


@dataclass(frozen=True)
class DefinitionHelp:
    name: str
    kind: Literal["type", "trait"]
    description: str
    facts: Mapping[str, str | Sequence[str]]
    parameters: Sequence[ParameterHelp]
    example: str | None
    only: str | None
    """The parameter that was asked about."""


@dataclass(frozen=True)
class Value:
    name: str
    value: Any
    source: Literal["file", "perEnv", "default", "placement"]
    reason: str = ""
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Ceiling:
    """The largest `gpus` with which a component would pass the gate, all else staying as it is."""

    gpus: int | None
    """None if no number would."""
    trait: str | None = None
    """The one by which it would borrow."""
    needs_grant: bool = False
    """Whether the tenant has yet to be granted that trait."""


@dataclass(frozen=True)
class Whereabouts:
    cluster: str
    namespace: str
    hardware: str | None
    pods: int
    """In one replica."""
    replicas: tuple[int, int]
    """The fewest and the most."""
    requests: Mapping[str, str]
    """Of all its pods together, at the fewest replicas."""


@dataclass(frozen=True)
class ComponentHelp:
    tenant: str
    name: str
    env: str
    other_envs: Sequence[str]
    file: str
    findings: Sequence[Finding]
    type: str | None = None
    stopped: bool = False
    run: str | None = None
    """For a run, the name that its objects have."""
    published_run: str | None = None
    """That of the run which the environment has published for this component."""
    values: Sequence[Value] = ()
    placement: Whereabouts | None = None
    ceilings: Sequence[Ceiling] = ()
    manifests: Mapping[str, str] = field(default_factory=dict)
