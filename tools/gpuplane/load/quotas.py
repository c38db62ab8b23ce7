"""Turns quotas, written in GPUs or in cores and memory, into all the resources that they guarantee."""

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
    """Yields the named hardware that the environment has, and reports the other names."""
    for name in sorted(names):
        if any(name in cluster.nodes for cluster in clusters):
            yield known.hardware[name]
            continue
        place = origin.at(name, on_key=True)
        if name in known.hardware and (slices := known.hardware[name].slices):
            help = f"name one of {listing(part.name for part in slices)}"
            known.report(rules.UNKNOWN_HARDWARE, f"the GPUs of {name} are all cut into slices", place, help)
        elif name in known.hardware or known.check_reference("Hardware", name, place):
            help = f"its clusters have {listing(other for cluster in clusters for other in cluster.nodes)}"
            known.report(rules.UNKNOWN_HARDWARE, f"{env} has no {name} nodes", place, help)


def read_weight(spec: Json) -> int | None:
    """Returns a fair-sharing weight in thousandths, if one is given."""
    return parse(spec["weight"]) if "weight" in spec else None


def read_quotas(
    known: Declarations, written: Json, env: str, clusters: Sequence[Cluster], origin: Origin
) -> dict[str, Quota]:
    """Returns the quotas that are written for one environment, by hardware."""
    result = {
        hardware.name: _read_quota(known, written[hardware.name], hardware, origin.at(hardware.name))
        for hardware in present_hardware(known, written, env, clusters, origin)
    }
    for has_gpus in (True, False):
        alike = (name for name in result if bool(known.hardware[name].gpus) == has_gpus)
        defaults = [name for name in alike if result[name].default]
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
    limits = {key: hardware.share(written[key] * UNIT) for key in ("borrow", "lend") if key in written}
    return Quota(guarantee, limits.get("borrow"), limits.get("lend"), written.get("default", False))
