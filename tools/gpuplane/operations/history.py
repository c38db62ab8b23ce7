"""`history`: what each environment runs, what waits for it, and how it got there."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from gpuplane.model.outcomes import History, PartState, PastRelease
from gpuplane.model.platform import Environment
from gpuplane.model.release import RELEASE_FILE, TenantRelease
from gpuplane.operations.environments import Environments
from gpuplane.operations.requests import PLATFORM, differs


def history(root: Path, env: str | None, limit: int) -> list[History]:
    """For one environment, or for all in the order of promotion."""
    environments = Environments(root)
    environments.branches.complete()
    main = environments.main()
    platform = environments.declared(main)
    names = (
        [env]
        if env
        else sorted(
            platform.environment_names or platform.environments, key=lambda n: platform.line_to(n)[::-1]
        )
    )
    return [_history(environments, environments.environment(name, main), main, limit) for name in names]


def _history(environments: Environments, env: Environment, main: str, limit: int) -> History:
    repository, tip, current = (
        environments.repository,
        environments.tip(env.name),
        environments.current(env.name),
    )
    own = {PLATFORM: TenantRelease(current.release.platform), **current.release.tenants} if current else {}
    offered: dict[str, str | None] = {}
    if not env.promotes_from:
        offered = dict.fromkeys((PLATFORM, *environments.tenants_at(main)), main)
    elif source := environments.current(env.promotes_from):
        offered = {PLATFORM: source.release.platform} | {
            n: e.commit for n, e in source.release.tenants.items()
        }

    parts = []
    for name in sorted(own.keys() | offered.keys()):
        entry, waiting = own.get(name, TenantRelease()), offered.get(name)
        if (
            not waiting
            or not differs(repository, name, entry.commit, waiting)
            or (entry.commit and repository.contains(entry.commit, waiting))
        ):
            waiting = None
        subjects = [repository.subject(commit) if commit else "" for commit in (entry.commit, waiting)]
        runs = [run.name for run in entry.runs.values()]
        parts.append(
            PartState(name, entry.commit, subjects[0], waiting, subjects[1], entry.refused, entry.held, runs)
        )

    branches = environments.branches
    proposals = []
    for branch in branches.named(f"promote/{env.name}/"):
        commit = (branches.fetched(branch) if branches.remote else None) or branches.local(branch)
        if commit and next(repository.first_parents(commit))[1] == tip:
            proposals.append(branch)
    releases = list(islice(_releases(environments, tip), limit))
    return History(
        env.name, env.promotes_from, bool(current and current.release.held), parts, releases, proposals
    )


def _releases(environments: Environments, tip: str | None) -> Iterator[PastRelease]:
    repository = environments.repository
    for commit, parent in repository.first_parents(tip):
        if repository.files(commit).id_of(RELEASE_FILE) != repository.files(parent).id_of(RELEASE_FILE):
            found = repository.commit(commit)
            # A merged proposal is better told by its own title than by the merge's.
            title = repository.subject(str(found.parent_ids[1]) if len(found.parent_ids) > 1 else commit)
            yield PastRelease(
                commit, datetime.fromtimestamp(found.commit_time, UTC), found.author.name, title
            )
