"""Finds which files on an environment's branch are generated, and which of them a release changes."""

from collections.abc import Collection, Iterator

from gpuplane.git.trees import GitTree, blob_id
from gpuplane.load.moved import moved
from gpuplane.model.manifests import HEADER, PLACEHOLDER, SYNCED_FOLDERS, argocd_path
from gpuplane.pipeline.renames import moved_files
from gpuplane.release.candidate import ReleaseCandidate


def is_generated(tree: GitTree, path: str) -> bool:
    """Returns whether a file is one that gpuplane writes."""
    return path.endswith(f"/{PLACEHOLDER}") or tree.starts_with(path, HEADER.encode())


def synced_files(tree: GitTree, tenants: Collection[str] | None) -> Iterator[tuple[str, str]]:
    """Yields the path and id of each file in the folders that Argo CD reads, for some tenants or for all."""
    if tenants is None:
        for folder in SYNCED_FOLDERS:
            yield from tree.blobs(folder)
    for tenant in tenants or ():
        for cluster in tree.entries("clusters"):
            yield from tree.blobs(f"clusters/{cluster}/tenants/{tenant}")
        if blob := tree.id_of(path := argocd_path(tenant)):
            yield path, blob


def tip_changes(
    tip: GitTree, released: GitTree, candidate: ReleaseCandidate
) -> dict[str, bytes | str | None]:
    """Returns the changes that turn the branch's tip into the candidate, in the form that `Repository.changed` takes.

    `released` has the files of the last release. Later edits by hand to generated files are undone; other files stay.
    """
    changes: dict[str, bytes | str | None] = {}
    for folder in SYNCED_FOLDERS:
        for path in released.differences(tip, folder):
            if (blob := released.id_of(path)) and is_generated(released, path):
                changes[path] = blob
            elif tip.starts_with(path, HEADER.encode()):
                # Someone copied a generated file. If it stayed, the next build would take it as published.
                changes[path] = None
    for path, _ in synced_files(released, candidate.scope):
        if path not in candidate.files and is_generated(released, path):
            changes[path] = None
    for path, content in candidate.files.items():
        changes.pop(path, None)
        if blob_id(content) != tip.id_of(path):
            changes[path] = content
    return _renamed_by_hand(tip, candidate) | changes


def _renamed_by_hand(tip: GitTree, candidate: ReleaseCandidate) -> dict[str, bytes | str | None]:
    """Returns the changes that move the files which people added to the folders of a tenant that is renamed.

    If an old folder stayed, an Application that has not got its new path yet would find it empty, and prune all.
    """
    tenants = candidate.release.tenants if candidate.release else {}
    renames = {old: new for new, entry in tenants.items() for old in entry.renamed_from if old not in tenants}
    moves = moved_files(tip.entries("clusters"), renames)
    added = {path: blob for path, blob in synced_files(tip, renames) if not is_generated(tip, path)}
    return {**dict.fromkeys(added), **{moved(path, moves): blob for path, blob in added.items()}}
