"""Reads each environment's history from its branch."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from gpuplane.git.repository import Repository
from gpuplane.model.platform import Environment
from gpuplane.model.release import RELEASE_FILE, PublishedState, TenantRelease
from gpuplane.release.history.results import History, PastRelease, SourceStatus
from gpuplane.release.requests import PLATFORM, sources_differ
from gpuplane.release.versions import Versions
from gpuplane.workspace.branches import EnvironmentBranches


def history(root: Path, env: str | None, limit: int, *, with_branches: bool = True) -> list[History]:
    """Returns the history of one environment, or of all in the order of promotion."""
    branches = EnvironmentBranches(root)
    branches.complete()
    main = branches.main()
    platform = branches.platform_at(main).platform
    names = [env] if env else platform.in_order(platform.environment_names or platform.environments)
    environments = [branches.environment(name, main) for name in names]
    if not with_branches:
        return [History(environment.name, environment.promotes_from) for environment in environments]
    return [_history(branches, environment, main, limit) for environment in environments]


def _history(branches: EnvironmentBranches, env: Environment, main: str, limit: int) -> History:
    tip, current = branches.tip(env.name), branches.current(env.name)
    own, incoming = _entries(current), _incoming(branches, env, main)
    versions, nothing, sources = Versions(branches, env.name, main), TenantRelease(), []
    for name in sorted(own.keys() | incoming.keys()):
        entry = own.get(name, nothing)
        waiting = _waiting(branches.repository, versions, name, entry, incoming.get(name, nothing))
        sources.append(_status(branches.repository, name, entry, waiting))
    paused = bool(current and current.release.paused)
    releases = list(islice(_releases(branches.repository, tip), limit))
    return History(
        env.name, env.promotes_from, paused, sources, releases, list(_proposals(branches, env, tip))
    )


def _entries(state: PublishedState | None) -> dict[str, TenantRelease]:
    """Returns each tenant's entry in a release, and one for the platform."""
    if state is None:
        return {}
    platform = TenantRelease(state.release.platform, components=state.release.kept_files)
    return {PLATFORM: platform, **state.release.tenants}


def _incoming(branches: EnvironmentBranches, env: Environment, main: str) -> dict[str, TenantRelease]:
    """Returns the commits that the next `publish` or `promote` would take, for the platform and each tenant."""
    if env.promotes_from:
        return _entries(branches.current(env.promotes_from))
    return dict.fromkeys((PLATFORM, *branches.tenants_at(main)), TenantRelease(main))


def _waiting(
    repository: Repository, versions: Versions, name: str, own: TenantRelease, incoming: TenantRelease
) -> str | None:
    """Returns a commit with newer sources of the platform or a tenant, if there is one."""
    pairs = [(own.commit, incoming.commit)]
    if name and (own.components or incoming.components):
        wanted = versions.without_rolled_back(name, own, incoming)
        pairs = [(own.commit_of(key), wanted.commit_of(key)) for key in versions.differing(name, own, wanted)]
    elif not name:
        pairs += [(own.commit_of(path), incoming.commit_of(path)) for path in own.components]
    for old, new in pairs:
        # After history was rewritten, a new clone lacks the published commits.
        is_lost = any(commit and commit not in repository.git for commit in (old, new))
        is_newer = new and not (old and repository.contains(old, new))
        if is_newer and (is_lost or sources_differ(repository, name, old, new)):
            return new
    return None


def _status(repository: Repository, name: str, entry: TenantRelease, waiting: str | None) -> SourceStatus:
    own = entry.commit
    subject, waiting_subject = (repository.subject(commit) if commit else "" for commit in (own, waiting))
    runs = [run.name for run in entry.runs.values()]
    return SourceStatus(
        name, own, subject, waiting, waiting_subject, entry.refused, entry.paused, runs, entry.components
    )


def _proposals(branches: EnvironmentBranches, env: Environment, tip: str | None) -> Iterator[str]:
    """Yields the proposals that were built on the tip, and so can still be merged."""
    for branch in branches.named(f"promote/{env.name}/"):
        tips = branches.tips(branch)
        commits = map(branches.repository.commit, filter(None, (tips.local, tips.fetched)))
        if any(str(parent) == tip for commit in commits for parent in commit.parent_ids):
            yield branch


def _releases(repository: Repository, tip: str | None) -> Iterator[PastRelease]:
    """Yields the releases on a branch, newest first."""
    for commit, parent in repository.first_parents(tip):
        if repository.files(commit).id_of(RELEASE_FILE) != repository.files(parent).id_of(RELEASE_FILE):
            found = repository.commit(commit)
            # For a merged proposal, the proposal's title says more than the merge commit's.
            title = repository.subject(str(found.parent_ids[1]) if len(found.parent_ids) > 1 else commit)
            time = datetime.fromtimestamp(found.commit_time, UTC)
            yield PastRelease(commit, time, found.author.name, title)
