"""Keeps the versions of the platform's files that were rolled back out of later promotions.

A version is git's id for the file, or `ABSENT`.
"""

from collections.abc import Mapping, Sequence

from gpuplane.git.repository import Repository
from gpuplane.git.trees import owner_of
from gpuplane.model.release import Release
from gpuplane.release.versions import ABSENT

Record = Mapping[str, Sequence[str]]
"""The versions that were rolled back, by path."""


def record_after_rollback(repository: Repository, current: Release, target: Release) -> Record:
    """Adds the versions that a rollback to `target` takes out. A tenant that it adds or removes is not recorded."""
    if current.platform not in repository.git:
        return {}
    record = dict(current.rolled_back)
    differing = repository.sources(current.platform).differences(repository.sources(target.platform))
    for path in {*differing, *current.kept_files, *target.kept_files}:
        old, new = file_version(repository, current, path), file_version(repository, target, path)
        if owner_of(path) == "" and old != new and not (_is_tenants(path) and ABSENT in (old, new)):
            record[path] = tuple(sorted({*record.get(path, ()), old} - {new}))
    return dict(sorted(record.items()))


def record_after_promotion(repository: Repository, current: Release, origin: Release) -> Record:
    """Returns the record of the files that stay as they are, because `origin` still has what was rolled back.

    Each tenant.yaml is judged alone. The other files belong together, so an edit to one of them releases all.
    """
    if not current.rolled_back or not repository.contains(origin.platform, current.platform):
        return {}
    record = current.rolled_back
    edited = {path for path in record if file_version(repository, origin, path) not in record[path]}
    is_fixed = not all(map(_is_tenants, edited))
    return {
        path: record[path] for path in record if path not in edited and (_is_tenants(path) or not is_fixed)
    }


def file_version(repository: Repository, release: Release, path: str) -> str:
    return repository.sources(release.commit_of(path)).id_of(path) or ABSENT


def _is_tenants(path: str) -> bool:
    return path.startswith("tenants/")
