"""Reads Hardware documents."""

from dataclasses import replace

from gpuplane.load.declarations import Declarations
from gpuplane.load.documents import Document
from gpuplane.load.pod_settings import read_pod_settings
from gpuplane.load.slices import read_slices
from gpuplane.model import quantities, rules
from gpuplane.model.findings import Origin
from gpuplane.model.hardware import Hardware, Level
from gpuplane.model.topology import HOSTNAME
from gpuplane.model.values import Json, map_scalars

_EXCLUSIVE = (
    ("topology", "autoscale", "Kueue would wait for nodes that are only made once it has admitted the pods"),
    ("topology", "deviceClass", "Kueue does not see claimed devices on nodes, and would choose full ones"),
    ("slices", "deviceClass", "slices come from the device plugin, which cannot share a node with DRA"),
)


def read_all_hardware(known: Declarations) -> dict[str, Hardware]:
    """Returns all valid hardware by name. Each slice is a Hardware too, under its own name."""
    documents = known.build("Hardware", _read_hardware)
    result: dict[str, Hardware] = {}
    names = set(known.declared.get("Hardware", ()))
    for hardware in documents.values():
        taken = [part.name for part in hardware.slices if part.name in names]
        names.update(part.name for part in hardware.slices)
        for name in taken:
            place = hardware.origin.at("spec", "slices", name, on_key=True)
            known.report(rules.DUPLICATE_NAME, f"there is already a hardware or slice {name}", place)
        if not taken:
            result |= {offered.name: offered for offered in (hardware, *hardware.slices)}
    return result


def _read_hardware(known: Declarations, document: Document) -> Hardware | None:
    spec, origin = document.spec, document.origin.at("spec")
    resource, node = spec.get("resource"), spec["node"]
    if ("gpus" in node) != (resource is not None):
        help = "give both, as in resource: nvidia.com/gpu, or neither for nodes without GPUs"
        place = origin.at("resource") if resource else origin.at("node", "gpus")
        known.report(rules.MISSING_FIELD, "resource and node.gpus go together", place, help)
        return None
    if resource and resource in node.get("resources", ()):
        place = origin.at("node", "resources", resource, on_key=True)
        known.report(rules.INVALID_VALUE, f"{resource} is already counted by node.gpus", place)
    if "deviceClass" in spec and not resource:
        help = "add resource, the name under which the queues count its devices, and node.gpus"
        known.report(rules.MISSING_FIELD, "deviceClass needs a resource", origin.at("deviceClass"), help)
    for field, other, why in _EXCLUSIVE:
        if field in spec and other in spec:
            place = origin.at(field, on_key=True)
            known.report(rules.INVALID_VALUE, f"{field} cannot go with {other}", place, why)
    if "topology" in spec and spec.get("packing") is False:
        help = "Kueue packs the pods of hardware with a topology; remove one of the two"
        known.report(
            rules.INVALID_VALUE, "packing: false cannot go with topology", origin.at("packing"), help
        )
    written = {
        "cpu": node["cpu"],
        "memory": node["memory"],
        **dict(sorted(node.get("resources", {}).items())),
    }
    resources = {name: quantities.parse(text) for name, text in written.items()}
    for name in ("cpu", "memory"):
        if not resources[name]:
            known.report(rules.INVALID_VALUE, f"a node needs some {name}", origin.at("node", name))
    if 0 < resources.get(quantities.DISK, 0) < quantities.MEBIBYTE:
        message = f"the disk has {written[quantities.DISK]} bytes, and a run that writes its share is ended"
        place = origin.at("node", "resources", quantities.DISK)
        known.report(rules.INVALID_VALUE, message, place, "give it a unit, such as 500Gi")
    hardware = Hardware(
        name=document.name,
        origin=document.origin,
        resource=resource,
        node=({resource: node["gpus"] * quantities.UNIT} if resource else {}) | resources,
        node_labels=spec["nodeLabels"],
        taints=spec.get("taints", []),
        requires_traits=known.traits(document, "requiresTraits"),
        price_per_hour=spec.get("pricePerHour"),
        settings=map_scalars(spec.get("settings", {}), str),
        gpu_memory=quantities.parse(spec["gpuMemory"]) if "gpuMemory" in spec else None,
        topology=_levels(known, spec["topology"], origin.at("topology")) if "topology" in spec else {},
        device_class=spec.get("deviceClass"),
        autoscale=spec.get("autoscale"),
        packing=spec.get("packing", True),
        pods=read_pod_settings(known, spec, origin, f"Hardware {document.name}"),
    )
    return replace(hardware, slices=read_slices(known, hardware, spec)) if "slices" in spec else hardware


def _levels(known: Declarations, written: Json, origin: Origin) -> dict[str, Level]:
    levels = {"node": Level(HOSTNAME, 1)}
    for name in ("rack", "block"):
        if name not in written:
            continue
        level = Level(written[name]["label"], written[name].get("nodes"))
        for inner, below in levels.items():
            if below.label == level.label:
                message = f"{level.label} is already the label of the level {inner}"
                known.report(rules.INVALID_VALUE, message, origin.at(name, "label"))
            elif level.nodes and below.nodes and level.nodes < below.nodes:
                message = f"a {name} of {level.nodes} nodes cannot contain a {inner} of {below.nodes}"
                known.report(rules.INVALID_VALUE, message, origin.at(name, "nodes"))
        levels = {name: level} | levels
    return levels
