"""The files of an environment's branch: which are gpuplane's, and what a release changes among them."""

from collections.abc import Collection, Iterator

from gpuplane.git.trees import GitTree, blob_id
from gpuplane.model.manifests import HEADER, PLACEHOLDER, SYNCED_FOLDERS
from gpuplane.release.candidate import ReleaseCandidate
from gpuplane.workspace.branches import ReleaseCommit


def is_ours(tree: GitTree, path: str) -> bool:
    return path.endswith(f"/{PLACEHOLDER}") or tree.starts_with(path, HEADER.encode())


def synced_files(tree: GitTree, tenants: Collection[str] | None) -> Iterator[tuple[str, str]]:
    """What is in the folders that Argo CD reads, for some tenants or all."""
    if tenants is None:
        for folder in SYNCED_FOLDERS:
            yield from tree.blobs(folder)
    for tenant in tenants or ():
        for cluster in tree.entries("clusters"):
            yield from tree.blobs(f"clusters/{cluster}/tenants/{tenant}")
        if blob := tree.id_of(path := f"argocd/tenants/{tenant}.yaml"):
            yield path, blob


def changes_for(
    tip: GitTree, previous: ReleaseCommit | None, candidate: ReleaseCandidate
) -> dict[str, bytes | str | None]:
    """Edits by hand to gpuplane's files are undone. Other files stay."""
    changes: dict[str, bytes | str | None] = {}
    released = previous.files if previous else GitTree(None)
    for folder in SYNCED_FOLDERS:
        for path in released.differences(tip, folder):
            if (blob := released.id_of(path)) and is_ours(released, path):
                changes[path] = blob
            elif tip.starts_with(path, HEADER.encode()):
                # A copy of a generated file, which would otherwise pass for published.
                changes[path] = None
    for path, _ in synced_files(released, candidate.scope):
        if path not in candidate.files and is_ours(released, path):
            changes[path] = None
    for path, content in candidate.files.items():
        changes.pop(path, None)
        if blob_id(content) != tip.id_of(path):
            changes[path] = content
    return changes
