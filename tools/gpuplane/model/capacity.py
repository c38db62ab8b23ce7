"""How much a tenant can ever have of an environment's hardware."""

from dataclasses import dataclass, field

from gpuplane.model.platform import Environment, Platform, Quota
from gpuplane.model.quantities import Resources, total


def lendable(quota: Quota) -> Resources:
    return quota.guarantee if quota.lend is None else quota.lend


@dataclass
class Cohort:
    """The queues of one environment, which borrow from each other and from its spare capacity."""

    platform: Platform
    env: Environment
    _pools: dict[str, Resources] = field(default_factory=dict)

    def quotas(self, hardware: str) -> dict[str, Quota]:
        listed = (
            (tenant.name, tenant.quota.get(self.env.name, {})) for tenant in self.platform.tenants.values()
        )
        return {name: quotas[hardware] for name, quotas in listed if hardware in quotas}

    def most(self, quota: Quota, hardware: str) -> Resources:
        """Its guarantee and all that it may borrow when every peer is idle."""
        if hardware not in self._pools:
            lent = map(lendable, self.quotas(hardware).values())
            self._pools[hardware] = total((self.env.spare.get(hardware, {}), *lent))
        result = {}
        for name, guaranteed in quota.guarantee.items():
            offered = self._pools[hardware][name] - lendable(quota)[name]
            result[name] = guaranteed + (
                offered if quota.borrow is None else min(offered, quota.borrow[name])
            )
        return result
