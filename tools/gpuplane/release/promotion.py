"""Chooses the commits of a promotion, from the previous environment's release."""

from dataclasses import replace

from gpuplane.model.errors import RefusalError
from gpuplane.model.release import Release, TenantRelease
from gpuplane.release.platform_versions import record_after_promotion
from gpuplane.release.requests import (
    PLATFORM,
    ReleaseRequest,
    as_published,
    as_requested,
    component_request,
    newest_pin,
    require_released_tenant,
    sources_differ,
    unchanged_request,
)
from gpuplane.release.versions import Versions, with_components
from gpuplane.workspace.branches import EnvironmentBranches


def promote_request(
    branches: EnvironmentBranches,
    origin: Release,
    current: Release | None,
    only: str | None,
    component: str | None = None,
) -> ReleaseRequest:
    """Returns the request for `promote`, from the previous environment's release `origin`.

    `only` is the one owner to promote, or None for everything. `component` is the one of its components to promote.
    """
    require_released_tenant(origin, only)
    if only and (current is None or only not in current.tenants):
        raise RefusalError(
            f"the tenant {only} itself has not been promoted yet. Promote with --platform first."
        )
    promotion = _Promotion(branches, current or replace(origin, tenants={}, paused=False, rolled_back={}))
    return (
        promotion.of_component(origin, only, component) if only and component else promotion.of(origin, only)
    )


class _Promotion:
    """Moves the parts of one release forward."""

    def __init__(self, branches: EnvironmentBranches, current: Release) -> None:
        self._repository, self._current = branches.repository, current
        self._versions = Versions(branches, current.environment, current.platform)
        self._not_promoted: list[str] = []

    def of(self, origin: Release, only: str | None) -> ReleaseRequest:
        current, tenants = self._current, {}
        base = (
            origin if not only and self._is_forward(PLATFORM, origin.platform, current.platform) else current
        )
        for name in base.tenants:
            own, incoming = current.last_entry(name), origin.tenant(name)
            if incoming.components and not incoming.commit:
                # All that it has there was released by name.
                incoming = replace(
                    incoming, commit=own.commit, components={**own.components, **incoming.components}
                )
            is_offered = only in (None, name) and (incoming.commit or incoming.components)
            if is_offered and self._is_forward(name, incoming.commit, own.commit):
                tenants[name] = self._tenant(name, own, incoming)
            else:
                tenants[name] = as_requested(own) if only else as_published(own)
        record = current.rolled_back if base is current else {}
        kept = {path: self._newer_file(path, commit) for path, commit in base.kept_files.items()}
        if base is origin and only is None:
            record = record_after_promotion(self._repository, current, origin)
            kept |= {path: current.commit_of(path) for path in record}
        paused = current.paused and only is not None
        return ReleaseRequest(base.platform, tenants, paused, kept, bool(only), self._not_promoted, record)

    def _newer_file(self, path: str, commit: str) -> str:
        """Returns the commit for a file that the previous environment kept, so that the file does not go back."""
        own = self._current.commit_of(path)
        is_here = self._is_older(commit, own) and self._repository.sources(own).id_of(path)
        return own if is_here and self._current.tenants else commit

    def of_component(self, origin: Release, tenant: str, name: str) -> ReleaseRequest:
        own, incoming = self._current.tenants[tenant], origin.tenants[tenant]
        if self._has_newer(tenant, name, own, incoming):
            return replace(
                unchanged_request(self._current), for_one_tenant=True, not_promoted=self._not_promoted
            )
        return component_request(self._versions, self._current, tenant, name, incoming)

    def _tenant(self, tenant: str, own: TenantRelease, incoming: TenantRelease) -> TenantRelease:
        commit = incoming.commit
        # Sources that were rolled back in the previous environment start and stop no run here either.
        pin = commit and newest_pin(
            self._repository, commit, own.runs_pinned_until, incoming.runs_pinned_until
        )
        names = {**incoming.renamed_from, **own.renamed_from}
        wanted = TenantRelease(
            commit, components=incoming.components, runs_pinned_until=pin, renamed_from=names
        )
        staying = {
            name: own_commit
            for name in sorted({*own.components, *incoming.components})
            if self._has_newer(tenant, name, own, incoming) and (own_commit := own.commit_of(name))
        }
        return self._versions.without_rolled_back(tenant, own, with_components(wanted, staying))

    def _has_newer(self, tenant: str, name: str, own: TenantRelease, incoming: TenantRelease) -> bool:
        """Says whether a component comes from a newer commit here. If it differs too, it is noted as not promoted."""
        if not self._is_older(incoming.commit_of(name), own.commit_of(name)):
            return False
        if self._versions.of(tenant, own, name) != self._versions.of(tenant, incoming, name):
            self._not_promoted.append(f"{tenant}/{name}")
        return True

    def _is_forward(self, owner: str, commit: str | None, own: str | None) -> bool:
        """Says whether `commit` is no older than `own`. An older one with other sources is noted as not promoted."""
        if not self._is_older(commit, own):
            return True
        if sources_differ(self._repository, owner, commit, own):
            self._not_promoted.append(owner)
        return False

    def _is_older(self, commit: str | None, own: str | None) -> bool:
        """Commits of a rewritten history count as newer, as the previous environment was moved to them on purpose."""
        if commit is None or not own or commit == own:
            return False
        return commit == "" or self._repository.contains(own, commit)
