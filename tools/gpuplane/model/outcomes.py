"""What the commands on plans and branches have to report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from gpuplane.model.findings import Finding, has_errors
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


@dataclass(frozen=True)
class Outcome:
    env: str
    title: str
    findings: Sequence[Finding]
    refused: Sequence[str]
    """Tenants whose components the gate refused."""
    held: Sequence[str]
    """Tenants that a rollback keeps from being published."""
    older: Sequence[str]
    """Parts that would have moved backwards. The platform has the empty name."""
    status: Literal["refused", "unchanged", "planned", "proposed", "published"] = "refused"
    branch: str | None = None
    commit: str | None = None
    pushed: bool = False
    plan: Plan | None = None

    @property
    def has_refusal(self) -> bool:
        return self.status == "refused" or has_errors(self.findings) or bool(self.older)


@dataclass(frozen=True)
class PartState:
    name: str
    """A tenant's, or empty for the platform."""
    commit: str | None
    subject: str
    waiting: str | None
    """The commit that publishing or promoting would bring."""
    waiting_subject: str
    refused: str | None = None
    held: bool = False
    runs: Sequence[str] = ()


@dataclass(frozen=True)
class PastRelease:
    commit: str
    time: datetime
    author: str
    title: str


@dataclass(frozen=True)
class History:
    env: str
    promotes_from: str | None
    held: bool
    parts: Sequence[PartState]
    releases: Sequence[PastRelease]
    proposals: Sequence[str]
