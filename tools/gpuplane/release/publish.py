"""Runs `publish`, `promote` and `rollback`: builds a release on a branch's tip, and moves the branch to it."""

import logging
import random
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from gpuplane.gate.neighbours import check_neighbours
from gpuplane.git.branches import BranchMovedError, Tips, environment_branch
from gpuplane.load.positions import located
from gpuplane.model.errors import OutsideError, RefusalError, UsageError
from gpuplane.model.findings import Finding, listing
from gpuplane.model.platform import Environment
from gpuplane.model.release import RELEASE_FILE, Release
from gpuplane.release.branch_files import tip_changes
from gpuplane.release.candidate import ReleaseCandidate, make_release
from gpuplane.release.holding_back import largest_release
from gpuplane.release.plan.compare import plan_release
from gpuplane.release.promotion import promote_request
from gpuplane.release.renames import renamed_for
from gpuplane.release.report import release_message
from gpuplane.release.requests import (
    PLATFORM,
    ReleaseRequest,
    as_requested,
    commits_of,
    publish_component_request,
    publish_request,
)
from gpuplane.release.results import ReleaseResult
from gpuplane.release.rollback import rollback_request, rollback_target
from gpuplane.release.verify import refuse_squashed_edits
from gpuplane.release.versions import kept_out
from gpuplane.workspace.branches import EnvironmentBranches, digest_of
from gpuplane.workspace.release_file import release_content

log = logging.getLogger(__name__)

_ATTEMPTS = 8

MakeRequest = Callable[[Release | None], ReleaseRequest]
"""Makes a request from the current release. It is called again if someone else moves the branch first."""


