"""Checks a tenant's objects against the limits, and points each finding at what its author wrote."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from gpuplane.gate.limits.containers import container_excesses
from gpuplane.gate.limits.excess import Excess
from gpuplane.gate.limits.objects import applied_size, object_excesses, size_excess, workload_excesses
from gpuplane.model import rules
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.manifests import Manifest
from gpuplane.model.values import Json, dig

_FOLDER_BYTES = 10**7
"""The default of `--max-combined-directory-manifests-size`, in Argo CD's cmd/argocd-repo-server."""


def check_limits(manifests: Sequence[Manifest], content_of: Callable[[Manifest], bytes]) -> Iterator[Finding]:
    """Checks one tenant's well-formed objects in one environment. `content_of` returns a manifest's file."""
    total = 0
    for manifest in manifests:
        # Pods and containers repeat their variables, so one value is often found several times.
        found: dict[tuple[str, Origin], Finding] = {}
        for body in manifest.objects:
            size = applied_size(body)
            total += size
            for excess in list(_excesses(body, manifest)) or size_excess(body, size):
                owner, place = manifest.component_name or manifest.tenant, _place(manifest, body, excess)
                message = f"in {owner}, {excess.message}"
                found.setdefault(
                    (excess.help, place), manifest.finding(rules.OVER_LIMIT, message, place, excess.help)
                )
        yield from found.values()
    # Writing the files takes time, so it is left out unless they could be near the limit.
    if total > _FOLDER_BYTES // 10:
        yield from _check_folders(manifests, content_of)


def _excesses(body: Json, manifest: Manifest) -> Iterator[Excess]:
    if manifest.lifecycle:
        yield from object_excesses(body)
    for workload in (workload for workload in manifest.workloads if workload.body is body):
        yield from workload_excesses(workload)
        for pods in workload.pod_sets:
            yield from container_excesses(pods, body, manifest.objects)


def _place(manifest: Manifest, body: Json, excess: Excess) -> Origin:
    component = manifest.component
    if component and (raw := component.raw_path(body)):
        return component.at(*raw, *excess.path)
    text = dig(body, excess.path)
    typed = manifest.find(text) if isinstance(text, str) else manifest.at()
    return manifest.at(*excess.fields) if typed == manifest.at() else typed


def _check_folders(
    manifests: Sequence[Manifest], content_of: Callable[[Manifest], bytes]
) -> Iterator[Finding]:
    """Warns of a folder that is too large for Argo CD. Its administrator may have raised that limit."""
    sizes, largest = Counter[str](), dict[str, tuple[int, Manifest]]()
    for manifest in (manifest for manifest in manifests if manifest.objects):
        folder, size = manifest.path.rpartition("/")[0], len(content_of(manifest))
        sizes[folder] += size
        if folder not in largest or size > largest[folder][0]:
            largest[folder] = size, manifest
    for folder, (_, manifest) in largest.items():
        if sizes[folder] > _FOLDER_BYTES:
            message = (
                f"the files of {manifest.tenant} in {manifest.cluster} have {sizes[folder]:,} bytes, "
                f"and by default Argo CD syncs nothing from a folder of more than {_FOLDER_BYTES:,}"
            )
            help = (
                "remove runs that have ended, or have its administrator raise "
                "reposerver.max.combined.directory.manifests.size"
            )
            yield Finding(
                rules.OVER_LIMIT, message, manifest.at(), help, "warning", (manifest.env,), manifest.tenant
            )
