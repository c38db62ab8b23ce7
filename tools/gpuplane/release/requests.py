"""Which commits an environment is to run next: from the main branch, or from the environment before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpuplane.git.repository import Repository
from gpuplane.git.trees import owner_of
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import listing, suggestion
from gpuplane.model.release import Release, TenantRelease
from gpuplane.workspace.branches import EnvironmentBranches

PLATFORM = ""
"""Among the parts of a release, which are otherwise tenants."""


@dataclass(frozen=True)
class ReleaseRequest:
    platform: str
    tenants: Mapping[str, TenantRelease]
    """Only `commit`, `newest` and `held` count. It names exactly the tenants of the platform commit."""
    paused: bool = False
    whole: bool = True
    """False where one tenant was asked for, so that the refusals of others are not its concern."""
    older: Sequence[str] = ()
    """Parts that stay as they are, because what was offered is older."""


def unchanged(entry: TenantRelease) -> TenantRelease:
    """The request that gives an entry again, refusal included."""
    return TenantRelease(
        entry.refused or entry.commit, runs_pinned_until=entry.runs_pinned_until, paused=entry.paused
    )


def commits_of(release: Release) -> set[str]:
    own = (
        commit
        for entry in release.tenants.values()
        for commit in (entry.commit, entry.runs_pinned_until, entry.refused)
    )
    return {release.platform, *filter(None, own)}


def publishing(
    environments: EnvironmentBranches, head: str, current: Release | None, *, resume: bool, rewritten: bool
) -> ReleaseRequest:
    """Each part moves to the last commit that touched it, so one that touches no source changes nothing."""
    repository, names = environments.repository, environments.tenants_at(head)
    if current is None:
        return ReleaseRequest(head, dict.fromkeys(names, TenantRelease(head)))
    if current.paused and not resume:
        raise RefusalError(
            f"{current.environment} is held by a rollback. Once the main branch is mended, publish with --resume."
        )
    known = commits_of(current)
    if ahead := repository.not_reached(head, known):
        if not rewritten or not repository.not_reached(environments.main(), ahead):
            raise _not_forward(repository, head, ahead, current.environment)
        if not resume and (paused := [name for name in names if current.tenant(name).paused]):
            raise RefusalError(f"a rollback holds {listing(paused)} at the old history. Add --resume.")
        return ReleaseRequest(head, dict.fromkeys(names, TenantRelease(head)))
    touched = _last_touched(repository, head, known)

    def latest(part: str, *recorded: str | None) -> str:
        same = (each for each in recorded if each and not differs(repository, part, each, head))
        return touched.get(part) or next(same, head)

    tenants = {}
    for name in names:
        entry = current.tenant(name)
        # Sources that were changed back to those of a rollback are newer all the same, and end its pin.
        recorded = (entry.runs_pinned_until,) if entry.runs_pinned_until else (entry.refused, entry.commit)
        wanted = TenantRelease(latest(name, *recorded), runs_pinned_until=entry.runs_pinned_until)
        tenants[name] = unchanged(entry) if entry.paused and not resume else wanted
    return ReleaseRequest(latest(PLATFORM, current.platform), tenants)


def _not_forward(repository: Repository, head: str, ahead: set[str], env: str) -> RefusalError:
    if newer := [commit for commit in sorted(ahead) if repository.contains(commit, head)]:
        return RefusalError(f"{head[:12]} is older than {newer[0][:12]}, which {env} already has.")
    return RefusalError(
        f"{head[:12]} does not come after {min(ahead)[:12]}, which {env} already has.\n"
        "Fetch the main branch. If its history was rewritten on purpose, publish with --rewritten."
    )


def differs(repository: Repository, part: str, one: str | None, other: str | None) -> bool:
    if one == other:
        return False
    old, new = (repository.sources(commit) if commit else repository.files(None) for commit in (one, other))
    folder = f"tenants/{part}" if part else ""
    if part and old.id_of(folder) == new.id_of(folder):
        return False
    return any(owner_of(path) == part for path in old.differences(new, folder))


def _last_touched(repository: Repository, head: str, known: set[str]) -> dict[str, str]:
    """A change that was reverted counts too, or a late job could still publish it."""
    touched: dict[str, str] = {}
    for commit, parent in repository.first_parents(head):
        if commit in known or parent is None:
            break
        for path in repository.sources(parent).differences(repository.sources(commit)):
            if (part := owner_of(path)) is not None:
                touched.setdefault(part, commit)
        if any(str(each) in known for each in repository.commit(commit).parent_ids):
            break
    return touched


def promoting(
    environments: EnvironmentBranches, source: Release, current: Release | None, part: str | None
) -> ReleaseRequest:
    """`part` is a tenant, the platform, or None for everything."""
    repository, older = environments.repository, []
    if part and part not in source.tenants:
        raise UsageError(
            f"{source.environment} has no tenant {part}; {suggestion(part, source.tenants, 'it has')}"
        )
    if part and (current is None or part not in current.tenants):
        raise RefusalError(
            f"the tenant {part} itself has not been promoted yet. Promote with --platform first."
        )

    def forward(name: str, commit: str, own: str | None) -> bool:
        """Commits of a rewritten history count as newer: the environment before was moved to them on purpose."""
        if commit == own or own is None or not repository.contains(own, commit):
            return True
        if differs(repository, name, commit, own):
            older.append(name)
        return False

    platform = current.platform if current else source.platform
    if not part and forward(PLATFORM, source.platform, platform):
        platform = source.platform
    same_platform = current and platform == current.platform
    tenants = {}
    for name in current.tenants if current and same_platform else environments.tenants_at(platform):
        entry, offered = current.tenant(name) if current else TenantRelease(), source.tenant(name)
        tenants[name] = unchanged(entry if part else replace(entry, refused=None))
        if offered.commit and part in (None, name) and forward(name, offered.commit, entry.commit):
            # Sources that were rolled back there start and stop no run here either.
            runs_pinned_until = _furthest_ahead(
                repository, offered.commit, entry.runs_pinned_until, offered.runs_pinned_until
            )
            tenants[name] = TenantRelease(offered.commit, runs_pinned_until=runs_pinned_until)
    paused = bool(current and current.paused and part is not None)
    return ReleaseRequest(platform, tenants, paused=paused, whole=not part, older=older)


def _furthest_ahead(repository: Repository, commit: str, *pins: str | None) -> str | None:
    """A pin in a history that was since rewritten could never be reached again, and is dropped."""
    furthest = commit
    for pin in filter(None, pins):
        if repository.contains(pin, furthest):
            furthest = pin
    return None if furthest == commit else furthest
