"""Lists what a Hardware declares for each node, and counts the devices that DRA drivers publish for it."""

import re
from collections import Counter
from collections.abc import Iterator

from gpuplane.live.doctor.subject import Subject
from gpuplane.model.findings import Origin
from gpuplane.model.hardware import Hardware
from gpuplane.model.quantities import UNIT
from gpuplane.model.values import Json, dig

DRA = "resource.k8s.io/v1"
_DRIVER = re.compile(r"device\.driver\s*==\s*['\"]([^'\"]+)")


def declared_resources(pool: Hardware) -> Iterator[tuple[str, int, Origin]]:
    """Yields each resource that a Hardware declares for a node, with its amount and its place in the source."""
    spec = pool.origin.at("spec")
    for part in pool.slices:
        yield part.resource or "", part.gpus * UNIT, spec.at("slices", part.name, on_key=True)
    for resource, amount in pool.node.items():
        if resource != pool.resource:
            path = (resource,) if resource in ("cpu", "memory") else ("resources", resource)
            yield resource, amount, spec.at("node", *path)
        elif not (pool.slices or pool.device_class):
            yield resource, amount, spec.at("node", "gpus")


def slice_help(pool: Hardware, resource: str) -> str | None:
    """Returns how a node comes to offer a resource, if that is one of a Hardware's slices."""
    if not (cut := next((part.cut for part in pool.slices if part.resource == resource), None)):
        return None
    keys = ["nvidia.com/device-plugin.config", *(["nvidia.com/mig.config"] if cut.profile else [])]
    return f"label the nodes {' and '.join(f'{key}=gpuplane.{pool.name}' for key in keys)}"


def driver_of(device_class: Json | None) -> str | None:
    """Returns the driver whose devices a DeviceClass selects, if it names one."""
    selectors = dig(device_class, ("spec", "selectors"), ())
    found = _DRIVER.search(" ".join(dig(selector, ("cel", "expression"), "") for selector in selectors))
    return found[1] if found else None


def published_devices(subject: Subject, driver: str) -> Counter[str]:
    """Counts each node's DRA devices whose driver matches a pattern."""
    counts: Counter[str] = Counter()
    for spec in (body["spec"] for body in subject.objects(DRA, "ResourceSlice")):
        if re.fullmatch(driver, spec["driver"]):
            counts[spec.get("nodeName", "")] += len(spec.get("devices") or ())
    return counts
