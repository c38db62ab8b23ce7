"""Cuts a Hardware's GPUs into slices, and divides each node's cores and memory among them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpuplane.load.declarations import Declarations
from gpuplane.model import mig, rules
from gpuplane.model.findings import Origin, listing
from gpuplane.model.hardware import SLICE_TAINT, Hardware, Slice
from gpuplane.model.quantities import UNIT, parse
from gpuplane.model.values import Json

MAX_TAINTS = 8
_SHARING = ("timeSlicing", "mps")
_MPS_CLIENTS, _OLD_MPS_CLIENTS = 48, 16
"""See `maxClients` in cmd/mps-control-daemon/mps/device.go of NVIDIA/k8s-device-plugin."""
_BEFORE_TURING = re.compile(r"(nvidia-)?(tesla-)?[kmpv][0-9]")

Problem = tuple[str, Origin, str]
"""A message, its place and its help."""


def read_slices(known: Declarations, whole: Hardware, spec: Json) -> list[Hardware]:
    """Returns one Hardware for each slice, or none if the slices have a problem."""
    written, origin = spec["slices"], whole.origin.at("spec")
    cuts = {name: _cut(whole, fields) for name, fields in written.items()}
    model = spec.get("model", "").lower()
    problems = list(_invalid_fields(whole, written, origin))
    problems = problems or [*_impossible_layout(model, cuts, origin), *_too_many_clients(model, cuts, origin)]
    for message, place, help in problems:
        known.report(rules.INVALID_SLICE, message, place, help)
    if problems:
        return []
    weights = {
        name: cut.per_gpu * (mig.MODELS[model][cut.profile].compute if cut.profile else 1)
        for name, cut in cuts.items()
    }
    slices = []
    for name, cut in cuts.items():
        part = whole.fraction(weights[name], sum(weights.values()))
        resource, count = cut.device + (".shared" if cut.sharing else ""), cut.per_gpu * cut.replicas
        price = whole.price_per_hour and whole.price_per_hour * weights[name] / sum(weights.values()) / count
        own_taint = [{"key": SLICE_TAINT, "value": name, "effect": "NoSchedule"}] if len(cuts) > 1 else []
        slices.append(
            replace(
                whole,
                name=name,
                resource=resource,
                node={resource: whole.gpus * count * UNIT}
                | {key: amount for key, amount in part.items() if key != whole.resource},
                taints=[*whole.taints, *own_taint],
                price_per_hour=written[name].get("pricePerHour", price),
                gpu_memory=_memory(whole, cut),
                cut=cut,
            )
        )
    return slices


def _cut(whole: Hardware, written: Json) -> Slice:
    sharing = next((method for method in _SHARING if method in written), None)
    replicas = written[sharing] if sharing else 1
    return Slice(whole.name, written.get("mig"), written.get("perGpu", 1), sharing, replicas)


def _memory(whole: Hardware, cut: Slice) -> int | None:
    """Returns the GPU memory that one slice is sure of. A time-slice has none, because another can take it all."""
    if cut.sharing == "timeSlicing":
        return None
    if cut.profile:
        return parse(mig.memory_of(cut.profile))
    return whole.gpu_memory and whole.gpu_memory // cut.replicas


def _invalid_fields(whole: Hardware, written: Json, origin: Origin) -> Iterator[Problem]:
    if whole.resource != "nvidia.com/gpu":
        help = "describe another maker's partitions as a Hardware of their own, with their resource"
        yield "only nvidia.com/gpu can be cut into slices", origin.at("slices", on_key=True), help
    if len(written) > 1 and len(whole.taints) >= MAX_TAINTS:
        message = f"nodes with several kinds of slice can have at most {MAX_TAINTS - 1} taints"
        yield message, origin.at("taints", on_key=True), "gpuplane adds one taint to each flavor"
    for name, fields in written.items():
        place = origin.at("slices", name, on_key=True)
        if "mps" in fields and ("mig" in fields or "timeSlicing" in fields):
            yield f"{name} has mps and another way of sharing", place, "MPS shares only whole GPUs"
        elif ("mig" in fields) != ("perGpu" in fields):
            yield f"mig and perGpu go together in {name}", place, "as in {mig: 1g.10gb, perGpu: 7}"
        elif not fields.keys() & {"mig", *_SHARING}:
            yield f"{name} does not say how the GPUs are cut", place, "give mig, timeSlicing or mps"
        elif "mig" not in fields and len(written) > 1:
            help = "declare the nodes that are cut another way as another Hardware"
            yield f"{name} shares whole GPUs, which leaves none for the other slices", place, help


def _impossible_layout(model: str, cuts: dict[str, Slice], origin: Origin) -> Iterator[Problem]:
    profiles = {name: cut.profile for name, cut in cuts.items() if cut.profile}
    if profiles and model not in mig.MODELS:
        message = f"no MIG profiles are known for {model}" if model else "MIG needs the GPU's model"
        place = origin.at("model") if model else origin.at("slices", on_key=True)
        yield message, place, f"the models with MIG are {listing(mig.MODELS)}; others can use timeSlicing"
        return
    layout: dict[str, int] = {}
    for name, profile in profiles.items():
        place = origin.at("slices", name, "mig")
        if profile not in mig.MODELS[model]:
            yield f"{model} has no MIG profile {profile}", place, f"it has {listing(mig.MODELS[model])}"
        elif profile in layout:
            yield f"{profile} is listed twice", place, "nodes advertise one resource for each profile"
        else:
            layout[profile] = cuts[name].per_gpu
    if layout and not mig.fits(model, layout):
        wanted = listing(f"{count} x {profile}" for profile, count in layout.items())
        alone = listing(f"{len(mig.MODELS[model][profile].starts)} x {profile}" for profile in layout)
        help = f"lower perGpu. With no other profile beside it, one GPU has room for {alone}"
        yield f"one {model} has no room for {wanted}", origin.at("slices", on_key=True), help


def _too_many_clients(model: str, cuts: dict[str, Slice], origin: Origin) -> Iterator[Problem]:
    most = _OLD_MPS_CLIENTS if _BEFORE_TURING.match(model) else _MPS_CLIENTS
    for name, cut in cuts.items():
        if cut.sharing == "mps" and cut.replicas > most:
            message = f"MPS divides one {model or 'GPU'} among at most {most} pods, not {cut.replicas}"
            yield message, origin.at("slices", name, "mps"), "lower it, or use timeSlicing"
