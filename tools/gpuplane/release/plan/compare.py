"""Makes a plan: builds each environment before and after a change or a release, and compares the two."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date

from gpuplane.git.trees import owner_of
from gpuplane.model.findings import has_errors, platform_errors
from gpuplane.model.manifests import PLACEHOLDER
from gpuplane.model.platform import Platform
from gpuplane.model.release import PublishedState
from gpuplane.pipeline.renames import after_renames
from gpuplane.pipeline.results import Build, Publishable
from gpuplane.pipeline.sources import read_sources
from gpuplane.release.branch_files import is_generated, synced_files
from gpuplane.release.candidate import ReleaseCandidate
from gpuplane.release.plan.consequences import consequences
from gpuplane.release.plan.renames import rename_changes, renames_between, with_new_names
from gpuplane.release.plan.results import Consequence, EnvironmentPlan, FileChange, Plan
from gpuplane.release.plan.rollbacks import edits_after_rollback, rollback_changes
from gpuplane.release.plan.snapshot import Snapshot
from gpuplane.workspace.branches import EnvironmentBranches
from gpuplane.workspace.change import Change

_STILL_REFUSED = "its components were refused before this change, and stay as published until that is fixed"


def plan_change(change: Change, envs: Sequence[str], today: date) -> Plan:
    """Returns what publishing a change would do in the given environments, or in all."""
    before, after, branches = change.before, change.after, change.branches
    new = change.build(after, after.environments(envs), today, with_files=True)
    old = change.build(before, change.base_environments(envs), today, with_files=True)
    if change.scope is not None and _is_refused(old) and not _is_refused(new):
        # The change lets go all that releases have held back, which can reach any tenant.
        change.scope = None
        return plan_change(change, envs, today)
    findings = change.downgrade_existing_errors(new, old)
    reviews = dict(_reviews(change.paths, before.platform, after.platform))
    if has_errors(findings):
        # What is refused is missing from the files, and would show as stopped.
        return Plan([], findings, reviews)
    # A base whose platform is refused was never published, and may render too little to compare with.
    is_base_refused = change.scope is None and _is_refused(old)
    plans = []
    for env in after.platform.in_order({*new.files, *old.files}):
        published, nothing = branches.current(env) if branches else None, Publishable({}, {}, frozenset())
        if branches and published and is_base_refused:
            start = _published_snapshot(branches, published, None)
        else:
            output = old.publishable.get(env, nothing)
            start = Snapshot(before, env, output.files, output.entries)
        output = new.publishable.get(env, nothing)
        end = Snapshot(after, env, output.files, output.entries)
        plan = _compare(start, end, published)
        refused = sorted(output.refused & change.edited_tenants)
        waiting = [Consequence("tenant-refused", name, None, _STILL_REFUSED) for name in refused]
        waiting += edits_after_rollback(start, end, published.release) if published else ()
        plans.append(replace(plan, consequences=[*plan.consequences, *waiting]))
    return Plan(plans, findings, reviews)


def _is_refused(build: Build) -> bool:
    return not build.complete or bool(platform_errors(build.findings))


def plan_release(
    branches: EnvironmentBranches, published: PublishedState | None, candidate: ReleaseCandidate
) -> Plan:
    """Returns what a release would do to what is published, for a dry run."""
    assert candidate.release
    env = candidate.release.environment
    after = Snapshot(candidate.sources, env, candidate.files, candidate.release.tenants)
    if published:
        before = _published_snapshot(branches, published, candidate.scope)
    else:
        before = Snapshot(read_sources(branches.repository.files(None)), env, {}, {})
    plan = _compare(before, after, published)
    published = published and after_renames(published, candidate.sources.platform)
    rollbacks = rollback_changes(published.release, candidate.release, candidate.scope) if published else ()
    return Plan([replace(plan, consequences=[*plan.consequences, *rollbacks])])


def _published_snapshot(
    branches: EnvironmentBranches, published: PublishedState, tenants: Collection[str] | None
) -> Snapshot:
    """Reads what is published, for some tenants or for all."""
    tree, release = branches.repository.files(published.commit), published.release
    files = {path: tree.read(path) for path, _ in synced_files(tree, tenants) if is_generated(tree, path)}
    return Snapshot(read_sources(published.sources), release.environment, files, release.tenants)


def _compare(before: Snapshot, after: Snapshot, published: PublishedState | None) -> EnvironmentPlan:
    changed = compared = _changed_files(before, after)
    if renames := renames_between(before, after):
        before = with_new_names(before, renames)
        compared = _changed_files(before, after)
    entries = after_renames(published, after.platform).release.tenants if published else {}
    found = [*rename_changes(renames), *consequences(before, after, compared, entries)]
    return EnvironmentPlan(after.env, found, changed)


def _changed_files(before: Snapshot, after: Snapshot) -> list[FileChange]:
    return [
        FileChange(path, before.files.get(path), after.files.get(path))
        for path in sorted({*before.files, *after.files})
        if before.files.get(path) != after.files.get(path) and not path.endswith(PLACEHOLDER)
    ]


def _reviews(paths: Sequence[str], before: Platform, after: Platform) -> Iterator[tuple[str, Sequence[str]]]:
    """Yields each area of the repository that changed, with the owners who must review it.

    GitHub asks the owners that the base branch names, so a change cannot choose its own reviewers.
    """
    settings = before.settings or after.settings
    for tenant in sorted({owner_of(path) or "" for path in paths}):
        if tenant in before.tenants:
            yield f"tenants/{tenant}/", before.tenants[tenant].owners
        elif settings:
            yield "the platform", settings.owners
