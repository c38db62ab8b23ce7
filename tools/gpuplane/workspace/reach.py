"""Finds the tenants that a change to some tenant.yaml files can affect, so that only those are built."""

from collections.abc import Collection, Iterator

from gpuplane.gate.policy.reach import reads_other_tenants
from gpuplane.model.capacity import Cohort, lendable
from gpuplane.model.findings import has_errors
from gpuplane.model.platform import Platform, Tenant
from gpuplane.model.quantities import shortfall
from gpuplane.pipeline.sources import Sources


def affected_tenants(before: Sources, after: Sources, edited: Collection[str]) -> frozenset[str] | None:
    """Returns every tenant whose files can differ or that can gain a finding, or None if any tenant can.

    Among the platform team's sources, only the tenant.yaml files of `edited` may differ.
    """
    old, new = before.platform, after.platform
    if has_errors(before.findings + after.findings) or reads_other_tenants(after.policies.modules):
        return None
    if any(
        _seen_by_others(old, name) != _seen_by_others(new, name) for name in edited if name in old.tenants
    ):
        return None
    return frozenset((*edited, *_borrowing_less(old, after, edited)))


def _seen_by_others(platform: Platform, name: str) -> object:
    """Returns the facts about a tenant that reach the files of other tenants, when they allow calls from it."""
    if (tenant := platform.tenants.get(name)) is None:
        return None
    places = [
        (tenant.namespace(env.name), cluster.name)
        for env in platform.environments.values()
        for cluster in tenant.clusters(env)
    ]
    return tenant.cost_center, places


def _lending_less(was: Tenant, now: Tenant) -> Iterator[tuple[str, str]]:
    """Yields each environment and hardware of which others may now borrow less from this tenant."""
    for env, quotas in was.quota.items():
        for hardware, old in quotas.items():
            new = now.quota.get(env, {}).get(hardware)
            lent = lendable(new.guarantee, new) if new else {}
            if was.department != now.department or shortfall(lendable(old.guarantee, old), lent):
                yield env, hardware


def _borrowing_less(old: Platform, after: Sources, edited: Collection[str]) -> Iterator[str]:
    """Yields the tenants that may have runs larger than their guarantee, and that can now borrow less."""
    new = after.platform
    traits = [trait for trait in after.catalogue.traits.values() if trait.borrows]
    lenders = [(old.tenants[name], new.tenants[name]) for name in edited if name in old.tenants]
    for env, hardware in {pool for versions in lenders for pool in _lending_less(*versions)}:
        was, now = (Cohort(platform, platform.environments[env]) for platform in (old, new))
        for name, quota in now.quotas(hardware).items():
            tenant = new.tenants[name]
            borrows = any(trait.name in tenant.traits or not trait.needs_grant for trait in traits)
            place = (quota, hardware, tenant.department)
            if borrows and name not in edited and shortfall(was.most(*place), now.most(*place)):
                yield name
