"""`check` and `render`: the pipeline on a working folder."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from gpuplane.load.folder import FolderTree
from gpuplane.load.positions import located
from gpuplane.model.errors import UsageError
from gpuplane.model.tree import SOURCE_FOLDERS
from gpuplane.pipeline.build import build
from gpuplane.pipeline.results import Build
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.workspace.change import Change
from gpuplane.workspace.checkout import published_in
from gpuplane.workspace.codeowners import check_codeowners
from gpuplane.write.folder import write_environments
from gpuplane.write.manifests import POLICY_DATA, policy_data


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
    for folder in (*SOURCE_FOLDERS, ".git"):
        if out.resolve().is_relative_to((root / folder).resolve()):
            raise UsageError(f"{out} is inside {folder}/. Render somewhere else, such as rendered/.")


def with_codeowners(result: Build, sources: Sources) -> Build:
    """It decides reviews and not what runs, so it is judged in a working copy and never when publishing."""
    return replace(result, findings=result.findings + located(sources.tree, check_codeowners(sources)))


def check_change(change: Change, envs: Sequence[str], today: date, *, opa_url: str | None = None) -> Build:
    after, before = change.sources()
    built = partial(build_change, change, change.scope(before, after), today=today, opa_url=opa_url)
    result = built(after, after.environments(envs), with_files=bool(change.authors))
    if result.passed:
        return result
    earlier = built(before(), environments_among(before(), envs), with_files=False)
    return replace(result, findings=change.brought(after, result, before(), earlier.findings))


def environments_among(sources: Sources, envs: Sequence[str]) -> list[str]:
    return [name for name in sources.environments() if not envs or name in envs]


def build_change(
    change: Change,
    scope: Collection[str] | None,
    sources: Sources,
    envs: Sequence[str],
    today: date,
    *,
    with_files: bool,
    opa_url: str | None = None,
) -> Build:
    published = change.published(envs)
    result = build(
        sources,
        published,
        today,
        tenants=scope,
        with_shared=change.tenants is None,
        with_files=with_files,
        opa_url=opa_url,
    )
    return with_codeowners(result, sources)
