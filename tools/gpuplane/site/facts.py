"""All that the portal is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Environment, Platform, Settings
from gpuplane.model.quantities import Resources
from gpuplane.model.rules import Rule
from gpuplane.pipeline.footprint import Footprint
from gpuplane.release.results import History


@dataclass(frozen=True)
class BranchSummary:
    histories: Mapping[str, History]
    """By environment. One that the main branch does not have yet is missing."""
    components: Mapping[tuple[str, str], Sequence[str]]
    """What is published, by environment and tenant."""
    unknown: str | None = None
    """Why nothing can be said of any environment."""


@dataclass(frozen=True)
class Facts:
    platform: Platform
    settings: Settings
    catalogue: Catalogue
    promises: Mapping[tuple[str, str], Mapping[str, Mapping[str, Resources]]]
    """By cluster and hardware, then by environment and holder. A holder that is no tenant has spare capacity."""
    footprints: Sequence[Footprint]
    findings: Sequence[Finding]
    """Only their rules and places may be shown: a message or an excerpt can quote a variable's value."""
    releases: BranchSummary
    rules: Mapping[str, Rule]
    examples: Mapping[str, Mapping[str, str]]
    """By the folder of a type or trait, then by name."""
    today: date

    @property
    def environments(self) -> list[Environment]:
        """In the order of promotion."""
        declared = self.platform.environments
        return [declared[name] for name in self.platform.in_order(declared)]
