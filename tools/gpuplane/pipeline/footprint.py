"""Summarises components for the site: what each is, and which resources it asks for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpuplane.model.components import Component
from gpuplane.model.findings import Origin
from gpuplane.model.manifests import Manifest
from gpuplane.model.quantities import Resources, total


@dataclass(frozen=True)
class Footprint:
    """One component in one environment. Its only parameter is the image, so it has nothing secret."""

    tenant: str
    env: str
    name: str
    origin: Origin
    type: str
    traits: Sequence[str]
    image: str | None
    demand: Mapping[str, tuple[Resources, Resources]]
    """What it asks for at its fewest and its most replicas, by hardware. Empty if no pods were rendered."""


def footprints(components: Sequence[Component], manifests: Sequence[Manifest]) -> Iterator[Footprint]:
    """Yields the footprint of each of one tenant's components in one environment."""
    by_component = {
        manifest.component_name: manifest.workloads for manifest in manifests if manifest.workloads
    }
    for component in components:
        workloads, demand = by_component.get(component.name, ()), {}
        for hardware in sorted({workload.hardware for workload in workloads}):
            own = [workload for workload in workloads if workload.hardware == hardware]
            demand[hardware] = (
                total(workload.least for workload in own),
                total(workload.most for workload in own),
            )
        image = str(component.parameters["image"]) if demand and "image" in component.parameters else None
        identity = component.tenant, component.env, component.name, component.document
        yield Footprint(*identity, component.type, list(component.traits), image, demand)
