"""One side of a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gpuplane.model.components import Component
from gpuplane.model.manifests import Manifest, is_network, place_of
from gpuplane.model.platform import Platform, Quota
from gpuplane.model.pods import Workload
from gpuplane.model.quantities import UNIT


@dataclass(frozen=True)
class Side:
    """One environment's files and their sources. Files are parsed only for the tenants that a change reaches."""

    env: str
    platform: Platform
    files: Mapping[str, bytes]
    paths: Mapping[str | None, Sequence[str]]
    """By tenant."""
    manifest: Callable[[str], Manifest]
    written: Callable[[str], Mapping[str, Component]]
    """A tenant's components, by name."""

    def quotas(self, tenant: str) -> Mapping[str, Quota]:
        found = self.platform.tenants.get(tenant)
        return found.quota.get(self.env, {}) if found else {}

    def components(self, tenant: str) -> list[Manifest]:
        paths = self.paths.get(tenant, ())
        return [self.manifest(path) for path in paths if place_of(path)[2] and not is_network(path)]

    def gpus(self, hardware: str, resources: Mapping[str, int]) -> int:
        found = self.platform.hardware.get(hardware)
        return resources.get(found.resource or "", 0) // UNIT if found else 0

    def cost(self, hardware: str, gpus: int) -> float | None:
        found = self.platform.hardware.get(hardware)
        price = found.price_per_hour if found else None
        return 0.0 if not gpus else None if price is None else round(price * gpus, 4)

    def size(self, workloads: Sequence[Workload]) -> str:
        """For summaries: " on 2 to 4 h100 GPUs"."""
        if not workloads:
            return ""
        hardware = workloads[0].hardware
        least = sum(self.gpus(hardware, each.least) for each in workloads)
        most = sum(self.gpus(hardware, each.most) for each in workloads)
        if not most:
            return f" on {hardware}"
        return f" on {least}{f' to {most}' if most > least else ''} {hardware} GPU{'' if most == 1 else 's'}"
