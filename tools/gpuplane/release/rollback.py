"""Which commits an environment is to run next, from its own past."""

from gpuplane.git.repository import Repository
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.release import Release, TenantRelease
from gpuplane.release.requests import ReleaseRequest, unchanged
from gpuplane.workspace.branches import EnvironmentBranches


def rollback_target(environments: EnvironmentBranches, env: str, tenant: str | None) -> Release:
    """The latest release that ran older commits. So a second rollback goes further, not back again."""
    lineage = (each.release for each in environments.lineage(env))
    if (current := next(lineage, None)) is None:
        raise RefusalError(f"{env} has not been published, so there is nothing to roll back.")
    if tenant and tenant not in current.tenants:
        raise UsageError(f"{env} has no tenant {tenant}; {suggestion(tenant, current.tenants, 'it has')}")
    for release in lineage:
        if _is_earlier(environments.repository, release, current, tenant):
            return release
    raise RefusalError(f"{env} has no earlier release{f' of {tenant}' if tenant else ''} to go back to.")


def _is_earlier(repository: Repository, release: Release, current: Release, tenant: str | None) -> bool:
    """Some part is older and none is newer. Having no components yet is older, but no target by itself."""
    pairs = {
        (current.tenants[name].commit, entry.commit)
        for name, entry in release.tenants.items()
        if name in current.tenants and tenant in (None, name)
    }
    if not tenant:
        pairs.add((current.platform, release.platform))
    moved = [(now, then) for now, then in pairs if now != then]
    return bool(moved) and all(
        now and (repository.contains(now, then) if then else not tenant) for now, then in moved
    )


def rolling_back(current: Release, target: Release, tenant: str | None) -> ReleaseRequest:
    base = current if tenant else target
    for name, entry in current.tenants.items():
        if name not in base.tenants and entry.runs:
            raise RefusalError(
                f"the release before has no tenant {name}, and a rollback stops no run: {name} has "
                f"{', '.join(entry.runs)}.\nRoll back single tenants with --tenant, or revert on the main branch."
            )
    tenants = {}
    for name in base.tenants:
        own = current.tenants.get(name)
        if own is None:
            # A tenant that comes back has no runs, until sources newer than its removal say so.
            tenants[name] = TenantRelease(target.tenants[name].commit, runs_pinned_until=current.platform)
        elif tenant in (None, name):
            runs_pinned_until, paused = own.runs_pinned_until or own.commit, own.paused or bool(tenant)
            tenants[name] = TenantRelease(
                target.tenants[name].commit, runs_pinned_until=runs_pinned_until, paused=paused
            )
        else:
            tenants[name] = unchanged(own)
    return ReleaseRequest(base.platform, tenants, paused=current.paused or not tenant, whole=not tenant)
