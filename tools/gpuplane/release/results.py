"""The result of `publish`, `promote` and `rollback`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gpuplane.model.findings import Finding, has_errors
from gpuplane.release.plan.results import Plan


@dataclass(frozen=True)
class ReleaseResult:
    """What one of these commands did, and which tenants it left as they were."""

    env: str
    title: str
    findings: Sequence[Finding]
    refused: Sequence[str]
    """The tenants whose components the gate refused."""
    paused: Sequence[str]
    """The tenants that were left out, because a rollback paused them. The JSON key is `held`."""
    not_promoted: Sequence[str]
    """The tenants, components or platform ("") that would have moved to an older commit. The JSON key is `older`."""
    refused_files: Sequence[str] = ()
    """The platform team's files that stay as published, or "" for all of them. The JSON key is `refusedFiles`."""
    rolled_back: Sequence[str] = ()
    """The services and platform files whose newer version was rolled back. The JSON key is `rolledBack`."""
    status: Literal["refused", "unchanged", "planned", "proposed", "published"] = "refused"
    branch: str | None = None
    commit: str | None = None
    pushed: bool = False
    plan: Plan | None = None

    @property
    def has_refusal(self) -> bool:
        """Returns whether anything was refused, even if the rest was released."""
        return self.status == "refused" or has_errors(self.findings) or bool(self.not_promoted)
