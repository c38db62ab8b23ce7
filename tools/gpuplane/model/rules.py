"""What a rule is for, in words."""

from dataclasses import dataclass

from gpuplane.model.findings import Severity


@dataclass(frozen=True)
class Rule:
    """Its texts may hold Markdown's code spans."""

    name: str
    group: str
    title: str
    reason: str
    fix: str
    severity: Severity = "error"
    waivable: bool = False
    file: str = ""
    """Set for one written in Rego."""
