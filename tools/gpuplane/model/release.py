"""What an environment has published.

A release is one commit on the environment's branch, with the rendered files and `release.yaml`. `Release` is the
record in that file. `PublishedState` is the record together with its commit and files, and is what a build is given.
`workspace/release_file.py` reads and writes the record. Where a field has another key there, its docstring says so.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from gpuplane.model.manifests import workloads_folder
from gpuplane.model.quantities import Resources
from gpuplane.model.tree import SourceTree
from gpuplane.model.values import Json

RELEASE_FILE = "release.yaml"


@dataclass(frozen=True)
class PublishedRun:
    """A run that is on the environment's branch. It is stored as CLUSTER/NAME."""

    name: str
    cluster: str

    def path(self, tenant: str) -> str:
        """Returns the path of the run's file on the branch."""
        return f"{workloads_folder(self.cluster, tenant)}/{self.name}.yaml"


@dataclass(frozen=True)
class TenantRelease:
    """One tenant's entry in `release.yaml`."""

    commit: str | None = None
    """The commit of the main branch that its Components come from. None until some have been published."""
    components: Mapping[str, str] = field(default_factory=dict)
    """The components that come from another commit, each with that commit. It is "" for one that is left out."""
    rolled_back: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The versions of each service that a rollback took out. Stored as `rolledBack`. See `release/versions.py`."""
    runs: Mapping[str, PublishedRun] = field(default_factory=dict)
    """Its published runs, by component."""
    runs_pinned_until: str | None = None
    """The commit that it was rolled back from. Stored as `newest`.

    Its runs and volumes stay as they are until `commit` reaches this one again, so that older sources start, stop
    and shrink nothing.
    """
    refused: str | None = None
    """A commit that was requested and that the gate refused. Its workloads are still those of `commit`."""
    refused_components: Mapping[str, str] = field(default_factory=dict)
    """The `components` that were requested with `refused`. Stored as `refusedComponents`."""
    paused: bool = False
    """Whether `publish` leaves this tenant out, from `rollback --tenant` until `--resume`. Stored as `held`.

    This has nothing to do with a Tenant's `state: held`.
    """
    namespaces: Sequence[str] = ()
    """All the namespaces that it has had. They stay in the cluster after it is removed."""
    left_behind: Sequence[Json] = ()
    """Its data objects that are no longer rendered, but are still in the cluster. Stored as `leftBehind`."""
    renamed_from: Mapping[str, str] = field(default_factory=dict)
    """Its other names, each with the namespace that it kept. Stored as `renamedFrom`.

    In a commit from the other side of a rename, its Components are in the folder of that name.
    """
    folders: Sequence[Json] = ()
    """The latest `folder`s of each `component`, each with a hash of its `work`. See `pipeline/folders.py`."""

    def commit_of(self, component: str) -> str | None:
        """Returns the commit that one of its components comes from."""
        return self.components.get(component, self.commit)


@dataclass(frozen=True)
class ClusterRelease:
    """One cluster's entry in `release.yaml`."""

    server: str
    promised: Mapping[str, Resources]
    """Guarantees and spare capacity, by hardware. Other environments on the cluster are checked against them."""


@dataclass(frozen=True)
class Release:
    """The record in `release.yaml`. It has all that is needed to render the release again."""

    environment: str
    version: str
    """The version of gpuplane that made it. Stored as `gpuplane`."""
    date: date
    """The day for which waivers were checked."""
    platform: str
    """The commit of the main branch that the platform team's sources come from, with every tenant.yaml."""
    argocd_namespace: str
    """Stored as `argocdNamespace`."""
    previous: str | None = None
    """The commit of the environment's branch that it was built on."""
    kept_files: Mapping[str, str] = field(default_factory=dict)
    """The platform's files that were refused or rolled back, each with its older commit. Stored as `keptFiles`."""
    rolled_back: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The versions of each of the platform's files that a rollback took out. Stored as `rolledBack`."""
    digest: str | None = field(default=None, compare=False)
    """A hash of the synced folders as gpuplane wrote them. Releases of gpuplane 0.1 have none."""
    clusters: Mapping[str, ClusterRelease] = field(default_factory=dict)
    tenants: Mapping[str, TenantRelease] = field(default_factory=dict)
    paused: bool = False
    """Whether `publish` is refused, from a rollback of the whole environment until `--resume`. Stored as `held`."""
    removed: Mapping[str, str] = field(default_factory=dict)
    """The namespaces that removed tenants left, each with its tenant. A new tenant gets one only by adopting it."""
    withdrawn: Mapping[str, TenantRelease] = field(default_factory=dict)
    """The tenants that are gone only because the platform was rolled back to before they were added.

    They are expected back, so their namespaces are not in `removed`. Here `runs_pinned_until` is the last platform
    commit that had the tenant. One that is still gone when the platform is past that commit counts as removed.
    """

    def last_entry(self, name: str) -> TenantRelease:
        """Returns a tenant's entry. For one that is withdrawn, it has only the versions that were rolled back."""
        return self.tenants.get(name) or TenantRelease(
            rolled_back=self.withdrawn.get(name, TenantRelease()).rolled_back
        )

    def commit_of(self, path: str) -> str:
        """Returns the commit that one of the platform's files comes from."""
        return self.kept_files.get(path, self.platform)

    def tenant(self, name: str) -> TenantRelease:
        """Returns a tenant's entry, or an empty one if the release does not have the tenant."""
        return self.tenants.get(name) or TenantRelease()


@dataclass(frozen=True)
class PublishedState:
    """A release as it is on the environment's branch: its record, its commit and its files."""

    release: Release
    commit: str | None
    """The commit that gpuplane made. What later commits change, merges included, is an edit by hand.

    It is None only in the empty state that a first release is built on.
    """
    tree: SourceTree
    """The files of that commit, and so without later edits by hand."""
    sources: SourceTree
    """The sources that it was rendered from."""
    earlier: Callable[[], "PublishedState | None"]
    """Returns the release that it was built on."""
    pinned: frozenset[str] = frozenset()
    """The tenants that are about to be built from sources older than their `runs_pinned_until`.

    That build keeps their runs and volumes as they are. This is not stored: each new release works it out.
    """

    def last_with(self, tenant: str) -> "PublishedState | None":
        """Returns the latest release that had a tenant: this one, or an earlier one."""
        state: PublishedState | None = self
        while state and tenant not in state.release.tenants:
            state = state.earlier()
        return state
