"""Chooses the commits of the next release: from the main branch, or from the previous environment.

The platform has one commit, and each tenant's Components have their own. As in `owner_of`, an `owner` here is a
tenant's name or `PLATFORM`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpuplane.git.repository import Repository
from gpuplane.git.trees import owner_of
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing, suggestion
from gpuplane.model.release import Release, TenantRelease
from gpuplane.workspace.branches import EnvironmentBranches

PLATFORM = ""
"""Stands for the platform team's sources, where a tenant's name would stand for its Components."""


@dataclass(frozen=True)
class ReleaseRequest:
    """The commits that a release is to be built from. The gate may still refuse some or all of them."""

    platform: str
    tenants: Mapping[str, TenantRelease]
    """Exactly the tenants of the platform commit. Only `commit`, `runs_pinned_until` and `paused` are read."""
    paused: bool = False
    for_one_tenant: bool = False
    """Whether `--tenant` was given. Other tenants that are refused or paused are then not reported."""
    not_promoted: Sequence[str] = ()
    """The owners that keep their commit, because the previous environment has an older one."""


def as_requested(entry: TenantRelease) -> TenantRelease:
    """Returns the request that gives this entry again. For a refused tenant, it has the refused commit."""
    commit = entry.refused or entry.commit
    return TenantRelease(commit, runs_pinned_until=entry.runs_pinned_until, paused=entry.paused)


def commits_of(release: Release) -> set[str]:
    """Returns every commit of the main branch that a release names for its platform and tenants."""
    commits = {release.platform}
    for entry in release.tenants.values():
        commits.update(filter(None, (entry.commit, entry.runs_pinned_until, entry.refused)))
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
    touched = _last_touched(repository, head, known)

    def latest(owner: str, *recorded: str | None) -> str:
        """Returns the last commit that touched the sources, or else a recorded one that has the same sources."""
        same = (old for old in recorded if old and not sources_differ(repository, owner, old, head))
        return touched.get(owner) or next(same, head)

    tenants = {}
    for name in names:
        entry = current.tenant(name)
        # Sources that were edited back to what a rollback restored still count as newer, and unpin the runs.
        recorded = (entry.runs_pinned_until,) if entry.runs_pinned_until else (entry.refused, entry.commit)
        wanted = TenantRelease(latest(name, *recorded), runs_pinned_until=entry.runs_pinned_until)
        tenants[name] = as_requested(entry) if entry.paused and not resume else wanted
    return ReleaseRequest(latest(PLATFORM, current.platform), tenants)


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


def promote_request(
    branches: EnvironmentBranches, origin: Release, current: Release | None, only: str | None
) -> ReleaseRequest:
    """Returns the request for `promote`, from the previous environment's release `origin`.

    `only` is the one owner to promote, or None for everything.
    """
    repository, not_promoted = branches.repository, []
    require_released_tenant(origin, only)
    if only and (current is None or only not in current.tenants):
        raise RefusalError(
            f"the tenant {only} itself has not been promoted yet. Promote with --platform first."
        )

    def is_forward(owner: str, commit: str, own: str | None) -> bool:
        """Returns whether `commit` is no older than `own`. An older one with other sources goes in `not_promoted`.

        Commits of a rewritten history count as newer, as the previous environment was moved to them on purpose.
        """
        if commit == own or own is None or not repository.contains(own, commit):
            return True
        if sources_differ(repository, owner, commit, own):
            not_promoted.append(owner)
        return False

    platform = current.platform if current else origin.platform
    if not only and is_forward(PLATFORM, origin.platform, platform):
        platform = origin.platform
    tenants = {}
    for name in (
        current.tenants if current and platform == current.platform else branches.tenants_at(platform)
    ):
        entry, incoming = current.tenant(name) if current else TenantRelease(), origin.tenant(name)
        tenants[name] = as_requested(entry if only else replace(entry, refused=None))
        if incoming.commit and only in (None, name) and is_forward(name, incoming.commit, entry.commit):
            # Sources that were rolled back in the previous environment start and stop no run here either.
            pin = _newest_pin(
                repository, incoming.commit, entry.runs_pinned_until, incoming.runs_pinned_until
            )
            tenants[name] = TenantRelease(incoming.commit, runs_pinned_until=pin)
    paused = bool(current and current.paused and only is not None)
    return ReleaseRequest(platform, tenants, paused, for_one_tenant=bool(only), not_promoted=not_promoted)


def _newest_pin(repository: Repository, commit: str, *pins: str | None) -> str | None:
    """Returns the newest of the pins that come after a commit, or None.

    A pin in a history that was since rewritten could never be reached again, so it is dropped.
    """
    newest = commit
    for pin in filter(None, pins):
        if repository.contains(pin, newest):
            newest = pin
    return None if newest == commit else newest
