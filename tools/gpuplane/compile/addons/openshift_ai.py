"""Renders OpenShift AI's HardwareProfiles, through which its dashboard puts work into a tenant's queue."""

from collections.abc import Iterator, Sequence

from gpuplane.compile.objects import tenant_object
from gpuplane.model import topology
from gpuplane.model.hardware import SLICE_TAINT
from gpuplane.model.platform import Cluster, Environment, Hardware, Settings, Tenant
from gpuplane.model.quantities import MEBIBYTE, UNIT, canonical
from gpuplane.model.values import Json

ADDON = "openshift-ai"
_PROFILE = ("infrastructure.opendatahub.io/v1", "HardwareProfile")


def flavor_tolerations(hardware: Hardware, cluster: Cluster) -> list[Json]:
    """Returns the tolerations that Kueue must add from the flavor. A profile that names a queue can have none."""
    return hardware.tolerations if _is_offered(hardware, cluster) else []


def hardware_profiles(
    tenant: Tenant, env: Environment, cluster: Cluster, queue: Sequence[Hardware], settings: Settings
) -> Iterator[Json]:
    """Yields a profile for each hardware in the tenant's queue that the dashboard's pods can use."""
    priority = env.scoped(settings.default_priority)
    names = {"localQueueName": tenant.local_queue(env.name), "priorityClass": priority}
    for hardware in queue:
        if _is_offered(hardware, cluster) and topology.can_place({}, hardware, queue):
            spec = {
                "identifiers": list(_identifiers(hardware)),
                "scheduling": {"type": "Queue", "kueue": names},
            }
            yield tenant_object(tenant, env.name, *_PROFILE, hardware.name, spec=spec)


def _is_offered(hardware: Hardware, cluster: Cluster) -> bool:
    """Says whether the dashboard offers this hardware.

    Its pods have no traits and no claims, and cannot say which slice of a node they are for.
    """
    return (
        ADDON in cluster.addons
        and not (hardware.requires_traits or hardware.device_class)
        and all(taint["key"] != SLICE_TAINT for taint in hardware.taints)
    )


def _identifiers(hardware: Hardware) -> Iterator[Json]:
    """Yields the resources that a user can choose in the dashboard, each with its range and default."""
    default = hardware.share(min(UNIT, hardware.node[hardware.main_resource]))
    for resource, kind, least in (("cpu", "CPU", 100), ("memory", "Memory", 128 * MEBIBYTE)):
        yield {
            "identifier": resource,
            "displayName": kind,
            "resourceType": kind,
            "minCount": canonical(resource, min(least, default[resource])),
            "defaultCount": canonical(resource, default[resource]),
            "maxCount": canonical(resource, hardware.node[resource]),
        }
    if hardware.resource:
        yield {
            "identifier": hardware.resource,
            "displayName": hardware.name,
            "resourceType": "Accelerator",
            "minCount": 1,
            "defaultCount": 1,
            "maxCount": 1 if hardware.cut else hardware.gpus,
        }
