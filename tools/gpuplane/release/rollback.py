"""Chooses the commits of a rollback, from an environment's own earlier releases."""

from gpuplane.git.repository import Repository
from gpuplane.model.errors import RefusalError
from gpuplane.model.release import Release, TenantRelease
from gpuplane.release.requests import ReleaseRequest, as_requested, require_released_tenant
from gpuplane.workspace.branches import EnvironmentBranches


def rollback_target(branches: EnvironmentBranches, env: str, tenant: str | None) -> Release:
    """Returns the latest release that ran older commits. So a second rollback goes further back."""
    if (published := branches.current(env)) is None:
        raise RefusalError(f"{env} has not been published, so there is nothing to roll back.")
    current = published.release
    require_released_tenant(current, tenant)
    while published := branches.at(env, published.release.previous):
        if _is_earlier(branches.repository, published.release, current, tenant):
            return published.release
    raise RefusalError(f"{env} has no earlier release{f' of {tenant}' if tenant else ''} to go back to.")


def _is_earlier(repository: Repository, release: Release, current: Release, tenant: str | None) -> bool:
    """Returns whether some of a release's commits are older than the current ones, and none is newer.

    A tenant that had no components yet counts as older, except in a rollback of that tenant alone.
    """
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


def rollback_request(current: Release, target: Release, tenant: str | None) -> ReleaseRequest:
    """Returns the request that takes one tenant, or everything, back to `target`.

    It pins their runs and volumes, and pauses publishing.
    """
    base = current if tenant else target
    for name, entry in current.tenants.items():
        if name not in base.tenants and entry.runs:
            raise RefusalError(
                f"the previous release has no tenant {name}, and a rollback stops no run: {name} has "
                f"{', '.join(entry.runs)}.\nRoll back single tenants with --tenant, or revert on the main branch."
            )
    tenants = {}
    for name in base.tenants:
        own = current.tenants.get(name)
        if own is None:
            # A tenant that comes back has no runs until its sources are newer than its removal.
            tenants[name] = TenantRelease(target.tenants[name].commit, runs_pinned_until=current.platform)
        elif tenant in (None, name):
            pin, paused = own.runs_pinned_until or own.commit, own.paused or bool(tenant)
            tenants[name] = TenantRelease(target.tenants[name].commit, runs_pinned_until=pin, paused=paused)
        else:
            tenants[name] = as_requested(own)
    return ReleaseRequest(base.platform, tenants, current.paused or not tenant, for_one_tenant=bool(tenant))
