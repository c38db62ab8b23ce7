"""Which tenants a change to some tenant.yaml files can affect, beyond those tenants themselves."""

from collections.abc import Collection, Iterator

from gpuplane.gate.policy_files import read_policies
from gpuplane.gate.policy_reach import reads_other_tenants
from gpuplane.model.capacity import Cohort
from gpuplane.model.findings import has_errors
from gpuplane.model.platform import Platform, Tenant
from gpuplane.model.quantities import shortfall
from gpuplane.operations.build import Sources


def affected_tenants(before: Sources, after: Sources, edited: Collection[str]) -> frozenset[str] | None:
    """Every tenant whose files can differ or that can gain a finding. None if that may be any of them.

    Nothing but the tenant.yaml of `edited` may differ among the platform team's sources.
    """
    old, new = before.platform, after.platform
    if has_errors([*before.findings, *after.findings]) or reads_other_tenants(read_policies(after.tree)):
        return None
    for name in edited:
        if name in old.tenants and (
            name not in new.tenants or _seen(old.tenants[name], old) != _seen(new.tenants[name], new)
        ):
            return None
    return frozenset((*edited, *_borrowing_less(old, after)))


def _seen(tenant: Tenant, platform: Platform) -> object:
    """What another tenant's components can know of it, by letting it call them."""
    places = [
        (tenant.namespace(env.name), cluster.name)
        for env in platform.environments.values()
        for cluster in tenant.clusters(env)
    ]
    return tenant.cost_center, places


def _borrowing_less(old: Platform, after: Sources) -> Iterator[str]:
    """Those whose runs may be larger than their guarantee, and that can now borrow less."""
    new = after.platform
    traits = [each for each in after.catalogue.traits.values() if each.borrows]
    borrowers = [
        tenant
        for tenant in new.tenants.values()
        if any(trait.name in tenant.traits or not trait.needs_grant for trait in traits)
        and tenant == old.tenants.get(tenant.name)
    ]
    moved = any(
        each.department != old.tenants[name].department
        for name, each in new.tenants.items()
        if name in old.tenants
    )
    for env in new.environments:
        was, now = (Cohort(platform, platform.environments[env]) for platform in (old, new))
        present = {name for cluster in now.env.clusters for name in cluster.nodes}
        changed = {name for name in present if was.quotas(name) != now.quotas(name)}
        for tenant in borrowers:
            for hardware, quota in tenant.quota.get(env, {}).items():
                place = (quota, hardware, tenant.department)
                if (moved or hardware in changed) and shortfall(was.most(*place), now.most(*place)):
                    yield tenant.name
