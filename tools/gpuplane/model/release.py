"""What an environment has published."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from gpuplane.model.tree import SourceTree


@dataclass(frozen=True)
class PublishedRun:
    name: str
    cluster: str


@dataclass(frozen=True)
class TenantRelease:
    commit: str | None
    """Where its Components come from. None if all that it has had so far were refused."""
    runs: Mapping[str, PublishedRun] = field(default_factory=dict)
    """By component."""
    newest: str | None = None
    """After a rollback, the newer commit that its runs and volumes still come from."""
    refused: str | None = None
    """A commit that the gate refused, so that its workloads stay as they were published before."""


@dataclass(frozen=True)
class Release:
    environment: str
    version: str
    """Of gpuplane."""
    date: date
    """The day for which waivers were judged."""
    previous: str | None
    """The commit of the environment's branch that it was built on."""
    platform: str
    tenants: Mapping[str, TenantRelease]
    held: bool = False
    """Set by a rollback, against automatic publishing."""
    namespaces: Mapping[str, str] = field(default_factory=dict)
    """Every namespace that has been published, with its tenant. They outlive their tenants."""
    removed: Mapping[str, str] = field(default_factory=dict)
    """Tenants that are gone, with the newest commit known when they went."""


@dataclass(frozen=True)
class Published:
    release: Release
    tree: SourceTree
    """The files of the environment's branch."""
    pinned: frozenset[str] = frozenset()
    """Tenants whose sources are older than their published runs and volumes, which therefore stay."""
    kept: frozenset[str] = frozenset()
    """Tenants whose workloads all stay, whatever their sources say."""

    def runs(self, tenant: str) -> Mapping[str, PublishedRun]:
        return self.release.tenants[tenant].runs if tenant in self.release.tenants else {}
