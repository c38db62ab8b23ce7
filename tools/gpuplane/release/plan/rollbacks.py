"""Finds what a release does about earlier rollbacks."""

from collections.abc import Iterator

from gpuplane.model.release import Release
from gpuplane.release.candidate import ReleaseCandidate
from gpuplane.release.plan.results import Consequence
from gpuplane.release.requests import PLATFORM, sources_differ
from gpuplane.release.versions import Versions, kept_out
from gpuplane.workspace.branches import EnvironmentBranches


def rollback_changes(
    branches: EnvironmentBranches, before: Release, candidate: ReleaseCandidate
) -> Iterator[Consequence]:
    """Yields the rolled-back versions that stay out, and those that return."""
    release, repository = candidate.release, branches.repository
    assert release
    is_forward = repository.contains(release.platform, before.platform)
    if (
        before.paused
        and is_forward
        and sources_differ(repository, PLATFORM, before.platform, release.platform)
    ):
        summary = "the platform was rolled back here, and now moves forward again"
        yield Consequence("rollback-ends", None, None, summary, risky=True)
    for subject in kept_out(release, candidate.scope):
        tenant, _, name = subject.partition("/")
        summary = "its newer version was rolled back, and stays out until it changes or is released by name"
        yield Consequence("rollback-kept", tenant, name, summary)
    versions = Versions(branches, release.environment, release.platform)
    for tenant in sorted(before.tenants.keys() & release.tenants.keys()):
        for name, rolled_back in before.tenants[tenant].rolled_back.items():
            if versions.of(tenant, release.tenants[tenant], name) in rolled_back:
                yield Consequence(
                    "rollback-ends", tenant, name, "a version that was rolled back returns", risky=True
                )
