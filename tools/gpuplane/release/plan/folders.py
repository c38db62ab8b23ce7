"""Finds out whether a new run goes on from the files of an earlier run, such as checkpoints."""

import re
from collections.abc import Iterator

from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import containers
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import dig
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot


def folder_changes(
    after: Snapshot, was: Manifest | None, now: Manifest, published: TenantRelease
) -> Iterator[Consequence]:
    """Yields what becomes of the folder of a run that starts. `was` is the run that it replaces."""
    name, old = now.component_name, _folders(was) if was else {}
    recorded = next((record["folder"] for record in published.folders if record["component"] == name), None)
    entry = after.entries.get(now.tenant or "", TenantRelease())
    # Whether a published run did the same work in the same folder, and so on the same volume.
    was_used = (
        next((record for record in entry.folders if record["component"] == name), None) in published.folders
    )
    is_published = was is not None and any(run.name == was.name for run in published.runs.values())
    for path, (claim, folder) in sorted(_folders(now).items()):
        if not re.fullmatch(rf"{name}-[0-9a-f]{{8}}", folder):
            continue  # Its author named it.
        same_claim = (pair for pair in old.values() if pair[0] == claim and was and pair[1] == was.name)
        old_claim, old_folder = old.get(path) or next(same_claim, (claim, None))
        old_folder = old_folder if is_published else recorded or old_folder
        if old_folder is None and not was_used:
            continue
        setting = _setting(after, now)
        details = {"volume": claim, "folder": folder, "previousFolder": old_folder}
        if was_used or (old_claim == claim and (folder != now.name or folder == old_folder)):
            summary = f"it goes on from the files in {folder} on the volume {claim}"
            if old_folder not in (None, folder):
                summary += f"; those of the run before it stay in {old_folder}"
            summary += f". To start afresh, {setting.format('NEW-NAME')}" if setting else ""
            yield Consequence("folder-kept", now.tenant, name, summary, False, details)
            continue
        summary = f"it starts with an empty folder; its earlier files stay in {old_folder} on the volume {old_claim}"
        if setting:
            copy = "" if old_claim == claim else f"copy that folder to {claim} and "
            summary += f". To go on from them, {copy}{setting.format(old_folder)}"
        yield Consequence("folder-empty", now.tenant, name, summary, True, details)


def _setting(after: Snapshot, run: Manifest) -> str:
    """Returns the advice on how to name a folder, with a slot for the name. It is empty if no trait declares that."""
    for trait in filter(None, map(after.catalogue.traits.get, run.traits)):
        if trait.folder_parameter:
            return f"set {trait.folder_parameter}: {{}} in its trait {trait.name}"
    return ""


def _folders(run: Manifest) -> dict[str, tuple[str, str]]:
    """Returns the claim and the folder of each writable mount of a part of a volume, by its path in the container."""
    found = {}
    for pod in (pods.template["spec"] for workload in run.workloads for pods in workload.pod_sets):
        claims = {
            volume["name"]: dig(volume, ("persistentVolumeClaim", "claimName"))
            for volume in pod.get("volumes") or ()
        }
        for mount in (
            mount for container in containers(pod) for mount in container.get("volumeMounts") or ()
        ):
            folder = mount.get("subPath") or mount.get("subPathExpr", "").partition("/$(")[0]
            if folder and claims.get(mount["name"]) and not mount.get("readOnly"):
                found[mount["mountPath"]] = claims[mount["name"]], folder
    return found
