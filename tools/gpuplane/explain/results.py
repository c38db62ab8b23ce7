"""The result types of `explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gpuplane.model.findings import Finding
from gpuplane.model.rules import Rule
from gpuplane.model.values import Json


@dataclass(frozen=True)
class Index:
    """The list of all types, traits and rules."""

    types: Mapping[str, str]
    """The description of each type, by name. `traits` has the same for traits."""
    traits: Mapping[str, str]
    rules: Sequence[Rule]


@dataclass(frozen=True)
class ParameterHelp:
    """One parameter of a type or trait."""

    name: str
    required: bool
    description: str
    schema: Json
    deprecated: str | None


@dataclass(frozen=True)
class DefinitionHelp:
    """The explanation of a type or a trait."""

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
    """One final value of a component, and where it came from."""

    name: str
    value: Any
    source: Literal["file", "perEnv", "default", "placement", "platform"]
    reason: str = ""
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Ceiling:
    """The largest `gpus` with which a component would pass the gate, all else staying as it is."""

    gpus: int | None
    """None if no number of GPUs would pass."""
    trait: str | None = None
    """The trait that would let it borrow."""
    needs_grant: bool = False
    """Whether the tenant has yet to be granted that trait."""


@dataclass(frozen=True)
class Whereabouts:
    """Where a component runs, and how large it is there."""

    cluster: str
    namespace: str
    hardware: str | None
    pods: int
    """The number of pods in one replica."""
    replicas: tuple[int, int]
    """The minimum and the maximum number of replicas."""
    requests: Mapping[str, str]
    """What all its pods request together, at the minimum number of replicas."""


@dataclass(frozen=True)
class ComponentHelp:
    """The explanation of one component in one environment."""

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
    """The name of the run that the environment has published for this component."""
    values: Sequence[Value] = ()
    placement: Whereabouts | None = None
    ceilings: Sequence[Ceiling] = ()
    manifests: Mapping[str, str] = field(default_factory=dict)
