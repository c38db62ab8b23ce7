"""What a component takes in one environment. It holds no parameter but the image, and so nothing secret."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpuplane.model.components import Component
from gpuplane.model.findings import Origin
from gpuplane.model.manifests import Manifest
from gpuplane.model.quantities import Resources, total


@dataclass(frozen=True)
class Footprint:
    tenant: str
    env: str
    name: str
    origin: Origin
    type: str
    traits: Sequence[str]
    image: str | None
    demand: Mapping[str, tuple[Resources, Resources]]
    """By hardware, at its fewest and its most replicas. Empty if it has no pods, or could not be rendered."""


def footprints(components: Sequence[Component], manifests: Sequence[Manifest]) -> Iterator[Footprint]:
    """For one tenant in one environment."""
    workloads = {each.component_name: each.workloads for each in manifests if each.workloads}
    for each in components:
        demand = {}
        for hardware in sorted({workload.hardware for workload in workloads.get(each.name, ())}):
            own = [workload for workload in workloads[each.name] if workload.hardware == hardware]
            demand[hardware] = total(one.least for one in own), total(one.most for one in own)
        image = str(each.parameters["image"]) if demand and "image" in each.parameters else None
        yield Footprint(
            each.tenant, each.env, each.name, each.document, each.type, list(each.traits), image, demand
        )
