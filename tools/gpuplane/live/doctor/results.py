"""The types that say what `doctor` found."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuplane.model.findings import Finding


@dataclass(frozen=True)
class Unchecked:
    """A check, or part of one, that could not be made."""

    check: str
    reason: str
    forbidden: bool = False
    """Whether the cluster refused to let the user read something."""


@dataclass(frozen=True)
class Checkup:
    """The results of all checks on one cluster."""

    cluster: str
    context: str
    findings: Sequence[Finding]
    passed: Sequence[str]
    """The checks that ran to their end and found nothing."""
    unchecked: Sequence[Unchecked]
