"""Quotas as written, in GPUs or in cores and memory, to the full set of resources that they guarantee."""

from collections.abc import Iterable, Iterator, Sequence

from gpuplane.load.declarations import Declarations
from gpuplane.model import rules
from gpuplane.model.findings import Origin, listing
from gpuplane.model.platform import Cluster, Hardware, Quota
from gpuplane.model.quantities import UNIT, parse
from gpuplane.model.values import Json


def present_hardware(
    known: Declarations, names: Iterable[str], env: str, clusters: Sequence[Cluster], origin: Origin
) -> Iterator[Hardware]:
    """Those that the environment has. The others are reported."""
    for name in sorted(names):
        if any(name in cluster.nodes for cluster in clusters):
            yield known.hardware[name]
            continue
        place = origin.at(name, on_key=True)
        if name in known.hardware and (slices := known.hardware[name].slices):
            help = f"name one of {listing(each.name for each in slices)}"
            known.report(rules.UNKNOWN_HARDWARE, f"the GPUs of {name} are all cut into slices", place, help)
        elif name in known.hardware or known.refers("Hardware", name, place):
            help = f"its clusters have {listing(each for cluster in clusters for each in cluster.nodes)}"
            known.report(rules.UNKNOWN_HARDWARE, f"{env} has no {name} nodes", place, help)


def read_weight(spec: Json) -> int | None:
    return parse(spec["weight"]) if "weight" in spec else None


def read_quotas(
    known: Declarations, written: Json, env: str, clusters: Sequence[Cluster], origin: Origin
) -> dict[str, Quota]:
    result = {
        each.name: _read_quota(known, written[each.name], each, origin.at(each.name))
        for each in present_hardware(known, written, env, clusters, origin)
    }
    for has_gpus in (True, False):
        defaults = [
            n for n, quota in result.items() if quota.default and has_gpus == bool(known.hardware[n].gpus)
        ]
        for name in defaults[1:]:
            message = f"both {defaults[0]} and {name} are marked default in {env}"
            known.report(rules.INVALID_VALUE, message, origin.at(name, "default"))
    return result


def _read_quota(known: Declarations, written: int | Json, hardware: Hardware, origin: Origin) -> Quota:
    if isinstance(written, int):
        written = {"gpus": written} if hardware.gpus or written else {"cpu": 0, "memory": 0}
    needed = {"gpus"} if hardware.gpus else {"cpu", "memory"}
    allowed = needed | ({"borrow", "lend", "default"} if hardware.gpus else {"default"})
    if not needed <= written.keys() <= allowed:
        form = "a number of GPUs, or {gpus, borrow, lend, default}" if hardware.gpus else "{cpu, memory}"
        why = "CPUs and memory come with each GPU" if hardware.gpus else f"{hardware.name} has no GPUs"
        known.report(rules.INVALID_VALUE, f"a quota of {hardware.name} must be {form}", origin, why)
        return Quota({})
    if hardware.gpus:
        guarantee = hardware.share(written["gpus"] * UNIT)
    else:
        guarantee = hardware.share(parse(written["cpu"])) | {"memory": parse(written["memory"])}
    if written.get("lend", 0) > written.get("gpus", 0):
        message = f"cannot lend {written['lend']} GPUs of a guarantee of {written['gpus']}"
        known.report(rules.INVALID_VALUE, message, origin.at("lend"))
    borrow, lend = (
        hardware.share(written[key] * UNIT) if key in written else None for key in ("borrow", "lend")
    )
    return Quota(guarantee, borrow, lend, written.get("default", False))
