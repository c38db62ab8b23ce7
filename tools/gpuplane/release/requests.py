"""Chooses the commits of the next release: from the main branch, or for one component.

The platform has one commit, and each tenant's Components have their own. As in `owner_of`, an `owner` here is a
tenant's name or `PLATFORM`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gpuplane.git.repository import Repository
from gpuplane.git.trees import owner_of
from gpuplane.load.components import load_components
from gpuplane.load.documents import declared_in
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import has_errors, listing, suggestion
from gpuplane.model.release import Release, TenantRelease
from gpuplane.model.tree import TENANT_FILE, walk
from gpuplane.release.versions import ABSENT, Versions, with_components
from gpuplane.workspace.branches import EnvironmentBranches

PLATFORM = ""
"""Stands for the platform team's sources, where a tenant's name would stand for its Components."""


@dataclass(frozen=True)
class ReleaseRequest:
    """The commits that a release is to be built from. The gate may still refuse some or all of them."""

    platform: str
    tenants: Mapping[str, TenantRelease]
    """All the tenants to release. Only the fields that `as_requested` gives are read."""
    paused: bool = False
    kept_files: Mapping[str, str] = field(default_factory=dict)
    for_one_tenant: bool = False
    """Whether a tenant or component was named. Other tenants that are refused or paused are then not reported."""
    not_promoted: Sequence[str] = ()
    """The owners and components that keep their commit, because the previous environment has an older one."""
    rolled_back: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """As in `Release`."""
    withdrawn: Mapping[str, TenantRelease] = field(default_factory=dict)
    """The tenants that a rollback takes out, with their `rolled_back` versions."""

    def with_tenant(self, name: str, entry: TenantRelease) -> "ReleaseRequest":
        return replace(self, tenants={**self.tenants, name: entry})


def as_requested(entry: TenantRelease) -> TenantRelease:
    """Returns the request that gives this entry again. For a refused tenant, it has the refused commits."""
    return TenantRelease(
        entry.refused or entry.commit,
        components=entry.refused_components if entry.refused else entry.components,
        rolled_back=entry.rolled_back,
        runs_pinned_until=entry.runs_pinned_until,
        paused=entry.paused,
        renamed_from=entry.renamed_from,
    )


def as_published(entry: TenantRelease) -> TenantRelease:
    """Returns the request for the commits that a tenant runs, without those that were refused."""
    return as_requested(replace(entry, refused=None))


def unchanged_request(release: Release) -> ReleaseRequest:
    """Returns the request that gives a release again."""
    tenants = {name: as_requested(entry) for name, entry in release.tenants.items()}
    return ReleaseRequest(
        release.platform,
        tenants,
        release.paused,
        release.kept_files,
        rolled_back=release.rolled_back,
        withdrawn=release.withdrawn,
    )


def commits_of(release: Release) -> set[str]:
    """Returns every commit of the main branch that a release names for its platform and tenants."""
    commits = {release.platform, *release.kept_files.values()}
    for entry in release.tenants.values():
        commits.update(filter(None, (entry.commit, entry.runs_pinned_until, entry.refused)))
        commits.update(filter(None, (*entry.components.values(), *entry.refused_components.values())))
    return commits


def require_released_tenant(release: Release, tenant: str | None) -> None:
    """Raises UsageError if a tenant is given that the release does not have."""
    if tenant and tenant not in release.tenants:
        help = suggestion(tenant, release.tenants, "it has")
        raise UsageError(f"{release.environment} has no tenant {tenant}; {help}")


def publish_request(
    branches: EnvironmentBranches, head: str, current: Release | None, *, resume: bool, rewritten: bool
) -> ReleaseRequest:
    """Returns the request for `publish`.

    Each owner moves to the last commit that touched its sources, so a commit that touches none changes nothing.
    """
    repository, names = branches.repository, branches.tenants_at(head)
    if current is None:
        return ReleaseRequest(head, dict.fromkeys(names, TenantRelease(head)))
    if current.paused and not resume:
        raise RefusalError(
            f"{current.environment} is paused by a rollback. Once the main branch is fixed, publish with --resume."
        )
    known = commits_of(current)
    if ahead := repository.not_reached(head, known):
        if not rewritten or not repository.not_reached(branches.main(), ahead):
            raise _not_forward(repository, head, ahead, current.environment)
        if not resume and (paused := [name for name in names if current.tenant(name).paused]):
            raise RefusalError(f"a rollback paused {listing(paused)} on the old history. Add --resume.")
        return ReleaseRequest(head, dict.fromkeys(names, TenantRelease(head)))
    touched, versions = _last_touched(repository, head, known), Versions(branches, current.environment, head)

    def latest(owner: str, *recorded: str | None) -> str:
        """Returns the last commit that touched the sources, or else a recorded one that has the same sources."""
        same = (old for old in recorded if old and not sources_differ(repository, owner, old, head))
        return touched.get(owner) or next(same, head)

    tenants = {}
    for name in names:
        entry = current.last_entry(name)
        # Sources that were edited back to what a rollback restored still count as newer, and unpin the runs.
        recorded = (entry.runs_pinned_until,) if entry.runs_pinned_until else (entry.refused, entry.commit)
        commit = latest(name, *recorded)
        if entry.components and repository.not_reached(commit, filter(None, entry.components.values())):
            commit = head
        wanted = TenantRelease(
            commit, runs_pinned_until=entry.runs_pinned_until, renamed_from=entry.renamed_from
        )
        is_paused = entry.paused and not resume
        tenants[name] = (
            as_requested(entry) if is_paused else versions.without_rolled_back(name, entry, wanted)
        )
    platform = latest(PLATFORM, current.platform)
    # Whether a folder is gone is read from the platform's commit, and its last file need not have been tenant.yaml.
    platform = platform if branches.tenants_at(platform) == names else head
    # A paused tenant's folder is not built, so no error would show that another tenant was moved into it.
    gone, tree = current.tenants.keys() - names, repository.sources(head)
    paths = (
        path for name in names if gone and tenants[name].paused for path, _ in walk(tree, f"tenants/{name}")
    )
    moved = sorted(
        gone & {name for path in paths for kind, name in declared_in(tree, path) if kind == "Tenant"}
    )
    tenants |= {name: as_published(current.tenants[name]) for name in moved}
    files = (f"tenants/{name}/{TENANT_FILE}" for name in moved)
    return ReleaseRequest(platform, tenants, kept_files={path: current.commit_of(path) for path in files})


def publish_component_request(
    branches: EnvironmentBranches, head: str, current: Release | None, tenant: str, name: str
) -> ReleaseRequest:
    """Returns the request for `publish` of one component."""
    if current is None or tenant not in current.tenants:
        raise RefusalError(
            f"the tenant {tenant} itself has not been published yet. Publish everything first."
        )
    if ahead := branches.repository.not_reached(head, commits_of(current)):
        raise _not_forward(branches.repository, head, ahead, current.environment)
    tree = branches.tree_at(current.platform, {tenant: TenantRelease(head)}, current.kept_files)
    # In sources with errors, the component could look removed.
    if tenant not in branches.tenants_at(head) or has_errors(load_components(tree, tenant, None).findings):
        raise RefusalError(f"the sources of {tenant} cannot be read at {head[:12]}. Run gpuplane check.")
    versions = Versions(branches, current.environment, current.platform)
    return component_request(versions, current, tenant, name, TenantRelease(head))


def _not_forward(repository: Repository, head: str, ahead: set[str], env: str) -> RefusalError:
    """Returns the error for a `head` that does not contain the published commits in `ahead`."""
    if newer := [commit for commit in sorted(ahead) if repository.contains(commit, head)]:
        return RefusalError(f"{head[:12]} is older than {newer[0][:12]}, which {env} already has.")
    return RefusalError(
        f"{head[:12]} does not come after {min(ahead)[:12]}, which {env} already has.\n"
        "Fetch the main branch. If its history was rewritten on purpose, publish with --rewritten."
    )


def sources_differ(repository: Repository, owner: str, one: str | None, other: str | None) -> bool:
    """Returns whether an owner's sources differ between two commits. None stands for no sources."""
    if one == other:
        return False
    old, new = (repository.sources(commit) if commit else repository.files(None) for commit in (one, other))
    folder = f"tenants/{owner}" if owner else ""
    if owner and old.id_of(folder) == new.id_of(folder):
        return False
    return any(owner_of(path) == owner for path in old.differences(new, folder))


