"""Finds what a release or a change does about earlier rollbacks."""

from collections.abc import Iterator

from gpuplane.model.findings import listing
from gpuplane.model.release import Release
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot
from gpuplane.release.versions import kept_out

_KEPT = "was rolled back, and stays out until it changes or is released by name"


def rollback_changes(
    before: Release, after: Release, tenants: frozenset[str] | None
) -> Iterator[Consequence]:
    """Yields what stays rolled back in a release, and what moves forward again."""
    if ended := sorted(before.rolled_back.keys() - after.rolled_back.keys()):
        summary = f"the platform's files that were rolled back move forward again: {listing(ended, 3)}"
        yield Consequence("rollback-ends", None, None, summary, risky=True)
    for tenant, name in kept_out(after, tenants):
        subject = "its newer version" if tenant else f"the newer {name}"
        yield Consequence("rollback-kept", tenant, tenant and name, f"{subject} {_KEPT}")
    for tenant, entry in after.tenants.items():
        for name in sorted(before.tenant(tenant).rolled_back.keys() - entry.rolled_back.keys()):
            yield _ends(tenant, name)


def edits_after_rollback(before: Snapshot, after: Snapshot, published: Release) -> Iterator[Consequence]:
    """Yields the services that a change edits while they are rolled back. Its diff is not against what runs."""
    for tenant, entry in published.tenants.items():
        for name in entry.rolled_back if tenant in after.paths else ():
            if before.run_names(tenant).get(name) != after.run_names(tenant).get(name):
                yield _ends(tenant, name)


def _ends(tenant: str, name: str) -> Consequence:
    summary = (
        "it was rolled back, and now takes its newest source, with whatever is left of the rolled-back edit"
    )
    return Consequence("rollback-ends", tenant, name, summary, risky=True)
