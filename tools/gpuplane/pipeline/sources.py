"""Reads the platform team's part of a source tree: the catalogue and the platform."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gpuplane.gate.policy.files import Policies, read_policies
from gpuplane.load.catalogue import load_catalogue
from gpuplane.load.conflicts import merge_conflict
from gpuplane.load.platform import ValidTenantFiles, load_platform
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import Finding, suggestion
from gpuplane.model.platform import Platform
from gpuplane.model.tree import SourceTree


@dataclass(frozen=True)
class Sources:
    """A source tree, with its catalogue and platform loaded. Components are loaded later, in batches."""

    tree: SourceTree
    catalogue: Catalogue
    platform: Platform
    findings: list[Finding]

    @cached_property
    def policies(self) -> Policies:
        """Reads the policies once, so that what is found out about them is reused."""
        policies = read_policies(self.tree)
        conflicts = filter(
            None, (merge_conflict(path, text.encode()) for path, text in policies.files.items())
        )
        return replace(policies, unreadable=(*policies.unreadable, *conflicts))

    def environments(self, wanted: Sequence[str] = ()) -> list[str]:
        """Returns the names of the wanted environments, or of all. Raises UsageError for an unknown one."""
        for name in wanted:
            require_environment(self.platform, name)
        return sorted(set(wanted or self.platform.environment_names or self.platform.environments))


def require_environment(platform: Platform, name: str, subject: str = "there is") -> None:
    """Raises UsageError for an unknown environment, unless errors in the platform hide which ones exist."""
    if (known := platform.environment_names) and name not in known:
        raise UsageError(f"{subject} no environment {name}; {suggestion(name, known, 'there are')}")


def read_sources(tree: SourceTree, seen: ValidTenantFiles | None = None) -> Sources:
    """Loads the catalogue and the platform. Calls with the same `seen` parse an unchanged tenant.yaml once."""
    catalogue, findings = load_catalogue(tree)
    platform, more = load_platform(tree, catalogue, seen)
    return Sources(tree, catalogue, platform, findings + more)
