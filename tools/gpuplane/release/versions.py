"""Tells the versions of single components apart, and keeps those that were rolled back out of later releases.

A version is the component's `run_name`, which is a hash of its spec in one environment, or `STOPPED`
or `ABSENT`.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from gpuplane.load.catalogue import load_catalogue
from gpuplane.load.components import load_components
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Component
from gpuplane.model.errors import OutsideError
from gpuplane.model.release import Release, TenantRelease
from gpuplane.workspace.branches import EnvironmentBranches

ABSENT, STOPPED = "absent", "stopped"


class Versions:
    """Reads components as they are in one environment. `platform` is the commit whose catalogue says what each is."""

    def __init__(self, branches: EnvironmentBranches, env: str, platform: str) -> None:
        self._branches, self._env, self._platform = branches, env, platform
        self._read: dict[tuple[str, str | None], dict[str, Component | None]] = {}

    def components(
        self, tenant: str, entry: TenantRelease, commit: str | None
    ) -> dict[str, Component | None]:
        """Returns a tenant's components at one commit, if that is not gone. A stopped one is None."""
        if (tenant, commit) not in self._read:
            found = self._read[tenant, commit] = {}
            tree = self._branches.tree_at(
                self._platform, {tenant: replace(entry, commit=commit, components={})}
            )
            with suppress(OutsideError):
                sources = load_components(tree, tenant, None)
                found |= dict.fromkeys(sources.stopped)
                found |= {item.name: item for item in sources.components if item.env == self._env}
        return self._read[tenant, commit]

    def _component(self, tenant: str, entry: TenantRelease, name: str) -> Component | None:
        return self.components(tenant, entry, entry.commit_of(name)).get(name)

    def of(self, tenant: str, entry: TenantRelease, name: str) -> str:
        """Returns the version of a component that an entry's commits have."""
        if component := self._component(tenant, entry, name):
            return component.run_name
        return STOPPED if name in self.components(tenant, entry, entry.commit_of(name)) else ABSENT

    def differing(self, tenant: str, one: TenantRelease, other: TenantRelease) -> list[str]:
        """Lists the components that have different versions in two entries."""
        names = {*one.components, *other.components}
        for entry in (one, other) if one.commit != other.commit else ():
            names.update(self.components(tenant, entry, entry.commit))
        pairs = {name: {self.of(tenant, one, name), self.of(tenant, other, name)} for name in sorted(names)}
        return [name for name, both in pairs.items() if len(both) > 1 and both != {ABSENT, STOPPED}]

    def is_service(self, tenant: str, name: str, *entries: TenantRelease) -> bool:
        """Says whether a component is a service or a schedule in each of the entries that has it."""
        for component in filter(None, (self._component(tenant, entry, name) for entry in entries)):
            found = self._catalogue.types.get(component.type)
            if not found or found.chosen_by(component.parameters).lifecycle != "service":
                return False
        return True

    @cached_property
    def _catalogue(self) -> Catalogue:
        return load_catalogue(self._branches.repository.sources(self._platform))[0]

    def after_rollback(self, tenant: str, own: TenantRelease, wanted: TenantRelease) -> TenantRelease:
        """Returns `wanted`, with a record of the services' versions that going there from `own` takes out."""
        record = dict(own.rolled_back)
        for name in self.differing(tenant, own, wanted):
            if self.is_service(tenant, name, own, wanted):
                versions = {*record.get(name, ()), self.of(tenant, own, name)} - {
                    self.of(tenant, wanted, name)
                }
                record[name] = tuple(sorted(versions))
        return replace(wanted, rolled_back=record)

    def without_rolled_back(self, tenant: str, own: TenantRelease, wanted: TenantRelease) -> TenantRelease:
        """Returns `wanted`, in which a service whose version was rolled back here stays as it is in `own`."""
        repository, staying = self._branches.repository, {}
        for name, versions in own.rolled_back.items():
            commit = own.commit_of(name) or ""
            # A release cannot name a commit of a history that was since rewritten.
            other = wanted.commit or commit
            is_known = not commit or repository.contains(other, commit) or repository.contains(commit, other)
            if is_known and self.of(tenant, wanted, name) in versions:
                staying[name] = commit
        return with_components(replace(wanted, rolled_back=own.rolled_back), staying)

    def still_rolled_back(
        self, tenant: str, own: TenantRelease, wanted: TenantRelease
    ) -> Mapping[str, Sequence[str]]:
        """Returns the record of `wanted`, less the services that move on to another version."""
        return {
            name: versions
            for name, versions in wanted.rolled_back.items()
            if self.of(tenant, own, name) in (*versions, self.of(tenant, wanted, name))
        }


def with_components(entry: TenantRelease, commits: Mapping[str, str]) -> TenantRelease:
    """Returns an entry in which some components come from other commits."""
    merged = sorted({**entry.components, **commits}.items())
    return replace(
        entry, components={name: commit for name, commit in merged if commit != (entry.commit or "")}
    )


def kept_out(release: Release, tenants: Collection[str] | None) -> list[tuple[str | None, str]]:
    """Lists what stays behind because of a rollback: services with their tenant, and the platform's files."""
    found: list[tuple[str | None, str]] = [
        (None, path) for path in release.rolled_back if path in release.kept_files
    ]
    return found + [
        (tenant, name)
        for tenant, entry in release.tenants.items()
        if tenants is None or tenant in tenants
        for name in sorted(entry.rolled_back.keys() & entry.components.keys())
    ]
