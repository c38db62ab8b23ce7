"""Lists a component's final values, and where each came from."""

from collections.abc import Iterator, Sequence
from typing import Any

from gpuplane.explain.results import Value
from gpuplane.load.positions import lines_at
from gpuplane.model.claims import claims_in, pod_settings_for
from gpuplane.model.components import SIZE_FIELDS, Component, Contracted, Placed
from gpuplane.model.findings import KeyPath, Origin
from gpuplane.model.hardware import PodSettings, variable_entry
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Platform
from gpuplane.model.pods import containers
from gpuplane.model.quantities import readable
from gpuplane.model.tree import SourceTree
from gpuplane.model.values import Json, dig, dotted, map_scalars


def values_of(
    tree: SourceTree, component: Component, contracted: Contracted | None, placed: Placed | None
) -> list[Value]:
    """Lists the values that are written, then those that placement chose, then the defaults.

    If the contract refuses the component, only what is written is known.
    """
    final = contracted.parameters if contracted else component.parameters
    traits = {trait.name: values for trait, values in contracted.traits} if contracted else component.traits
    written: list[tuple[KeyPath, Any, Origin]] = []
    defaults: list[Value] = []
    for trait, values in [("", final), *traits.items()]:
        given, prefix = (component.traits[trait], ("traits", trait)) if trait else (component.parameters, ())
        # A trait is listed even if it has no parameters.
        leaves: list[tuple[KeyPath, Any]] = list(_leaves(map_scalars(values, str)))
        for path, value in leaves or ([((), {})] if trait else []):
            if dig(given, path) is None:
                reason = f"the default of {trait or component.type}"
                defaults.append(Value(dotted((*prefix, *path)), value, "default", reason))
            else:
                origin = component.at_trait(trait, *path) if trait else component.at(*path)
                written.append(((*prefix, *path), value, origin))
    lines, result = lines_at(tree, [origin for _, _, origin in written]), []
    for path, value, origin in sorted(written, key=lambda row: lines[row[2]]):
        reason = f"perEnv.{component.env}" if origin.path[1:2] == ("perEnv",) else ""
        result.append(
            Value(dotted(path), value, "perEnv" if reason else "file", reason, origin.file, lines[origin])
        )
    chosen = [value for value in _chosen(placed) if value.name not in final] if placed else []
    return [*result, *chosen, *defaults]


def platform_values(
    tree: SourceTree, platform: Platform, own: Sequence[Manifest], all_of_tenant: Sequence[Manifest]
) -> list[Value]:
    """Lists what a component's pods have from the `pods` of their Cluster, Hardware and storage classes."""
    claims, found = claims_in(all_of_tenant, platform.clusters), {}
    for manifest in (manifest for manifest in own if manifest.published is None):
        for workload in manifest.workloads:
            for pods in workload.pod_sets:
                for layer in pod_settings_for(manifest, workload, pods, claims, platform):
                    for path, value in _in_effect(layer, pods.template):
                        found[path] = value, layer.owner, layer.origin.at(*path, on_key=True)
    lines = lines_at(tree, [origin for _, _, origin in found.values()])
    return [
        Value(dotted(("pods", *path)), value, "platform", owner, origin.file, lines[origin])
        for path, (value, owner, origin) in found.items()
    ]


def _in_effect(layer: PodSettings, template: Json) -> Iterator[tuple[KeyPath, Any]]:
    """Yields those of the declared values that a pod has, with their paths below `pods`."""
    pod = template["spec"]
    if layer.runtime_class and layer.runtime_class == pod.get("runtimeClassName"):
        yield ("runtimeClass",), layer.runtime_class
        for name in sorted(layer.overhead.keys() & pod.get("overhead", {}).keys()):
            yield ("overhead", name), pod["overhead"][name]
    for field, declared in (("labels", layer.labels), ("annotations", layer.annotations)):
        for key, text in declared.items():
            if dig(template, ("metadata", field, key)) == text:
                yield (field, key), text
    variables = [variable for container in containers(pod) for variable in container.get("env") or ()]
    for name, value in layer.variables.items():
        if variable_entry(name, value) in variables:
            yield ("envVars", name), value


def _leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yields the innermost values with their paths. A list of scalars counts as one value."""
    if isinstance(value, dict) and (value or not path):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    else:
        yield path, value


def _chosen(placed: Placed) -> Iterator[Value]:
    """Yields the values that placement would choose if the author gave none."""
    if not (placement := placed.placement):
        return
    item, hardware, tenant = placed.contracted, placement.hardware, placed.tenant
    if "gpuMemory" in item.parameters:
        reason = f"the best fit for gpuMemory among {tenant.name}'s hardware"
    elif tenant.quota[placed.env.name][hardware.name].default:
        reason = f"{tenant.name}'s default hardware"
    else:
        reason = f"{tenant.name}'s only hardware {'with' if hardware.gpus else 'without'} GPUs"
    yield Value("hardware", hardware.name, "placement", reason, tenant.origin.file)
    if item.component.raw_objects:  # Their author gives each pod's size.
        return
    if item.type.spans_nodes:
        yield Value("nodes", placement.pods, "placement", "the fewest that have enough GPUs")
    share = f"its {'GPUs' if hardware.gpus else 'cores'}' share of one {hardware.name} node"
    runtime = placed.cluster.runtime_of(hardware)
    for name in ("cpu", "memory", *hardware.extras):
        reason = "the default without GPUs" if name == "cpu" and not hardware.gpus else share
        if runtime and name in runtime.overhead and hardware.gpus:
            reason += ", with the RuntimeClass's overhead"
        if name in placement.budget:
            yield Value(
                SIZE_FIELDS.get(name, name), readable(name, placement.budget[name]), "placement", reason
            )
    if placement.priority == item.type.priority:
        reason = f"the default of {item.type.name}"
    elif item.type.outranks_runs:
        reason = "the platform's highest, for a service"
    else:
        reason = "the platform's default"
    yield Value("priority", placement.priority, "placement", reason)
