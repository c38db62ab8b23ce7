"""Reads the platform team's part of a source tree: the catalogue and the platform."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuplane.load.catalogue import load_catalogue
from gpuplane.load.platform import ValidTenantFiles, load_platform
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import Finding, suggestion
from gpuplane.model.platform import Platform
from gpuplane.model.tree import SourceTree


@dataclass(frozen=True)
class Sources:
    """A source tree with the platform team's part of it read."""

    tree: SourceTree
    catalogue: Catalogue
    platform: Platform
    findings: list[Finding]

    def environments(self, wanted: Sequence[str] = ()) -> list[str]:
        """Those asked for, or all."""
        known = self.platform.environment_names
        for name in wanted:
            if known and name not in known:
                raise UsageError(f"there is no environment {name}; {suggestion(name, known, 'there are')}")
        return sorted(set(wanted or known or self.platform.environments))


def read_sources(tree: SourceTree, seen: ValidTenantFiles | None = None) -> Sources:
    catalogue, findings = load_catalogue(tree)
    platform, more = load_platform(tree, catalogue, seen)
    return Sources(tree, catalogue, platform, findings + more)
