"""Which tenants a change to some tenant.yaml files can affect, beyond those tenants themselves."""

from collections.abc import Collection, Iterator

from gpuplane.gate.policy import read_policies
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
    new, traits = (
        after.platform,
        [each for each in after.catalogue.traits.values() if each.permits.get("borrow")],
    )
    for env in new.environments:
        was, now = (Cohort(platform, platform.environments[env]) for platform in (old, new))
        less = {
            name
            for cluster in now.env.clusters
            for name in cluster.nodes
            if was.quotas(name) != now.quotas(name)
        }
        moved = any(
            each.department != old.tenants[each.name].department
            for each in new.tenants.values()
            if each.name in old.tenants
        )
        for tenant in new.tenants.values():
            if any(trait.name in tenant.traits or not trait.needs_grant for trait in traits):
                for hardware, quota in tenant.quota.get(env, {}).items():
                    place = (quota, hardware, tenant.department)
                    if (
                        (moved or hardware in less)
                        and tenant == old.tenants.get(tenant.name)
                        and shortfall(was.most(*place), now.most(*place))
                    ):
                        yield tenant.name
