"""The data that the portal is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Environment, Platform, Settings
from gpuplane.model.rules import Rule
from gpuplane.model.tree import SourceTree
from gpuplane.pipeline.footprint import Footprint
from gpuplane.release.history.results import History


@dataclass(frozen=True)
class BranchSummary:
    """What the environments' branches have published."""

    unknown: str | None
    """Why nothing is known about any environment, if that is so."""
    histories: Mapping[str, History] = field(default_factory=dict)
    """The history of each environment that the main branch has."""
    components: Mapping[tuple[str, str], Sequence[str]] = field(default_factory=dict)
    """The names of the published components, by environment and tenant."""


@dataclass(frozen=True)
class Facts:
    """Everything that the pages show."""

    platform: Platform
    settings: Settings
    catalogue: Catalogue
    footprints: Sequence[Footprint]
    findings: Sequence[Finding]
    """Only their rules and places may be shown: a message or an excerpt can quote a variable's value."""
    releases: BranchSummary
    rules: Mapping[str, Rule]
    tree: SourceTree
    today: date

    @property
    def environments(self) -> list[Environment]:
        """The environments, in the order of promotion."""
        declared = self.platform.environments
        return [declared[name] for name in self.platform.in_order(declared)]
