"""Runs the pipeline on a working folder, for `check` and `render`."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import UsageError
from gpuplane.model.tree import SOURCE_FOLDERS
from gpuplane.pipeline.build import build
from gpuplane.pipeline.results import Build
from gpuplane.pipeline.sources import read_sources
from gpuplane.workspace.checkout import published_in
from gpuplane.workspace.codeowners import check_codeowners
from gpuplane.write.folder import write_environments
from gpuplane.write.manifests import POLICY_DATA, policy_data


def check(
    root: Path, envs: Sequence[str], today: date, *, opa_url: str | None = None, with_files: bool = False
) -> Build:
    """Builds the given environments, or all, each against what it has published."""
    sources = read_sources(FolderTree(root))
    published = published_in(root, sources.environments(envs))
    result = build(sources, published, today, with_files=with_files, opa_url=opa_url)
    return replace(result, findings=result.findings + check_codeowners(sources))


def render(root: Path, out: Path, envs: Sequence[str], today: date, *, opa_url: str | None = None) -> Build:
    """Builds the working folder, and writes the files to `out` only if the gate passes."""
    refuse_inside_sources(root, out)
    result = check(root, envs, today, opa_url=opa_url, with_files=True)
    if result.passed:
        files = {
            env: {**own, POLICY_DATA: policy_data(result.contexts[env])} for env, own in result.files.items()
        }
        write_environments(out, files, remove_others=not envs)
    return result


def refuse_inside_sources(root: Path, out: Path) -> None:
    """Raises UsageError if an output folder is inside the sources or `.git`."""
    for folder in (*SOURCE_FOLDERS, ".git"):
        if out.resolve().is_relative_to((root / folder).resolve()):
            raise UsageError(f"{out} is inside {folder}/. Render somewhere else, such as rendered/.")
