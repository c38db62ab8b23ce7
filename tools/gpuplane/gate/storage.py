"""Refuses volumes that exceed the tenant's storage, or that its pods could not all mount."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from gpuplane.model import rules
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Tenant
from gpuplane.model.quantities import parse, readable
from gpuplane.model.values import dig


def check_storage(manifests: Sequence[Manifest], tenant: Tenant) -> Iterator[Finding]:
    """Checks one tenant's volumes in one environment. The largest are refused first."""
    used = 0
    sized = [(size, manifest) for manifest in manifests if (size := _size(manifest))]
    for size, manifest in sorted(sized, key=lambda pair: pair[0]):
        if used + size <= tenant.storage:
            used += size
            continue
        cap, left = (readable("storage", amount) for amount in (tenant.storage, tenant.storage - used))
        message = (
            f"{manifest.component_name} needs {readable('storage', size)} of storage in {manifest.env}, "
            f"and {tenant.name} has {left} left"
        )
        help = f"its storage is {cap} in each environment; ask for more in {tenant.origin.file}"
        yield manifest.finding(rules.STORAGE_EXCEEDED, message, manifest.at("size"), help)

    single_node = {name for manifest in manifests for name in manifest.single_node_claims}
    for manifest in manifests if single_node else ():
        for name in sorted(
            {name for workload in manifest.workloads for name in workload.claims} & single_node
        ):
            mounting = (workload for workload in manifest.workloads if name in workload.claims)
            pods = sum(item.max_replicas * pod_set.count for item in mounting for pod_set in item.pod_sets)
            if pods > 1:
                message = f"volume {name} attaches to one node at a time, and {manifest.component_name} has {pods} pods"
                help = "use a storage class whose accessMode is ReadWriteMany"
                yield manifest.finding(rules.VOLUME_NOT_SHARED, message, manifest.find(name, "volumes"), help)


def _size(manifest: Manifest) -> int:
    """Returns the storage that a manifest asks for. An existing claim renders nothing, so its `size` counts."""
    if manifest.lifecycle == "data" and manifest.component and not manifest.objects:
        with suppress(ValueError):
            return parse(str(manifest.component.parameters.get("size", 0)))
    return sum(
        parse(dig(claim, ("spec", "resources", "requests", "storage"), 0)) for claim in manifest.claims
    )
