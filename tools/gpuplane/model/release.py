"""What an environment has published: the content of `release.yaml`, and the files beside it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import orjson

from gpuplane.model.manifests import workloads_folder
from gpuplane.model.quantities import Resources
from gpuplane.model.tree import SourceTree
from gpuplane.model.values import Json

RELEASE_FILE = "release.yaml"
FORMAT = 1


@dataclass(frozen=True)
class PublishedRun:
    name: str
    cluster: str

    def path(self, tenant: str) -> str:
        return f"{workloads_folder(self.cluster, tenant)}/{self.name}.yaml"


@dataclass(frozen=True)
class TenantRelease:
    commit: str | None = None
    """Where its Components come from. None until some have been published."""
    runs: Mapping[str, PublishedRun] = field(default_factory=dict)
    """By component."""
    runs_pinned_until: str | None = None
    """Set by a rollback: its runs and volumes stay as they are until its sources reach this commit again."""
    refused: str | None = None
    """A commit that the gate refused, so that its workloads are still those that were published before."""
    paused: bool = False
    namespaces: Sequence[str] = ()
    """All that it has had. They outlive it."""
    left_behind: Sequence[Json] = ()
    """Its data objects that are no longer rendered, and so are still in the cluster as they were."""


@dataclass(frozen=True)
class ClusterRelease:
    server: str
    promised: Mapping[str, Resources]
    """Guarantees and spare capacity by hardware, for the environments that share the cluster."""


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
    argocd_namespace: str
    clusters: Mapping[str, ClusterRelease]
    tenants: Mapping[str, TenantRelease]
    paused: bool = False
    """Set by a rollback, against automatic publishing."""
    removed: Mapping[str, str] = field(default_factory=dict)
    """The namespaces that removed tenants left, each with its tenant."""
    withdrawn: Mapping[str, TenantRelease] = field(default_factory=dict)
    """Tenants that only a rollback took out. They count as removed if they are still gone at `newest`."""

    def tenant(self, name: str) -> TenantRelease:
        return self.tenants.get(name) or TenantRelease()


@dataclass(frozen=True)
class PublishedState:
    release: Release
    tree: SourceTree
    """The environment's files as they were released, without later edits by hand."""
    pinned: frozenset[str] = frozenset()
    """Tenants whose sources are older than their published runs and volumes, which therefore stay."""


def checksum(document: Json) -> str:
    """Besides showing damage, it makes any two proposals conflict, so that git cannot merge them into a
    release that nobody gated."""
    return hashlib.sha256(orjson.dumps(document, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
