"""What the commands on plans and branches have to report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from gpuplane.model.findings import Finding, has_errors
from gpuplane.release.plan.results import Plan


@dataclass(frozen=True)
class ReleaseResult:
    env: str
    title: str
    findings: Sequence[Finding]
    refused: Sequence[str]
    """Tenants whose components the gate refused."""
    paused: Sequence[str]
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
    paused: bool = False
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
    paused: bool
    parts: Sequence[PartState]
    releases: Sequence[PastRelease]
    proposals: Sequence[str]
