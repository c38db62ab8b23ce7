"""`check` and `render`: the pipeline on a working folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from gpuplane.load.folder import FolderTree
from gpuplane.load.positions import located
from gpuplane.model.errors import OutsideError, UsageError
from gpuplane.model.release import Published
from gpuplane.operations.build import Build, Sources, build, read_sources
from gpuplane.operations.codeowners import check_codeowners
from gpuplane.write.folder import write_environments
from gpuplane.write.manifests import POLICY_DATA, policy_data

if TYPE_CHECKING:
    from gpuplane.operations.environments import Environments

log = logging.getLogger(__name__)

_SOURCE_FOLDERS = ("platform", "environments", "tenants", "components", "traits", "policies", ".git")


def check(
    root: Path, envs: Sequence[str], today: date, *, opa_url: str | None = None, with_files: bool = False
) -> Build:
    sources = read_sources(FolderTree(root))
    published = published_in(root, sources.environments(envs))
    return with_codeowners(build(sources, published, today, with_files=with_files, opa_url=opa_url), sources)


def render(root: Path, out: Path, envs: Sequence[str], today: date, *, opa_url: str | None = None) -> Build:
    """Writes nothing unless the gate passes."""
    refuse_inside_sources(root, out)
    result = check(root, envs, today, opa_url=opa_url, with_files=True)
    if result.passed:
        files = {
            env: {**own, POLICY_DATA: policy_data(result.contexts[env])} for env, own in result.files.items()
        }
        write_environments(out, files, remove_others=not envs)
    return result


def refuse_inside_sources(root: Path, out: Path) -> None:
    for folder in _SOURCE_FOLDERS:
        if out.resolve().is_relative_to((root / folder).resolve()):
            raise UsageError(f"{out} is inside {folder}/. Render somewhere else, such as rendered/.")


def with_codeowners(result: Build, sources: Sources) -> Build:
    """It decides reviews and not what runs, so it is judged in a working copy and never when publishing."""
    return replace(result, findings=result.findings + located(sources.tree, check_codeowners(sources)))


def before_first_commit(root: Path) -> bool:
    """Whether the sources are in a git repository that has yet to commit them."""
    return _is_in_git(root) and environments_of(root) is None


def _is_in_git(root: Path) -> bool:
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def environments_of(root: Path) -> "Environments | None":
    """None for a platform that git has no commit of, which has published nothing."""
    if not _is_in_git(root):
        return None
    # Imported here because a plain folder needs no git, which is slow to import.
    from gpuplane.operations.environments import Environments

    environments = Environments(root)
    head = environments.repository.find("HEAD")
    return environments if head and environments.repository.sources(head).entries("platform") else None


def published_in(root: Path, envs: Sequence[str]) -> dict[str, Published | None]:
    if (environments := environments_of(root)) is None:
        return dict.fromkeys(envs)
    try:
        environments.branches.complete(history=False)
    except OutsideError as error:
        log.warning("warning: what is published is not known, so runs are judged as if new. %s", error)
    return environments.published(envs)
