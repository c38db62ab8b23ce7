"""Chooses the commits of a rollback, from an environment's own earlier releases."""

from dataclasses import replace

from gpuplane.git.repository import Repository
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.release import Release, TenantRelease
from gpuplane.release.platform_versions import record_after_rollback
from gpuplane.release.renames import as_named_in
from gpuplane.release.requests import (
    ReleaseRequest,
    as_published,
    as_requested,
    newest_pin,
    require_released_tenant,
    unchanged_request,
)
from gpuplane.release.versions import ABSENT, STOPPED, Versions, with_components
from gpuplane.workspace.branches import EnvironmentBranches


def rollback_target(
    branches: EnvironmentBranches, env: str, tenant: str | None, component: str | None
) -> Release:
    """Returns the latest release that ran older commits. So a second rollback goes further back."""
    if (published := branches.current(env)) is None:
        raise RefusalError(f"{env} has not been published, so there is nothing to roll back.")
    current, repository = published.release, branches.repository
    require_released_tenant(current, tenant)
    versions = Versions(branches, env, current.platform)
    while published := published.earlier():
        release = as_named_in(published.release, current)
        if tenant and component:
            own, then = current.tenants[tenant], release.tenant(tenant)
            if _has_earlier_service(repository, versions, tenant, component, own, then):
                return release
        elif _is_earlier(repository, versions, release, current, tenant):
            return release if tenant else published.release
    if tenant and component and versions.of(tenant, own := current.tenants[tenant], component) == ABSENT:
        help = suggestion(component, versions.components(tenant, own, own.commit), "it has")
        raise UsageError(f"{tenant} has no component {component} in {env}; {help}")
    subject = f" of {tenant}/{component}" if component else f" of {tenant}" if tenant else ""
    raise RefusalError(f"{env} has no earlier release{subject} to go back to.")


def _has_earlier_service(
    repository: Repository,
    versions: Versions,
    tenant: str,
    name: str,
    own: TenantRelease,
    then: TenantRelease,
) -> bool:
    """Returns whether an entry has an older version of a service, which was not rolled back itself."""
    if not versions.is_service(tenant, name, own, then):
        raise RefusalError(
            f"{tenant}/{name} is no service, and a rollback leaves runs and volumes as they are.\n"
            "Change it on the main branch."
        )
    old, now = then.commit_of(name), own.commit_of(name)
    passed_over = (ABSENT, STOPPED, versions.of(tenant, own, name), *own.rolled_back.get(name, ()))
    return bool(
        old and now and versions.of(tenant, then, name) not in passed_over and repository.contains(now, old)
    )


def _is_earlier(
    repository: Repository, versions: Versions, release: Release, current: Release, tenant: str | None
) -> bool:
    """Returns whether some of a release's commits are older than the current ones, and none is newer.

    A tenant that had no components yet counts as older, except in a rollback of that tenant alone.
    """
    pairs: set[tuple[str | None, str | None]] = set()
    for name, entry in release.tenants.items():
        if (own := current.tenants.get(name)) and tenant in (None, name):
            if (own.components or entry.components) and not versions.differing(name, own, entry):
                continue
            pairs.add((own.commit, entry.commit))
            pairs.update(
                (own.commit_of(key), entry.commit_of(key)) for key in (*own.components, *entry.components)
            )
    if not tenant:
        pairs.add((current.platform, release.platform))
        pairs.update(
            (current.commit_of(path), release.commit_of(path))
            for path in (*current.kept_files, *release.kept_files)
        )
    moved = [(now, then) for now, then in pairs if (now or None) != (then or None)]
    return bool(moved) and all(
        now and (repository.contains(now, then) if then else not tenant) for now, then in moved
    )


def rollback_request(
    branches: EnvironmentBranches,
    current: Release,
    target: Release,
    tenant: str | None,
    component: str | None,
) -> ReleaseRequest:
    """Returns the request that takes one service, one tenant or everything back to `target`.

    For a tenant or everything, it also pins the runs and volumes, and pauses publishing.
    """
    require_released_tenant(current, tenant)
    current = current if tenant else as_named_in(current, target)
    versions = Versions(branches, current.environment, current.platform)
    if tenant and component and (commit := target.tenants[tenant].commit_of(component)):
        entry = current.tenants[tenant]
        wanted = versions.after_rollback(
            tenant, entry, with_components(as_published(entry), {component: commit})
        )
        return replace(unchanged_request(current), for_one_tenant=True).with_tenant(tenant, wanted)
    base = current if tenant else target
    for name, entry in current.tenants.items():
        if name not in base.tenants and entry.runs:
            raise RefusalError(
                f"the previous release has no tenant {name}, and a rollback stops no run: {name} has "
                f"{', '.join(entry.runs)}.\nRoll back single tenants with --tenant, or revert on the main branch."
            )
    tenants = {}
    for name in base.tenants:
        own, then = current.tenants.get(name), target.tenant(name)
        names = {**then.renamed_from, **current.tenant(name).renamed_from}
        wanted = TenantRelease(then.commit, components=then.components, renamed_from=names)
        if own is None:
            # A tenant that comes back has no runs until its sources are newer than its removal.
            tenants[name] = replace(wanted, runs_pinned_until=current.platform)
        elif tenant in (None, name):
            pin = own.runs_pinned_until or own.commit or next(filter(None, own.components.values()), None)
            pin = pin and (newest_pin(branches.repository, pin, *own.components.values()) or pin)
            wanted = replace(wanted, runs_pinned_until=pin, paused=own.paused or bool(tenant))
            tenants[name] = versions.after_rollback(name, own, wanted)
        else:
            tenants[name] = as_requested(own)
    paused = current.paused or not tenant
    record = current.rolled_back if tenant else record_after_rollback(branches.repository, current, target)
    withdrawn = {
        name: versions.after_rollback(name, entry, TenantRelease())
        for name, entry in current.tenants.items()
        if name not in tenants
    }
    request = ReleaseRequest(base.platform, tenants, paused, base.kept_files, for_one_tenant=bool(tenant))
    return replace(request, rolled_back=record, withdrawn=withdrawn)
