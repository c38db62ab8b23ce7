"""`history`: what each environment runs, what waits for it, and how it got there."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from gpuplane.git.repository import Repository
from gpuplane.model.platform import Environment
from gpuplane.model.release import RELEASE_FILE, TenantRelease
from gpuplane.release.requests import PLATFORM, differs
from gpuplane.release.results import History, PartState, PastRelease
from gpuplane.workspace.branches import EnvironmentBranches, ReleaseCommit


def history(root: Path, env: str | None, limit: int, *, with_branches: bool = True) -> list[History]:
    """For one environment, or for all in the order of promotion."""
    environments = EnvironmentBranches(root)
    environments.branches.complete()
    main = environments.main()
    platform = environments.declared(main)
    declared = platform.environment_names or platform.environments
    names = [env] if env else platform.in_order(declared)
    found = [environments.environment(name, main) for name in names]
    if not with_branches:
        return [History(each.name, each.promotes_from, False, (), (), ()) for each in found]
    return [_history(environments, each, main, limit) for each in found]


def _history(environments: EnvironmentBranches, env: Environment, main: str, limit: int) -> History:
    tip, current = environments.tip(env.name), environments.current(env.name)
    own, offered = _parts(current), _offered(environments, env, main)
    parts = [
        _part(environments.repository, name, own.get(name, TenantRelease()), offered.get(name))
        for name in sorted(own.keys() | offered.keys())
    ]
    paused, releases = (
        bool(current and current.release.paused),
        list(islice(_releases(environments, tip), limit)),
    )
    return History(
        env.name, env.promotes_from, paused, parts, releases, list(_proposals(environments, env, tip))
    )


def _parts(released: ReleaseCommit | None) -> dict[str, TenantRelease]:
    return (
        {PLATFORM: TenantRelease(released.release.platform), **released.release.tenants} if released else {}
    )


def _offered(environments: EnvironmentBranches, env: Environment, main: str) -> dict[str, str | None]:
    if env.promotes_from:
        return {name: entry.commit for name, entry in _parts(environments.current(env.promotes_from)).items()}
    return dict.fromkeys((PLATFORM, *environments.tenants_at(main)), main)


def _part(repository: Repository, name: str, entry: TenantRelease, offered: str | None) -> PartState:
    is_newer = offered and not (entry.commit and repository.contains(entry.commit, offered))
    # After history was rewritten, a new clone lacks the published commits.
    is_lost = any(each and each not in repository.git for each in (entry.commit, offered))
    waiting = offered if is_newer and (is_lost or differs(repository, name, entry.commit, offered)) else None
    subject, waiting_subject = (repository.subject(each) if each else "" for each in (entry.commit, waiting))
    runs = [run.name for run in entry.runs.values()]
    return PartState(name, entry.commit, subject, waiting, waiting_subject, entry.refused, entry.paused, runs)


def _proposals(environments: EnvironmentBranches, env: Environment, tip: str | None) -> Iterator[str]:
    """Those that were built on the tip, and so can still be merged."""
    for branch in environments.branches.named(f"promote/{env.name}/"):
        tips = environments.branches.tips(branch)
        commits = map(environments.repository.commit, filter(None, (tips.local, tips.fetched)))
        if any(str(parent) == tip for commit in commits for parent in commit.parent_ids):
            yield branch


def _releases(environments: EnvironmentBranches, tip: str | None) -> Iterator[PastRelease]:
    repository = environments.repository
    for commit, parent in repository.first_parents(tip):
        if repository.files(commit).id_of(RELEASE_FILE) != repository.files(parent).id_of(RELEASE_FILE):
            found = repository.commit(commit)
            # A merged proposal is better told by its own title than by the merge's.
            title = repository.subject(str(found.parent_ids[1]) if len(found.parent_ids) > 1 else commit)
            yield PastRelease(
                commit, datetime.fromtimestamp(found.commit_time, UTC), found.author.name, title
            )
