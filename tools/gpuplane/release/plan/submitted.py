"""Says where a change can hit submitted work. That is not in git, so a plan cannot name it."""

from collections.abc import Iterator, Sequence

from gpuplane.model.findings import listing
from gpuplane.release.plan.losses import tenant_losses
from gpuplane.release.plan.preemption import queue_dangers
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.snapshot import Snapshot


def submitted_work(
    before: Snapshot, after: Snapshot, tenant: str, changes: Sequence[Consequence]
) -> Iterator[Consequence]:
    """Yields one consequence with every reason for which a tenant's submitted runs may suffer, if there is any."""
    old, env = before.platform.tenants.get(tenant), after.env
    if not (old and env in old.submit and before.quotas(tenant)):
        return
    if not after.quotas(tenant) or after.platform.tenants[tenant].namespace(env) != old.namespace(env):
        reasons = ["their namespace loses its queue and its members"]
    else:
        reasons = [*queue_dangers(before, after, tenant, changes), *tenant_losses(before, after, tenant)]
        if gone := sorted(before.priorities.keys() - after.priorities.keys()):
            reasons.append(f"the priority {listing(gone)} goes")
    if reasons:
        yield hit(tenant, env, reasons)


def hit(tenant: str, env: str, reasons: Sequence[str]) -> Consequence:
    summary = f"its submitted runs may be hit: {'; '.join(reasons)}. To see them: gpuplane runs {tenant} --env {env}"
    return Consequence("submitted-work", tenant, None, summary, True, {"reasons": list(reasons)})
