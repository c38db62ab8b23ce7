"""Which tenants a change to some tenant.yaml files can affect, beyond those tenants themselves."""

from collections.abc import Collection, Iterator

from gpuplane.gate.policy.files import read_policies
from gpuplane.gate.policy.reach import reads_other_tenants
from gpuplane.model.capacity import Cohort, lendable
from gpuplane.model.findings import has_errors
from gpuplane.model.platform import Platform, Tenant
from gpuplane.model.quantities import shortfall
from gpuplane.pipeline.sources import Sources


def affected_tenants(before: Sources, after: Sources, edited: Collection[str]) -> frozenset[str] | None:
    """Every tenant whose files can differ or that can gain a finding. None if that may be any of them.

    Nothing but the tenant.yaml of `edited` may differ among the platform team's sources.
    """
    old, new = before.platform, after.platform
    if has_errors([*before.findings, *after.findings]) or reads_other_tenants(
        read_policies(after.tree).modules
    ):
        return None
    for name in edited:
        if name in old.tenants and (
            name not in new.tenants or _seen(old.tenants[name], old) != _seen(new.tenants[name], new)
        ):
            return None
    return frozenset((*edited, *_borrowing_less(old, after, edited)))


def _seen(tenant: Tenant, platform: Platform) -> object:
    """What another tenant's components can know of it, by letting it call them."""
    places = [
        (tenant.namespace(env.name), cluster.name)
        for env in platform.environments.values()
        for cluster in tenant.clusters(env)
    ]
    return tenant.cost_center, places


def _lending_less(was: Tenant, now: Tenant) -> Iterator[tuple[str, str]]:
    """The environments and hardware of which others may now get less from it."""
    for env, quotas in was.quota.items():
        for hardware, old in quotas.items():
            new = now.quota.get(env, {}).get(hardware)
            lent = lendable(new.guarantee, new) if new else {}
            if was.department != now.department or shortfall(lendable(old.guarantee, old), lent):
                yield env, hardware


def _borrowing_less(old: Platform, after: Sources, edited: Collection[str]) -> Iterator[str]:
    """Those whose runs may be larger than their guarantee, and that can now borrow less."""
    new = after.platform
    traits = [each for each in after.catalogue.traits.values() if each.borrows]
    before = [old.tenants[name] for name in edited if name in old.tenants]
    for env, hardware in {place for each in before for place in _lending_less(each, new.tenants[each.name])}:
        was, now = (Cohort(platform, platform.environments[env]) for platform in (old, new))
        for name, quota in now.quotas(hardware).items():
            tenant = new.tenants[name]
            borrows = any(trait.name in tenant.traits or not trait.needs_grant for trait in traits)
            place = (quota, hardware, tenant.department)
            if borrows and name not in edited and shortfall(was.most(*place), now.most(*place)):
                yield name
