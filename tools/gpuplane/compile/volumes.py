"""Finds the volumes that components mount."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gpuplane.model import rules
from gpuplane.model.components import Contracted, Placed
from gpuplane.model.findings import Finding, Origin, suggestion


def with_volumes(
    placed: Sequence[Placed], data: Mapping[str, Placed], is_refused: Callable[[str], bool]
) -> tuple[list[Placed], list[Finding]]:
    """Gives each component the volumes that it mounts, from the `data` of its tenant in its environment.

    A component that mounts a refused volume is left out, with no finding of its own.
    """
    resolved, findings = [], []
    for item in placed:
        component, wanted = item.contracted.component, _wanted(item.contracted)
        volumes = {}
        for name, place in wanted.items():
            if name in data and data[name].cluster is item.cluster:
                volumes[name] = data[name].contracted.parameters
            elif name in data:
                message = (
                    f"volume {name} is in cluster {data[name].cluster.name}, "
                    f"and {component.name} runs in {item.cluster.name}"
                )
                help = "hardware decides the cluster"
                findings.append(component.finding(rules.WRONG_CLUSTER, message, place, help))
            elif not is_refused(name):
                message = f"{component.tenant} has no volume {name} in {component.env}"
                help = suggestion(name, data, "it has")
                findings.append(component.finding(rules.UNKNOWN_VOLUME, message, place, help))
        if len(volumes) == len(wanted):
            resolved.append(replace(item, volumes=volumes) if volumes else item)
    return resolved, findings


def _wanted(item: Contracted) -> dict[str, Origin]:
    """Returns the volumes named by the type's `volumes` and by each trait's `volume`, with their places."""
    at, at_trait = item.component.at, item.component.at_trait
    return {
        str(parameters["volume"]): at_trait(trait.name, "volume")
        for trait, parameters in item.traits
        if "volume" in parameters
    } | {name: at("volumes", name, on_key=True) for name in item.parameters.get("volumes", {})}
