"""Refuses services that could borrow parts of other tenants' nodes, and so keep those nodes from them for good.

A ReplicaSet scales in on the nodes that have most of its pods: see `ActivePodsWithRanks` in Kubernetes'
pkg/controller/controller_utils.go. A service that has borrowed thus keeps a replica on every node that it reached.
It is then within its guarantee again, so Kueue preempts none of them.
"""

from collections.abc import Iterator, Sequence

from gpuplane.gate.admission import is_queued_run
from gpuplane.model import rules
from gpuplane.model.capacity import Cohort
from gpuplane.model.claims import EarlierReleases
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Hardware, Tenant
from gpuplane.model.quantities import UNIT


def check_scattering(
    manifests: Sequence[Manifest], tenant: Tenant, cohort: Cohort, earlier: EarlierReleases
) -> Iterator[Finding]:
    """Checks that replicas smaller than a node stay on as many nodes as the guarantee takes.

    A service that is already published with that maximum only gets a warning.
    """
    env = cohort.env
    for name, quota in tenant.quota.get(env.name, {}).items():
        if not (hardware := cohort.platform.hardware[name]).is_packed:
            continue
        resource, guarantee = hardware.main_resource, quota.guarantee.get(hardware.main_resource, 0) // UNIT
        limit = -(-guarantee // hardware.gpus) * hardware.gpus
        reach = env.cluster_of(name).nodes[name] * hardware.gpus
        if quota.borrow is not None and resource in quota.borrow:
            reach = min(reach, guarantee + quota.borrow[resource] // UNIT)
        if reach <= limit:
            continue
        sizes = [(manifest, *_small_gpus(manifest, hardware)) for manifest in manifests]
        used = sum(least for _, least, _ in sizes)
        # Those that grow least come first, so that the one which outgrew the guarantee is refused.
        for manifest, least, most in sorted(sizes, key=lambda size: size[2] - size[1]):
            if least == most or used + most - least <= limit:
                used += most - least
                continue
            message = (
                f"{manifest.component_name} may ask for {hardware.amount(resource, most * UNIT)} in {env.name}, "
                f"and {tenant.name}'s own nodes leave it {max(limit - used + least, 0)}"
            )
            help = (
                "after borrowing, its replicas would stay scattered over other tenants' nodes. "
                f"Lower max, or ask for more quota or for borrow: 0 in {tenant.origin.file}"
            )
            published = earlier.version_of(manifest)
            is_known = published is not None and _small_gpus(published, hardware)[1] >= most
            place = manifest.find("max", "replicas")
            yield manifest.finding(rules.SCATTERS, message, place, help, "warning" if is_known else "error")


def _small_gpus(manifest: Manifest, hardware: Hardware) -> tuple[int, int]:
    """Returns the fewest and the most GPUs that a service has in pods that are smaller than a node."""
    resource = hardware.main_resource
    small = [
        workload
        for workload in (() if is_queued_run(manifest) else manifest.workloads)
        if workload.hardware == hardware.name
        and any(0 < pods.requests.get(resource, 0) < hardware.gpus * UNIT for pods in workload.pod_sets)
    ]
    least = sum(workload.least.get(resource, 0) for workload in small)
    return least // UNIT, sum(workload.most.get(resource, 0) for workload in small) // UNIT
