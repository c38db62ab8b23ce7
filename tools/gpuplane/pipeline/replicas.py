"""Keeps a service's pods when an autoscaler takes over from a fixed number of replicas.

A service that starts with an autoscaler has no `replicas` in git. One that had a fixed number cannot drop the field:
Argo CD would delete it from the live object, and the API server would set it to 1. So the number stays in git, and
Argo CD is told to ignore it in that one object. Neither change does harm alone, so they may sync in either order.
"""

from collections.abc import Iterable, Sequence

from gpuplane.load.published import PublishedWorkloads, read_manifest
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import ARGOCD_FOLDER, HEADER, Manifest, argocd_path, place_of, workloads_folder
from gpuplane.model.pods import Workload
from gpuplane.model.values import Json, dig, ensure
from gpuplane.write.yaml_text import documents


def keep_replicas(manifests: Sequence[Manifest], published: PublishedWorkloads) -> None:
    """Gives one tenant's autoscaled services their published number of replicas, and makes Argo CD ignore it."""
    for manifest in manifests:
        scaled = [workload for workload in manifest.workloads if _is_scaled(workload)]
        if not scaled or manifest.published is not None or manifest.path not in published.files:
            continue
        earlier = {_key(workload): workload for workload in published.manifest(manifest.path).workloads}
        for workload in scaled:
            was = earlier.get(_key(workload))
            if was and (count := _count(was)) is not None and (count > 1 or _is_scaled(was)):
                *parents, field = workload.kind.replicas or ()
                within = min(max(count, workload.min_replicas), workload.max_replicas)
                ensure(workload.body, *parents).setdefault(field, within)
    argocd = (manifest for manifest in manifests if manifest.path.startswith(f"{ARGOCD_FOLDER}/"))
    _ignore_replicas((body for manifest in argocd for body in manifest.objects), manifests)


def ignore_published_replicas(
    files: dict[str, bytes], tenant: str, published: PublishedWorkloads, catalogue: Catalogue
) -> None:
    """Changes a tenant's Applications among `files` to suit its published services, for when those stay."""
    if (path := argocd_path(tenant)) in files:
        objects = read_manifest("", path, files[path], catalogue).objects
        _ignore_replicas(objects, list(map(published.manifest, published.others())))
        files[path] = documents(objects, HEADER)


def _ignore_replicas(objects: Iterable[Json], manifests: Sequence[Manifest]) -> None:
    """Sets the rules for single objects in the Applications that sync these manifests."""
    rules: dict[str, list[Json]] = {}
    for manifest in sorted(manifests, key=lambda manifest: manifest.path):
        for workload in manifest.workloads:
            if _is_scaled(workload) and _count(workload) is not None:
                cluster, tenant, _ = place_of(manifest.path)
                rules.setdefault(workloads_folder(cluster or "", tenant or ""), []).append(_rule(workload))
    for body in objects:
        if body["kind"] == "Application" and "ignoreDifferences" in (spec := body["spec"]):
            for_kinds = [rule for rule in spec["ignoreDifferences"] if "name" not in rule]
            spec["ignoreDifferences"] = for_kinds + rules.get(spec["source"]["path"], [])


def _rule(workload: Workload) -> Json:
    kind, name = _key(workload)
    pointer = "/" + "/".join(workload.kind.replicas or ())
    return {"group": workload.kind.group, "kind": kind, "name": name, "jsonPointers": [pointer]}


def _is_scaled(workload: Workload) -> bool:
    return bool(workload.kind.replicas) and workload.max_replicas > workload.min_replicas


def _count(workload: Workload) -> int | None:
    """Returns the number of replicas that an object states, if it states one."""
    count: int | None = dig(workload.body, workload.kind.replicas) if workload.kind.replicas else None
    return count


def _key(workload: Workload) -> tuple[str, str]:
    return workload.kind.kind, workload.body["metadata"]["name"]
