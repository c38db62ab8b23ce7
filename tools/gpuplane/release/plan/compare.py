"""`check --base` and `plan`: what a change brings, and what it does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache

from gpuplane.git.trees import owner_of
from gpuplane.load.components import load_components
from gpuplane.load.published import read_manifest
from gpuplane.model.components import Component
from gpuplane.model.findings import has_errors
from gpuplane.model.manifests import PLACEHOLDER, Manifest, place_of
from gpuplane.model.platform import Platform
from gpuplane.model.release import PublishedState, TenantRelease
from gpuplane.pipeline.results import Build
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.release.branch_files import is_ours, synced_files
from gpuplane.release.candidate import ReleaseCandidate
from gpuplane.release.plan.consequences import consequences
from gpuplane.release.plan.results import Consequence, EnvironmentPlan, FileChange, Plan
from gpuplane.release.plan.sides import Side
from gpuplane.release.refused import publishable
from gpuplane.workspace.branches import EnvironmentBranches, ReleaseCommit
from gpuplane.workspace.change import Change
from gpuplane.workspace.check import build_change, environments_among

_STILL_REFUSED = "its components were refused before this change, and stay as published until that is mended"


def plan_change(change: Change, envs: Sequence[str], today: date) -> Plan:
    after, read_before = change.sources()
    before, scope = read_before(), change.scope(read_before, after)
    new = build_change(change, scope, after, after.environments(envs), today, with_files=True)
    old = build_change(change, scope, before, environments_among(before, envs), today, with_files=True)
    findings = change.brought(after, new, before, old.findings)
    reviews = dict(_reviews(change.paths, before.platform, after.platform))
    if has_errors(findings):
        # What is refused is missing from the files, and would show as stopped.
        return Plan([], findings, reviews)
    plans = []
    for env in after.platform.in_order({*new.files, *old.files}):
        current = change.environments.current(env) if change.environments else None
        if (
            change.environments
            and current
            and scope is None
            and (not old.complete or has_errors(before.findings))
        ):
            # A base that cannot be read renders too little to compare with, and was never published.
            start = _released_side(change.environments, current, None)
        else:
            start, _ = _after_publishing(before, old, env, current)
        end, refused = _after_publishing(after, new, env, current)
        plan = _compare(env, start, end, running=current.release.tenants if current else {})
        waiting = [
            Consequence("tenant-refused", name, None, _STILL_REFUSED)
            for name in sorted(refused & change.authors)
        ]
        plans.append(replace(plan, consequences=[*plan.consequences, *waiting]))
    return Plan(plans, findings, reviews)


def _after_publishing(
    sources: Sources, result: Build, env: str, current: ReleaseCommit | None
) -> tuple[Side, frozenset[str]]:
    """Returns what publishing these sources would give, and the tenants that would be refused."""
    published = PublishedState(current.release, current.files) if current else None
    output = publishable(result, env, published, sources.catalogue)
    return _side(sources, env, output.files, output.entries), output.refused


def plan_release(
    environments: EnvironmentBranches, previous: ReleaseCommit | None, candidate: ReleaseCandidate
) -> Plan:
    release = candidate.release
    assert release
    env = release.environment
    after = _side(candidate.sources, env, candidate.files, release.tenants)
    if previous is None:
        nothing = read_sources(environments.repository.files(None))
        return Plan([_compare(env, _side(nothing, env, {}, {}), after, running={})])
    before = _released_side(environments, previous, candidate.scope)
    return Plan([_compare(env, before, after, running=previous.release.tenants)])


def _released_side(
    environments: EnvironmentBranches, released: ReleaseCommit, tenants: Collection[str] | None
) -> Side:
    tree, release = released.files, released.release
    files = {path: tree.read(path) for path, _ in synced_files(tree, tenants) if is_ours(tree, path)}
    return _side(environments.sources_of(release), release.environment, files, release.tenants)


def _side(
    sources: Sources, env: str, files: Mapping[str, bytes], states: Mapping[str, TenantRelease]
) -> Side:
    by_tenant: dict[str | None, list[str]] = {}
    for path in sorted(files):
        if not path.endswith(PLACEHOLDER):
            by_tenant.setdefault(place_of(path)[1], []).append(path)

    @cache
    def manifest(path: str) -> Manifest:
        runs = states.get(place_of(path)[1] or "", TenantRelease()).runs.values()
        is_run = any(path.endswith(f"/{run.name}.yaml") for run in runs)
        return read_manifest(env, path, files[path], sources.catalogue, is_run=is_run)

    @cache
    def written(tenant: str) -> dict[str, Component]:
        components = load_components(sources.tree, tenant, None).components
        return {component.name: component for component in components if component.env == env}

    return Side(env, sources.platform, files, by_tenant, manifest, written)


def _compare(env: str, before: Side, after: Side, *, running: Mapping[str, TenantRelease]) -> EnvironmentPlan:
    changed = [
        FileChange(path, before.files.get(path), after.files.get(path))
        for path in sorted({*before.files, *after.files})
        if before.files.get(path) != after.files.get(path) and not path.endswith(PLACEHOLDER)
    ]
    return EnvironmentPlan(env, consequences(before, after, changed, running), changed)


def _reviews(paths: Sequence[str], before: Platform, after: Platform) -> Iterator[tuple[str, Sequence[str]]]:
    """GitHub asks the owners that the base branch names, so a change cannot choose its own reviewers."""
    settings = before.settings or after.settings
    for part in sorted({owner_of(path) or "" for path in paths}):
        if part in before.tenants:
            yield f"tenants/{part}/", before.tenants[part].owners
        elif settings:
            yield "the platform", settings.owners