def _last_touched(repository: Repository, head: str, known: set[str]) -> dict[str, str]:
    """Returns the last commit that touched each owner's sources, among those newer than the `known` ones.

    A change that was reverted counts too, or a late job could still publish it.
    """
    touched: dict[str, str] = {}
    for commit, parent in repository.first_parents(head):
        if commit in known or parent is None:
            break
        for path in repository.sources(parent).differences(repository.sources(commit)):
            if (owner := owner_of(path)) is not None:
                touched.setdefault(owner, commit)
        if not known.isdisjoint(map(str, repository.commit(commit).parent_ids)):
            break
    return touched


def component_request(
    versions: Versions, current: Release, tenant: str, name: str, offered: TenantRelease
) -> ReleaseRequest:
    """Returns the request that takes one component from `offered`, and leaves all else as it is."""
    own, commit = current.tenants[tenant], offered.commit_of(name)
    version = versions.of(tenant, offered, name)
    if commit is None or (version == versions.of(tenant, own, name) == ABSENT and name not in own.components):
        help = suggestion(name, versions.components(tenant, offered, offered.commit), "it has")
        raise UsageError(f"{tenant} has no component {name} for {current.environment}; {help}")
    if version != versions.of(tenant, own, name):
        if (own.runs_pinned_until or offered.runs_pinned_until) and not versions.is_service(
            tenant, name, own, offered
        ):
            raise RefusalError(
                f"a rollback keeps the runs and volumes of {tenant} as they are, and {name} is one.\n"
                f"Release all of {tenant} first (publish needs --resume). What was rolled back stays out."
            )
        own = with_components(as_published(own), {name: commit})
    return replace(unchanged_request(current), for_one_tenant=True).with_tenant(tenant, as_requested(own))


def newest_pin(repository: Repository, commit: str, *pins: str | None) -> str | None:
    """Returns the newest of the pins that come after a commit, or None.

    A pin in a history that was since rewritten could never be reached again, so it is dropped.
    """
    newest = commit
    for pin in filter(None, pins):
        if repository.contains(pin, newest):
            newest = pin
    return None if newest == commit else newest
