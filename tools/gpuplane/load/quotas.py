"""Quotas as written, in GPUs or in cores and memory, to the full set of resources that they guarantee."""

from collections.abc import Sequence

from gpuplane.load.declarations import Declarations
from gpuplane.model.findings import Origin, listing
from gpuplane.model.platform import Cluster, Hardware, Quota
from gpuplane.model.quantities import UNIT, parse
from gpuplane.model.values import Json


def read_quotas(
    known: Declarations, written: Json, env: str, clusters: Sequence[Cluster], origin: Origin
) -> dict[str, Quota]:
    present = [name for cluster in clusters for name in cluster.nodes]
    result = {}
    for name, value in sorted(written.items()):
        if name in present:
            result[name] = _read_quota(known, value, known.hardware[name], origin.at(name))
        elif known.refers("Hardware", name, origin.at(name, on_key=True)):
            message, help = f"{env} has no {name} nodes", f"its clusters have {listing(present)}"
            known.report("unknown-hardware", message, origin.at(name, on_key=True), help)
    for has_gpus in (True, False):
        defaults = [
            n for n, quota in result.items() if quota.default and has_gpus == bool(known.hardware[n].gpus)
        ]
        for name in defaults[1:]:
            message = f"both {defaults[0]} and {name} are marked default in {env}"
            known.report("invalid-value", message, origin.at(name, "default"))
    return result


def _read_quota(known: Declarations, written: int | Json, hardware: Hardware, origin: Origin) -> Quota:
    if isinstance(written, int):
        written = {"gpus": written} if hardware.gpus or written else {"cpu": 0, "memory": 0}
    needed = {"gpus"} if hardware.gpus else {"cpu", "memory"}
    allowed = needed | ({"borrow", "lend", "default"} if hardware.gpus else {"default"})
    if not needed <= written.keys() <= allowed:
        form = "a number of GPUs, or {gpus, borrow, lend, default}" if hardware.gpus else "{cpu, memory}"
        why = "CPUs and memory come with each GPU" if hardware.gpus else f"{hardware.name} has no GPUs"
        known.report("invalid-value", f"a quota of {hardware.name} must be {form}", origin, why)
        return Quota({}, None, None, False)
    if hardware.gpus:
        guarantee = hardware.share(written["gpus"] * UNIT)
    else:
        guarantee = hardware.share(parse(written["cpu"])) | {"memory": parse(written["memory"])}
    if written.get("lend", 0) > written.get("gpus", 0):
        message = f"cannot lend {written['lend']} GPUs of a guarantee of {written['gpus']}"
        known.report("invalid-value", message, origin.at("lend"))
    borrow, lend = (
        hardware.share(written[key] * UNIT) if key in written else None for key in ("borrow", "lend")
    )
    return Quota(guarantee, borrow, lend, written.get("default", False))
