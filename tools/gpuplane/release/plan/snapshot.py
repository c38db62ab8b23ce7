"""An environment before or after a change. A plan compares two of these."""

from collections.abc import Iterable, Mapping
from functools import cache

from gpuplane.load.components import components_in
from gpuplane.load.published import read_manifest
from gpuplane.model.capacity import Cohort
from gpuplane.model.components import Component
from gpuplane.model.manifests import PLACEHOLDER, Manifest, is_network, place_of
from gpuplane.model.platform import Quota
from gpuplane.model.quantities import UNIT
from gpuplane.model.release import TenantRelease
from gpuplane.pipeline.sources import Sources


class Snapshot:
    """One environment's files and their sources. A file is parsed on first use, as a change reaches few tenants."""

    def __init__(
        self, sources: Sources, env: str, files: Mapping[str, bytes], entries: Mapping[str, TenantRelease]
    ) -> None:
        self.sources, self.entries, self.platform, self.env = sources, entries, sources.platform, env
        self.files, self.paths = files, paths_by_tenant(sorted(files))
        environment, settings = self.platform.environments.get(env), self.platform.settings
        self.clusters = {cluster.name: cluster for cluster in environment.clusters} if environment else {}
        self.priorities = settings.priorities if settings else {}
        self.manifest, self.run_names = cache(self._manifest), cache(self._run_names)
        self.catalogue, self.declared = sources.catalogue, cache(self._declared)
        self.cohort = Cohort(self.platform, environment) if environment else None

    def _manifest(self, path: str) -> Manifest:
        runs = self.entries.get(place_of(path)[1] or "", TenantRelease()).runs.values()
        is_run = any(path.endswith(f"/{run.name}.yaml") for run in runs)
        return read_manifest(self.env, path, self.files[path], self.sources.catalogue, is_run=is_run)

    def _run_names(self, tenant: str) -> dict[str, str]:
        """Returns the `run_name` of each of a tenant's components. It changes only when the author edits one."""
        return {name: component.run_name for name, component in self.declared(tenant).items()}

    def _declared(self, tenant: str) -> dict[str, Component]:
        """Returns the sources of a tenant's components, by name."""
        return components_in(self.sources.tree, tenant, self.env)

    def manifests(self, paths: Iterable[str]) -> list[Manifest]:
        """Parses those of the files that this snapshot has."""
        return [self.manifest(path) for path in paths if path in self.files]

    def quotas(self, tenant: str) -> Mapping[str, Quota]:
        """Returns a tenant's quotas in this environment, by hardware."""
        found = self.platform.tenants.get(tenant)
        return found.quota.get(self.env, {}) if found else {}

    def components(self, tenant: str) -> list[Manifest]:
        """Parses the files of a tenant's components, without their NetworkPolicies."""
        paths = self.paths.get(tenant, ())
        return [self.manifest(path) for path in paths if place_of(path)[2] and not is_network(path)]

    def gpus(self, hardware: str, resources: Mapping[str, int]) -> int:
        """Returns the number of that hardware's GPUs among some resources."""
        found = self.platform.hardware.get(hardware)
        return resources.get(found.resource or "", 0) // UNIT if found else 0

    def cost(self, hardware: str, gpus: int) -> float | None:
        """Returns what the GPUs cost for an hour, or None if the hardware has no price."""
        found = self.platform.hardware.get(hardware)
        price = found.price_per_hour if found else None
        return 0.0 if not gpus else None if price is None else round(price * gpus, 4)

    def size(self, manifest: Manifest) -> str:
        """Describes a component's size for a summary, such as " on 2 to 4 h100 GPUs"."""
        if not manifest.workloads:
            return ""
        hardware = manifest.workloads[0].hardware
        least = sum(self.gpus(hardware, workload.least) for workload in manifest.workloads)
        most = sum(self.gpus(hardware, workload.most) for workload in manifest.workloads)
        if not most:
            return f" on {hardware}"
        return f" on {least}{f' to {most}' if most > least else ''} {hardware} GPU{'' if most == 1 else 's'}"


def paths_by_tenant(paths: Iterable[str]) -> dict[str | None, list[str]]:
    """Groups the paths of manifests by tenant. Those that belong to no tenant are under None."""
    grouped: dict[str | None, list[str]] = {}
    for path in paths:
        if not path.endswith(PLACEHOLDER):
            grouped.setdefault(place_of(path)[1], []).append(path)
    return grouped
