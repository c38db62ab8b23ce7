"""`publish`, `promote` and `rollback`: building a release on a branch's tip, and moving the branch to it."""

import logging
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from gpuplane.gate.neighbours import check_neighbours
from gpuplane.git.branches import BranchMovedError, Tips, environment_branch
from gpuplane.load.positions import located
from gpuplane.model.errors import OutsideError, RefusalError, UsageError
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Environment
from gpuplane.model.release import RELEASE_FILE, Release
from gpuplane.release import requests
from gpuplane.release.branch_files import changes_for
from gpuplane.release.candidate import ReleaseCandidate, make_release
from gpuplane.release.plan.compare import plan_release
from gpuplane.release.report import release_message
from gpuplane.release.requests import PLATFORM, ReleaseRequest
from gpuplane.release.results import ReleaseResult
from gpuplane.release.rollback import rollback_target, rolling_back
from gpuplane.workspace.branches import EnvironmentBranches
from gpuplane.workspace.release_file import release_content

log = logging.getLogger(__name__)

_ATTEMPTS = 8

MakeRequest = Callable[[Release | None], ReleaseRequest]
"""From the release to build on, which is another one after a lost race."""


class Publisher:
    def __init__(self, root: Path, today: date, *, push: bool = False, dry_run: bool = False) -> None:
        self._environments = EnvironmentBranches(root)
        self._repository, self._branches = self._environments.repository, self._environments.branches
        self._today, self._push, self._dry_run = today, push, dry_run
        if push:
            self._branches.fetch()
        else:
            self._branches.complete()

    def publish(self, name: str, ref: str, *, resume: bool = False, rewritten: bool = False) -> ReleaseResult:
        head = self._repository.resolve(ref)
        tips = self._branches.main_tips(remote_only=self._push)
        if tips and not any(self._repository.contains(tip, head) for tip in tips):
            where = f"of {self._branches.remote}. Push it first" if self._push else "here. Merge it first"
            raise RefusalError(f"{ref} ({head[:12]}) is not on the main branch {where}.")
        env = self._environment(name)
        if env.promotes_from:
            raise UsageError(f"{name} promotes from {env.promotes_from}. Run gpuplane promote {name}.")
        if ref == "HEAD" and (edited := self._repository.uncommitted_sources()):
            more = f" and {len(edited) - 1} more" if edited[1:] else ""
            log.warning("warning: uncommitted changes are left out: %r%s", edited[0], more)

        def request(current: Release | None) -> ReleaseRequest:
            return requests.publishing(self._environments, head, current, resume=resume, rewritten=rewritten)

        return self._release(env, request, f"Publish {head[:12]} to {name}", "main")

    def promote(self, name: str, part: str | None) -> ReleaseResult:
        env = self._environment(name)
        if not (origin := env.promotes_from):
            raise UsageError(f"{name} follows the main branch. Run gpuplane publish {name}.")

        def request(current: Release | None) -> ReleaseRequest:
            if not (source := self._environments.current(origin)):
                raise RefusalError(f"{origin} has not been published, so there is nothing to promote.")
            return requests.promoting(self._environments, source.release, current, part)

        branch = environment_branch(origin)
        if self._push and self._environments.tip(origin) != self._branches.fetched(branch):
            raise RefusalError(
                f"{branch} has releases here that {self._branches.remote} lacks, so {origin} has not run them. "
                f"Release {origin} with --push first."
            )
        if part is None:
            what, topic = "everything", "all"
        elif part == PLATFORM:
            what, topic = "the platform", "platform"
        else:
            what, topic = part, f"tenant-{part}"
        return self._release(env, request, f"Promote {what} from {origin} to {name}", topic)

    def rollback(self, name: str, tenant: str | None) -> ReleaseResult:
        env = self._environment(name)
        # Chosen once: after a lost race, the release before the newest is the very one to get away from.
        target = rollback_target(self._environments, name, tenant)

        def request(current: Release | None) -> ReleaseRequest:
            return rolling_back(current or target, target, tenant)

        if tenant:
            return self._release(env, request, f"Roll back {tenant} in {name}", f"rollback-{tenant}")
        return self._release(env, request, f"Roll back {name}", "rollback")

    def _environment(self, name: str) -> Environment:
        return self._environments.environment(name, self._environments.main(remote_only=self._push))

    def _release(self, env: Environment, request: MakeRequest, title: str, topic: str) -> ReleaseResult:
        for attempt in range(1, _ATTEMPTS):
            try:
                return self._attempt(env, request, title, topic)
            except BranchMovedError:
                log.info("%s moved meanwhile; building on its new tip", environment_branch(env.name))
                time.sleep(random.uniform(0, 0.2 * attempt))
        return self._attempt(env, request, title, topic)

    def _attempt(self, env: Environment, make_request: MakeRequest, title: str, topic: str) -> ReleaseResult:
        repository, branches = self._repository, self._branches
        own = branches.tips(environment_branch(env.name))
        target = branches.tips(f"promote/{env.name}/{topic}") if env.needs_approval else own
        tip, moves = self._groundwork(env, own)
        previous = self._environments.at(env.name, tip)
        before = previous.release if previous else None
        request = make_request(before)

        candidate = make_release(repository, env.name, request, previous, tip, self._today)
        paused = [name for name, entry in request.tenants.items() if entry.paused and request.whole]
        outcome = ReleaseResult(
            env.name, title, candidate.findings, sorted(candidate.refused), paused, request.older
        )
        if (release := candidate.release) is None:
            return replace(outcome, status="refused")
        outcome = replace(outcome, findings=[*candidate.findings, *self._neighbours(candidate, release)])

        changes = changes_for(repository.files(tip), previous, candidate)
        if before and not changes and _same(release, before):
            outcome = replace(outcome, status="unchanged", branch=own.branch, commit=tip)
        elif self._dry_run:
            plan = plan_release(self._environments, previous, candidate)
            outcome = replace(outcome, status="planned", branch=target.branch, plan=plan)
        else:
            changes[RELEASE_FILE] = release_content(release)
            message = release_message(title, release, before, outcome.refused)
            moves[target] = repository.write_commit(tip, changes, message)
            outcome = replace(outcome, status="published", branch=target.branch, commit=moves[target])
            outcome = replace(outcome, status="proposed") if env.needs_approval else outcome
        if self._dry_run or not moves:
            return outcome
        self._refuse_unpushed_sources(release)
        branches.move(moves, push=self._push)
        return replace(outcome, pushed=self._push)

    def _groundwork(self, env: Environment, own: Tips) -> tuple[str | None, dict[Tips, str]]:
        """The commit to build on, and the move that the environment's branch needs even to get there."""
        tip = self._branches.later(own)
        if tip is None and env.needs_approval and not self._dry_run:
            # A pull request needs a branch to be merged into.
            tip = self._repository.write_commit(None, {}, f"Start the branch of {env.name}\n")
            return tip, {own: tip}
        if not self._push or tip is None or tip == own.fetched:
            return tip, {}
        if env.needs_approval and self._environments.at(env.name, tip):
            raise RefusalError(
                f"{own.branch} has commits here that {self._branches.remote} lacks, "
                "and it takes only pull requests."
            )
        return tip, {own: tip}

    def _refuse_unpushed_sources(self, release: Release) -> None:
        """A release made without --push can name commits that no other clone could build on."""
        there = self._environments.main(remote_only=self._push)
        for here in self._branches.main_tips() if self._push else ():
            if unpushed := requests.commits_of(release).intersection(self._repository.between(there, here)):
                raise RefusalError(
                    f"{min(unpushed)[:12]} is not on the main branch of {self._branches.remote}. Push it first."
                )

    def _neighbours(self, candidate: ReleaseCandidate, release: Release) -> list[Finding]:
        if candidate.scope is not None:
            return []
        found = check_neighbours(release, list(self._others(candidate, release)), candidate.sources.platform)
        return located(candidate.sources.tree, found)

    def _others(self, candidate: ReleaseCandidate, release: Release) -> Iterator[Release]:
        for name in sorted(candidate.sources.platform.environments.keys() - {release.environment}):
            try:
                other = self._environments.current(name)
            except OutsideError as error:
                log.warning("Not comparing with %s: %s", name, str(error).partition("\n")[0])
            else:
                yield from [other.release] if other else []


def _same(release: Release, before: Release) -> bool:
    """A refusal alone is not worth a commit."""
    tenants = {
        name: replace(entry, refused=before.tenant(name).refused) if entry.refused else entry
        for name, entry in release.tenants.items()
    }
    return before == replace(
        release, date=before.date, previous=before.previous, version=before.version, tenants=tenants
    )
