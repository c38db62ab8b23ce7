"""The last check of every build: compares the branch before and after, and refuses each loss without a cause.

A run is lost if it goes, moves or changes by a byte. A service or volume is lost if it goes or moves. The causes are:

- its author changed, stopped or removed it. For a service, that includes a rollback to older sources;
- its tenant's whole folder was removed;
- for a service or volume, its Cluster names the old address in `movedFrom`.

Earlier checks explain the known ways to lose work. This one looks only at the result, and so also finds the others.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

from gpuplane.load.components import components_in
from gpuplane.load.published import PublishedWorkloads
from gpuplane.model import rules
from gpuplane.model.components import Component
from gpuplane.model.errors import OutsideError
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.manifests import Manifest, is_network, place_of
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import TENANT_FILE, walk
from gpuplane.pipeline.results import Publishable
from gpuplane.pipeline.sources import Sources


def check_losses(
    sources: Sources, before: PublishedState, after: Publishable, tenants: Collection[str] | None
) -> Iterator[Finding]:
    """Checks the given tenants, or all that are published. The findings refuse the platform."""
    for name in before.release.tenants:
        if tenants is not None and name not in tenants:
            continue
        if name in sources.platform.tenants:
            yield from _TenantLosses(sources, before, after, name).check()
        else:
            yield from _check_folder_is_gone(sources, name, before.release.environment)


def _check_folder_is_gone(sources: Sources, tenant: str, env: str) -> Iterator[Finding]:
    tree = sources.tree
    folders = [f"{top}/{tenant}" for top in tree.entries("") if top.lower() == "tenants"]
    if left := next((path for folder in folders for path, _ in walk(tree, folder)), None):
        path = f"tenants/{tenant}/{TENANT_FILE}"
        message = f"the published tenant {tenant} has lost this file, but {left} is still there"
        help = "restore this file; to remove the tenant and end its work, remove its whole folder"
        yield Finding(rules.WORK_LOST, message, Origin(path), help, envs=(env,))


class _TenantLosses:
    """Compares the files of one tenant's components."""

    def __init__(self, sources: Sources, before: PublishedState, after: Publishable, name: str) -> None:
        self._sources, self._before, self._after = sources, before, after
        self._tenant, self._env = sources.platform.tenants[name], before.release.environment
        self._published = PublishedWorkloads(before, name, sources.catalogue)

    def check(self) -> Iterator[Finding]:
        published, tenant = self._published, self._tenant
        others = set(published.others())
        for path in published.files:
            is_run = path not in others
            if (is_run or not is_network(path)) and (loss := self._loss(path, is_run)):
                work = published.manifest(path)
                name = f"{tenant.name}/{work.component_name}"
                message = f"the published {work.noun} {name} would {loss} in {self._env}, and its author did not ask"
                help = "undo this change, or first release the component with stopped: true"
                yield Finding(
                    rules.WORK_LOST, message, tenant.origin.at("metadata", "name"), help, envs=(self._env,)
                )

    def _loss(self, path: str, is_run: bool) -> str | None:
        """Says what would happen to a published file without a cause, or returns None."""
        published, cluster = self._published, place_of(path)[0] or ""
        if path not in self._after.files:
            return None if self._author_asked(published.manifest(path)) else f"leave the cluster {cluster}"
        if is_run and self._after.files[path] != published.files[path]:
            return "change"
        now, server = (
            self._sources.platform.clusters.get(cluster),
            self._before.release.clusters[cluster].server,
        )
        if now is None or not now.takes_over(server, is_run=is_run):
            return f"leave the cluster at {server}"
        # A tenant that has only ever had this namespace needs no parsing.
        if [*published.entry.namespaces] != [namespace := self._tenant.namespace(self._env)]:
            was = published.manifest(path).objects[0]["metadata"]["namespace"]
            return None if was == namespace else f"leave the namespace {was}"
        return None

    def _author_asked(self, work: Manifest) -> bool:
        """Says whether the sources that are released no longer have a component as it is published."""
        if self._tenant.name in self._after.refused or (
            self._published.pinned and work.lifecycle != "service"
        ):
            return False
        if (now := self._declared.get(work.component_name)) is None:
            return True
        if work.lifecycle == "run":
            return now.run_name != work.name
        # If its Cluster is only renamed, the old Application would delete the objects that the new one applies.
        server = self._before.release.clusters[work.cluster or ""].server
        clusters = self._sources.platform.clusters.values()
        if any(cluster.server == server and cluster.name != work.cluster for cluster in clusters):
            return False
        return now.run_name != self._declared_before.get(now.name, now).run_name

    @cached_property
    def _declared(self) -> dict[str, Component]:
        return components_in(self._sources.tree, self._tenant.name, self._env)

    @cached_property
    def _declared_before(self) -> dict[str, Component]:
        """Returns the published sources. After history was rewritten they may be gone, and then show no edit."""
        with suppress(OutsideError):
            return components_in(self._before.sources, self._tenant.name, self._env)
        return {}
