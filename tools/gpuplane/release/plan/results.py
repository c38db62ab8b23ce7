"""A plan: the consequences of a change, and the files that it changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gpuplane.model.findings import Finding
from gpuplane.model.values import Json


@dataclass(frozen=True)
class Consequence:
    """One thing that a change does. `docs/releases.md` lists the kinds."""

    kind: str
    tenant: str | None
    component: str | None
    summary: str
    risky: bool = False
    """Whether it can end work, interrupt a service or open something up."""
    details: Json = field(default_factory=dict)
    """Further keys for the JSON output."""


@dataclass(frozen=True)
class FileChange:
    """A rendered file that differs. Its content is None where it does not exist."""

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
    """The owners who must review, by the area of the repository that they own."""
