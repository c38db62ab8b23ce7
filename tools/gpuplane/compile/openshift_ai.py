"""OpenShift AI's HardwareProfiles, through which its dashboard puts work into a tenant's queue."""

from collections.abc import Iterator, Sequence

from gpuplane.model import labels, topology
from gpuplane.model.hardware import SLICE_TAINT
from gpuplane.model.platform import Cluster, Environment, Hardware, Settings, Tenant
from gpuplane.model.quantities import MEBIBYTE, UNIT, canonical
from gpuplane.model.values import Json

ADDON = "openshift-ai"


def flavor_tolerations(hardware: Hardware, cluster: Cluster) -> list[Json]:
    """A profile that names a queue can hold no tolerations, so Kueue has to add them from the flavor."""
    return hardware.tolerations if _is_offered(hardware, cluster) else []


def hardware_profiles(
    tenant: Tenant, env: Environment, cluster: Cluster, queue: Sequence[Hardware], settings: Settings
) -> Iterator[Json]:
    for hardware in queue:
        if _is_offered(hardware, cluster) and topology.can_place({}, hardware, queue):
            names = {
                "localQueueName": tenant.local_queue,
                "priorityClass": env.scoped(settings.default_priority),
            }
            yield {
                "apiVersion": "infrastructure.opendatahub.io/v1",
                "kind": "HardwareProfile",
                "metadata": {
                    "name": hardware.name,
                    "namespace": tenant.namespace(env.name),
                    "labels": labels.for_tenant(tenant, env.name),
                },
                "spec": {
                    "identifiers": list(_identifiers(hardware)),
                    "scheduling": {"type": "Queue", "kueue": names},
                },
            }


def _is_offered(hardware: Hardware, cluster: Cluster) -> bool:
    """The dashboard's pods have no traits and no claims, and cannot say which slice of a node they are for."""
    return (
        ADDON in cluster.addons
        and not (hardware.requires_traits or hardware.device_class)
        and all(taint["key"] != SLICE_TAINT for taint in hardware.taints)
    )


def _identifiers(hardware: Hardware) -> Iterator[Json]:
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
