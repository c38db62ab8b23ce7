"""A plan: the consequences of a change, and the files that it changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gpuplane.model.findings import Finding
from gpuplane.model.values import Json


@dataclass(frozen=True)
class Consequence:
    kind: str
    tenant: str | None
    component: str | None
    summary: str
    risky: bool = False
    """Whether it can end work, interrupt a service or open something up."""
    details: Json = field(default_factory=dict)


@dataclass(frozen=True)
class FileChange:
    path: str
    before: bytes | None
    after: bytes | None


@dataclass(frozen=True)
class EnvironmentPlan:
    env: str
    consequences: Sequence[Consequence]
    files: Sequence[FileChange]


@dataclass(frozen=True)
class Plan:
    environments: Sequence[EnvironmentPlan]
    findings: Sequence[Finding] = ()
    reviews: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Owners, by the part of the repository for which they are needed."""
