"""Finds the tenants and components that an environment should have, and words the error for any other name."""

from collections.abc import Sequence
from pathlib import Path

from gpuplane.compile.flavors import with_flavor_names
from gpuplane.compile.queues import queues_path
from gpuplane.live.desired import Desired
from gpuplane.live.status.trials import has_trials
from gpuplane.load.components import components_in, load_components
from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.manifests import Manifest, shared_folder, workloads_folder
from gpuplane.model.platform import Tenant
from gpuplane.model.values import Json
from gpuplane.pipeline.sources import read_sources


class Expectation:
    """The tenants and components that one environment should have."""

    def __init__(self, root: Path, desired: Desired) -> None:
        self._tree, self._desired = FolderTree(root), desired
        self.platform, self.catalogue = desired.platform, desired.catalogue
        self.is_published = desired.commit is not None
        env = self.platform.environments[desired.env]
        queues = {
            cluster.name: manifest.objects
            for cluster in env.clusters
            for manifest in desired.manifests(cluster.name, shared_folder(cluster.name))
            if manifest.path == queues_path(cluster.name)
        }
        self.env = with_flavor_names(env, self.platform, queues)
        self.tenants = {
            name: tenant for name, tenant in self.platform.tenants.items() if tenant.clusters(env)
        }

    def tenant(self, name: str) -> Tenant:
        """Returns a tenant of the environment. Raises UsageError for any other name."""
        if name in self.tenants:
            return self.tenants[name]
        unpublished = read_sources(self._tree).platform.tenants.get(name)
        if unpublished and unpublished.quota.get(self.env.name):
            raise UsageError(f"{name} is in the working tree, and not yet published to {self.env.name}")
        raise UsageError(f"{self.env.name} has no tenant {name}; {suggestion(name, self.tenants, 'it has')}")

    def unknown(self, tenant: str, component: str, known: Sequence[str]) -> UsageError:
        """Returns the error for a component that is neither expected nor in the cluster."""
        env, written = self.env.name, load_components(self._tree, tenant, None).components
        if self.is_published and any((source.name, source.env) == (component, env) for source in written):
            return UsageError(f"{tenant}/{component} is in the working tree, and not yet published to {env}")
        help = suggestion(component, known, "it has")
        return UsageError(f"{tenant} has no component {component} in {env}, or it is stopped; {help}")

    def components(self, cluster: str, tenant: str) -> list[Manifest]:
        """Returns the manifests of a tenant's components in one cluster."""
        return self._desired.manifests(cluster, workloads_folder(cluster, tenant))

    def parameters(self, tenant: str, manifests: Sequence[Manifest]) -> dict[str, Json]:
        """Returns what a tenant's authors wrote, by run. Only a tenant that has runs with trials is read."""
        wanted = {manifest.name for manifest in manifests if any(map(has_trials, manifest.objects))}
        found: dict[str, Json] = {}
        # After a rollback, runs are newer than the published sources. Equal names mean equal parameters.
        for tree in (self._desired.sources, self._tree):
            if wanted - found.keys():
                sources = components_in(tree, tenant, self.env.name).values()
                found |= {source.run_name: source.parameters for source in sources}
        return found
