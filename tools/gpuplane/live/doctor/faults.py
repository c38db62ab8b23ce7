"""Recognises a node that is out of service from the node alone. `doctor` and `import` both count it as unavailable."""

import re

from gpuplane.live.objects import true_condition
from gpuplane.model.objects import condition
from gpuplane.model.values import Json, dig

_BAD_CONDITIONS = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
_FAULT = re.compile(
    r"(?<!de)fault|fail|error|health(?!care)|broken|degraded|quarantin|repair|remediat|maintenance|drain|impending|\bxid",
    re.IGNORECASE,
)
_RESERVING = ("dedicated", "department", "project", "team", "tenant")


def state_fault(node: Json) -> str | None:
    """Returns why a node takes no pods, if its spec or conditions say so, as words that follow its name."""
    if condition(node, "Ready").get("status", "True") != "True":
        return "is not ready"
    if dig(node, ("spec", "unschedulable")):
        return "is cordoned"
    bad = true_condition(node, *_BAD_CONDITIONS)
    return f"has {bad['type']}" if bad else None


def is_fault_taint(taint: Json) -> bool:
    """Returns whether a taint's words say that its node is faulty. It is then no pool's, even if all have it.

    A key's domain names an organisation, and the value of `dedicated` and its like a team, so their words do not count.
    """
    name = str(taint.get("key", "")).rpartition("/")[2]
    return name not in _RESERVING and bool(_FAULT.search(f"{name}={taint.get('value', '')}"))