class Publisher:
    """Makes releases in one repository. The three commands differ only in the request that they make."""

    def __init__(self, root: Path, today: date, *, push: bool = False, dry_run: bool = False) -> None:
        self._branches = EnvironmentBranches(root)
        self._repository = self._branches.repository
        self._today, self._push, self._dry_run = today, push, dry_run
        if push:
            self._branches.fetch()
        else:
            self._branches.complete()

    def publish(
        self,
        name: str,
        ref: str,
        only: tuple[str, str] | None = None,
        *,
        resume: bool = False,
        rewritten: bool = False,
    ) -> ReleaseResult:
        """Releases a commit of the main branch to an environment that follows it. `only` names one component."""
        head = self._repository.resolve(ref)
        tips = self._branches.reviewed_tips(remote_only=self._push)
        if not any(self._repository.contains(tip, head) for tip in tips):
            where = f"of {self._branches.remote}. Push it first" if self._push else "here. Merge it first"
            main = self._branches.main_name(remote_only=self._push)
            which = "" if main == "main" else f"\nThe main branch is the default branch, which is {main}."
            raise RefusalError(f"{ref} ({head[:12]}) is not on the main branch {where}.{which}")
        env = self._environment(name)
        if env.promotes_from:
            raise UsageError(f"{name} promotes from {env.promotes_from}. Run gpuplane promote {name}.")
        if ref == "HEAD" and (edited := self._repository.uncommitted_sources()):
            log.warning("warning: uncommitted changes are left out: %s", listing(map(repr, edited), 1))
        if only:
            one = partial(publish_component_request, self._branches, head, tenant=only[0], name=only[1])
            return self._release(
                env, one, f"Publish {'/'.join(only)} to {name}", f"component-{'_'.join(only)}"
            )
        request = partial(publish_request, self._branches, head, resume=resume, rewritten=rewritten)
        return self._release(env, request, f"Publish {head[:12]} to {name}", "main")

    def promote(self, name: str, only: str | None, component: str | None = None) -> ReleaseResult:
        """Releases the previous environment's commits to this one.

        `only` is a tenant, `PLATFORM`, or None for all. `component` is the one of that tenant's to promote.
        """
        env = self._environment(name)
        if not (origin := env.promotes_from):
            raise UsageError(f"{name} follows the main branch. Run gpuplane publish {name}.")

        def request(current: Release | None) -> ReleaseRequest:
            if not (source := self._branches.current(origin)):
                raise RefusalError(f"{origin} has not been published, so there is nothing to promote.")
            return promote_request(self._branches, source.release, current, only, component)

        branch = environment_branch(origin)
        if self._push and self._branches.tip(origin) != self._branches.fetched(branch):
            raise RefusalError(
                f"{branch} has releases here that {self._branches.remote} lacks, so {origin} has not run them. "
                f"Release {origin} with --push first."
            )
        if only is None:
            what, topic = "everything", "all"
        elif only == PLATFORM:
            what, topic = "the platform", "platform"
        elif component:
            what, topic = f"{only}/{component}", f"component-{only}_{component}"
        else:
            what, topic = only, f"tenant-{only}"
        return self._release(env, request, f"Promote {what} from {origin} to {name}", topic)

    def rollback(self, name: str, tenant: str | None, component: str | None = None) -> ReleaseResult:
        """Releases the commits of an earlier release again: for one service, one tenant or for everything."""
        env = self._environment(name)
        # The target is chosen only once. If someone else releases first, choosing again would pick the bad release.
        target = rollback_target(self._branches, name, tenant, component)

        def request(current: Release | None) -> ReleaseRequest:
            return rollback_request(self._branches, current or target, target, tenant, component)

        if component:
            title, topic = f"Roll back {tenant}/{component} in {name}", f"rollback-{tenant}_{component}"
            return self._release(env, request, title, topic)
        if tenant:
            return self._release(env, request, f"Roll back {tenant} in {name}", f"rollback-{tenant}")
        return self._release(env, request, f"Roll back {name}", "rollback")

    def _environment(self, name: str) -> Environment:
        return self._branches.environment(name, self._branches.main(remote_only=self._push))

    def _release(self, env: Environment, request: MakeRequest, title: str, topic: str) -> ReleaseResult:
        """Makes a release, and builds it again if the branch moves meanwhile. `topic` names a proposal's branch."""
        for attempt in range(1, _ATTEMPTS):
            try:
                return self._attempt(env, request, title, topic)
            except BranchMovedError:
                log.info("%s moved meanwhile; building on its new tip", environment_branch(env.name))
                time.sleep(random.uniform(0, 0.2 * attempt))
        return self._attempt(env, request, title, topic)

    def _attempt(self, env: Environment, make_request: MakeRequest, title: str, topic: str) -> ReleaseResult:
        """Builds a release on the branch's tip, and moves the branch. Raises BranchMovedError if it is too late."""
        repository, branches = self._repository, self._branches
        own = branches.tips(environment_branch(env.name))
        target = branches.tips(f"promote/{env.name}/{topic}") if env.needs_approval else own
        tip, moves = self._starting_point(env, own)
        previous = branches.at(env.name, tip)
        before = previous.release if previous else None
        if previous:
            refuse_squashed_edits(branches, previous)
        request = make_request(before)
        if previous and (renamed := renamed_for(branches, previous, request)) is not previous:
            request = make_request(renamed.release)

        make = partial(make_release, branches, env.name, previous=previous, tip=tip, today=self._today)
        candidate, held = largest_release(branches, request, before, make)
        if before and request.for_one_tenant:
            candidate = _without_known_refusals(candidate, request, before)
        paused = [
            name for name, entry in request.tenants.items() if entry.paused and not request.for_one_tenant
        ]
        refused = sorted(candidate.refused | held.tenants)
        result = ReleaseResult(env.name, title, candidate.findings, refused, paused, request.not_promoted)
        if (release := candidate.release) is None:
            return replace(result, status="refused")

        released = repository.files(previous.commit if previous else None)
        changes = tip_changes(repository.files(tip), released, candidate)
        if held and before and not changes and _tenants_side(release) == _tenants_side(before):
            return replace(result, status="refused")
        # What the previous environment refused stays out here too.
        inherited = (
            set() if request.for_one_tenant else release.kept_files.keys() - release.rolled_back.keys()
        )
        result = replace(
            result,
            findings=[*candidate.findings, *self._check_neighbours(candidate, release)],
            refused_files=sorted(held.files | inherited),
            rolled_back=["/".join(filter(None, parts)) for parts in kept_out(release, candidate.scope)],
        )
        if before and not changes and _changes_nothing(release, before):
            result = replace(result, status="unchanged", branch=own.branch, commit=tip)
        elif self._dry_run:
            plan = plan_release(branches, previous, candidate)
            result = replace(result, status="planned", branch=target.branch, plan=plan)
        else:
            files = repository.changed(repository.files(tip), changes)
            content = release_content(replace(release, digest=digest_of(files)))
            message = release_message(title, release, before, refused)
            moves[target] = repository.write_commit(
                tip, repository.changed(files, {RELEASE_FILE: content}), message
            )
            result = replace(result, status="published", branch=target.branch, commit=moves[target])
            result = replace(result, status="proposed") if env.needs_approval else result
        if self._dry_run or not moves:
            return result
        self._refuse_unpushed_sources(release)
        branches.move(moves, push=self._push)
        return replace(result, pushed=self._push)

    def _starting_point(self, env: Environment, own: Tips) -> tuple[str | None, dict[Tips, str]]:
        """Returns the commit to build on, and the move that creates or pushes the branch if it is not there yet."""
        tip = self._branches.later(own)
        if tip is None and env.needs_approval and not self._dry_run:
            # A pull request needs a branch to be merged into.
            tip = self._repository.write_commit(
                None, self._repository.files(None), f"Start the branch of {env.name}\n"
            )
            return tip, {own: tip}
        if not self._push or tip is None or tip == own.fetched:
            return tip, {}
        if env.needs_approval and self._branches.at(env.name, tip):
            raise RefusalError(
                f"{own.branch} has commits here that {self._branches.remote} lacks, "
                "and it accepts only pull requests."
            )
        return tip, {own: tip}

    def _refuse_unpushed_sources(self, release: Release) -> None:
        """Refuses to push a release that names commits that only this clone has, as one made without --push can."""
        there = self._branches.main(remote_only=self._push)
        for here in self._branches.main_tips() if self._push else ():
            if unpushed := commits_of(release).intersection(self._repository.between(there, here)):
                raise RefusalError(
                    f"{min(unpushed)[:12]} is not on the main branch of {self._branches.remote}. Push it first."
                )

    def _check_neighbours(self, candidate: ReleaseCandidate, release: Release) -> list[Finding]:
        """Warns if this release and those of other environments together guarantee more than a cluster has."""
        if candidate.scope is not None:
            return []
        platform = candidate.sources.platform
        others = list(self._releases_of(platform.environments.keys() - {release.environment}))
        return located(candidate.sources.tree, check_neighbours(release, others, platform))

    def _releases_of(self, envs: Iterable[str]) -> Iterator[Release]:
        """Yields the environments' current releases, and warns of those that cannot be read."""
        for name in sorted(envs):
            try:
                if published := self._branches.current(name):
                    yield published.release
            except OutsideError as error:
                log.warning("Not comparing with %s: %s", name, str(error).partition("\n")[0])


def _without_known_refusals(
    candidate: ReleaseCandidate, request: ReleaseRequest, before: Release
) -> ReleaseCandidate:
    """Leaves out of the report the other tenants that were refused already. A new version builds them again."""
    entries = before.tenants.items()
    known = {
        name for name, entry in entries if entry.refused and request.tenants.get(name) == as_requested(entry)
    }
    findings = [finding for finding in candidate.findings if finding.tenant not in known]
    return replace(candidate, findings=findings, refused=candidate.refused - known)


def _tenants_side(release: Release) -> object:
    """Returns the commits that each tenant's components come from, and what is paused."""
    entries = release.tenants.items()
    return release.paused, {name: (entry.commit, entry.components, entry.paused) for name, entry in entries}


def _changes_nothing(release: Release, before: Release) -> bool:
    """Returns whether a release equals the one before, apart from its date, base, version and new refusals."""
    tenants = {
        name: replace(entry, refused=old.refused, refused_components=old.refused_components)
        if entry.refused and (old := before.tenant(name))
        else entry
        for name, entry in release.tenants.items()
    }
    return before == replace(
        release, date=before.date, previous=before.previous, version=before.version, tenants=tenants
    )
