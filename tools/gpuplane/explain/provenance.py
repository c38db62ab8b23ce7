"""A component's final values, and where each came from."""

from collections.abc import Iterator
from typing import Any

from gpuplane.explain.results import Value
from gpuplane.load.positions import lines_at
from gpuplane.model.components import Component, Contracted, Placed
from gpuplane.model.findings import KeyPath, Origin
from gpuplane.model.quantities import readable
from gpuplane.model.tree import SourceTree
from gpuplane.model.values import dig, dotted, map_scalars


def values_of(
    tree: SourceTree, component: Component, contracted: Contracted | None, placed: Placed | None
) -> list[Value]:
    """Of one that its contract refuses, only what was written is known."""
    final = contracted.parameters if contracted else component.parameters
    traits = {trait.name: values for trait, values in contracted.traits} if contracted else component.traits
    rows: list[tuple[KeyPath, Any, Origin | str]] = []
    for path, value in _leaves(final):
        is_written = dig(component.parameters, path) is not None
        rows.append((path, value, component.at(*path) if is_written else f"the default of {component.type}"))
    for name, values in traits.items():
        for path, value in list(_leaves(values)) or [((), {})]:
            is_written = dig(component.traits[name], path) is not None
            origin = component.at_trait(name, *path) if is_written else f"the default of {name}"
            rows.append((("traits", name, *path), value, origin))
    lines = lines_at(tree, [origin for _, _, origin in rows if isinstance(origin, Origin)])
    written, defaults = [], []
    for path, value, origin in rows:
        name, plain = dotted(path), map_scalars(value, str)
        if isinstance(origin, str):
            defaults.append(Value(name, plain, "default", origin))
        elif origin.path[1:2] == ("perEnv",):
            written.append(
                Value(name, plain, "perEnv", f"perEnv.{component.env}", origin.file, lines[origin])
            )
        else:
            written.append(Value(name, plain, "file", "", origin.file, lines[origin]))
    chosen = [each for each in _chosen(placed) if each.name not in final] if placed else []
    return [*sorted(written, key=lambda each: each.line or 0), *chosen, *defaults]


def _leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """A list of scalars is one value."""
    if isinstance(value, dict) and (value or not path):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(item, (*path, index))
    else:
        yield path, value


def _chosen(placed: Placed) -> Iterator[Value]:
    """What placement decides where the author has not."""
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
        yield Value("nodes", placement.pods, "placement", "the fewest that hold its GPUs")
    share = f"its {'GPUs' if hardware.gpus else 'cores'}' share of one {hardware.name} node"
    for name in ("cpu", "memory"):
        reason = "the default without GPUs" if name == "cpu" and not hardware.gpus else share
        if name in placement.budget:
            yield Value(name, readable(name, placement.budget[name]), "placement", reason)
    if placement.priority == item.type.priority:
        reason = f"the default of {item.type.name}"
    else:
        reason = (
            "the platform's highest, for a service" if item.type.outranks_runs else "the platform's default"
        )
    yield Value("priority", placement.priority, "placement", reason)
