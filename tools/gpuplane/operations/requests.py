"""Which commits an environment is to run next: from the main branch, from the environment before it, or
from its own past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpuplane.git.repository import Repository
from gpuplane.git.trees import owner_of
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.release import Release, TenantRelease
from gpuplane.operations.environments import Environments, Released

PLATFORM = ""
"""Among the parts of a release, which are otherwise tenants."""


@dataclass(frozen=True)
class Request:
    platform: str
    tenants: Mapping[str, TenantRelease]
    """Only `commit`, `newest` and `held` count. It names exactly the tenants of the platform commit."""
    held: bool = False
    whole: bool = True
    """False where one tenant was asked for, so that the refusals of others are not its concern."""
    older: Sequence[str] = ()
    """Parts that stay as they are, because what was offered is older."""


def unchanged(entry: TenantRelease) -> TenantRelease:
    """The request that gives an entry again, refusal included."""
    return TenantRelease(entry.refused or entry.commit, newest=entry.newest, held=entry.held)


def commits_of(release: Release) -> set[str]:
    own = (
        commit for entry in release.tenants.values() for commit in (entry.commit, entry.newest, entry.refused)
    )
    return {release.platform, *filter(None, own)}


def publishing(
    environments: Environments, head: str, current: Release | None, *, resume: bool, rewritten: bool
) -> Request:
    """Each part moves to the last commit that touched it, so one that touches no source changes nothing."""
    repository, names = environments.repository, environments.tenants_at(head)
    if current is None:
        return Request(head, dict.fromkeys(names, TenantRelease(head)))
    if current.held and not resume:
        raise RefusalError(
            f"{current.environment} is held by a rollback. Once the main branch is mended, publish with --resume."
        )
    known = commits_of(current)
    if ahead := repository.not_reached(head, known):
        if rewritten:
            return Request(head, dict.fromkeys(names, TenantRelease(head)))
        newer = [commit for commit in sorted(ahead) if repository.contains(commit, head)]
        if newer:
            raise RefusalError(
                f"{head[:12]} is older than {newer[0][:12]}, which {current.environment} already has."
            )
        raise RefusalError(
            f"{head[:12]} does not come after {min(ahead)[:12]}, which {current.environment} already has.\n"
            "Fetch the main branch. If its history was rewritten on purpose, publish with --rewritten."
        )
    touched = _last_touched(repository, head, known)

    def newest(part: str, *candidates: str | None) -> str:
        same = (each for each in candidates if each and not differs(repository, part, each, head))
        return touched.get(part) or next(same, head)

    tenants = {}
    for name in names:
        entry = current.tenant(name)
        if entry.held and not resume:
            tenants[name] = unchanged(entry)
        else:
            tenants[name] = TenantRelease(
                newest(name, entry.newest, entry.refused, entry.commit), newest=entry.newest
            )
    return Request(newest(PLATFORM, current.platform), tenants)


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
    environments: Environments, source: Release, current: Release | None, part: str | None
) -> Request:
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

    def forward(name: str, commit: str | None, own: str | None) -> bool:
        """Commits of a rewritten history count as newer: the environment before was moved to them on purpose."""
        if commit == own or own is None or (commit and not repository.contains(own, commit)):
            return True
        if differs(repository, name, commit, own):
            older.append(name)
        return False

    platform = current.platform if current else source.platform
    if not part and forward(PLATFORM, source.platform, platform):
        platform = source.platform
    tenants = {}
    for name in (
        current.tenants if current and platform == current.platform else environments.tenants_at(platform)
    ):
        entry, offered = current.tenant(name) if current else TenantRelease(), source.tenants.get(name)
        tenants[name] = unchanged(entry if part else replace(entry, refused=None))
        if offered and part in (None, name) and forward(name, offered.commit, entry.commit):
            # Sources that were rolled back there start and stop no run here either.
            newest = _later(repository, entry.newest, offered.newest)
            tenants[name] = TenantRelease(offered.commit, newest=newest)
    return Request(
        platform,
        tenants,
        held=bool(current and current.held and part is not None),
        whole=not part,
        older=older,
    )


def rolling_back(environments: Environments, env: str, tenant: str | None) -> Request:
    """To the latest release that ran older commits. So a second rollback goes further, not back again."""
    repository, lineage = environments.repository, environments.lineage(env)
    if (newest := next(lineage, None)) is None:
        raise RefusalError(f"{env} has not been published, so there is nothing to roll back.")
    current = newest.release
    if tenant and tenant not in current.tenants:
        raise UsageError(f"{env} has no tenant {tenant}; {suggestion(tenant, current.tenants, 'it has')}")

    def is_earlier(candidate: Released) -> bool:
        release = candidate.release
        pairs = {
            (current.tenants[name].commit, entry.commit)
            for name, entry in release.tenants.items()
            if name in current.tenants and tenant in (None, name)
        }
        pairs |= set() if tenant else {(current.platform, release.platform)}
        moved = [(now, then) for now, then in pairs if now != then]
        return bool(moved) and all(
            now and (repository.contains(now, then) if then else not tenant) for now, then in moved
        )

    if (target := next(filter(is_earlier, lineage), None)) is None:
        raise RefusalError(f"{env} has no earlier release{f' of {tenant}' if tenant else ''} to go back to.")
    base = current if tenant else target.release
    for name, entry in current.tenants.items():
        if name not in base.tenants and entry.runs:
            raise RefusalError(
                f"the release before has no tenant {name}, and a rollback stops no run: {name} has "
                f"{', '.join(entry.runs)}.\nRoll back single tenants with --tenant, or revert on the main branch."
            )
    tenants = {}
    for name in base.tenants:
        own = current.tenants.get(name)
        if own and tenant not in (None, name):
            tenants[name] = unchanged(own)
        else:
            # A tenant that comes back has no runs, until sources newer than its removal say so.
            newest_commit = (own.newest or own.commit) if own else current.platform
            held = bool(tenant or (own and own.held))
            tenants[name] = TenantRelease(
                target.release.tenants[name].commit, newest=newest_commit, held=held
            )
    return Request(base.platform, tenants, held=current.held or not tenant, whole=not tenant)


def _later(repository: Repository, one: str | None, other: str | None) -> str | None:
    return one if one and (not other or repository.contains(one, other)) else other
