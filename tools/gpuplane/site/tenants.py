"""What the portal says of each tenant."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gpuplane.model.capacity import Cohort
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Hardware, Quota, Tenant, Waiver
from gpuplane.pipeline.footprint import Footprint
from gpuplane.release.results import PartState
from gpuplane.site.capacity import cost, units
from gpuplane.site.facts import Facts


@dataclass(frozen=True)
class QuotaRow:
    env: str
    hardware: Hardware
    quota: Quota
    most: float
    """With all that it may borrow while everyone else is idle."""

    @property
    def guaranteed(self) -> float:
        return units(self.hardware, self.quota.guarantee)

    @property
    def cost(self) -> float | None:
        return cost(self.hardware, self.guaranteed)


@dataclass
class TenantView:
    tenant: Tenant
    quotas: list[QuotaRow] = field(default_factory=list)
    components: dict[str, list[Footprint]] = field(default_factory=dict)
    """By name, with one entry for each environment."""
    findings: list[Finding] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    releases: dict[str, PartState] = field(default_factory=dict)
    """By environment."""

    @property
    def gpus(self) -> float:
        return sum(row.guaranteed for row in self.quotas if row.hardware.resource and not row.hardware.cut)

    @property
    def slices(self) -> float:
        return sum(row.guaranteed for row in self.quotas if row.hardware.cut)

    @property
    def cost(self) -> float | None:
        """Of its guarantees in full use, as far as their hardware has a price."""
        prices = [row.cost for row in self.quotas if row.cost is not None]
        return sum(prices) if prices else None

    @property
    def unpriced(self) -> list[str]:
        rows = (row for row in self.quotas if row.hardware.resource and row.guaranteed)
        return sorted({row.hardware.name for row in rows if row.cost is None})

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == "error"]

    def is_refused(self, component: Footprint) -> bool:
        return any(
            (each.origin.file, each.origin.document) == (component.origin.file, component.origin.document)
            and (not each.envs or component.env in each.envs)
            for each in self.errors
        )


def tenant_views(facts: Facts) -> dict[str, TenantView]:
    cohorts = [Cohort(facts.platform, env) for env in facts.environments]
    order = [cohort.env.name for cohort in cohorts]
    views: dict[str, TenantView] = {
        name: TenantView(tenant, list(_quotas(tenant, cohorts)))
        for name, tenant in sorted(facts.platform.tenants.items())
    }
    for each in sorted(facts.footprints, key=lambda each: (each.name, order.index(each.env))):
        views[each.tenant].components.setdefault(each.name, []).append(each)
    for waiver in facts.platform.waivers:
        views[waiver.tenant].waivers.append(waiver)
    by_folder = defaultdict(list)
    for finding in facts.findings:
        by_folder["/".join(finding.origin.file.split("/")[:2])].append(finding)
    for name, view in views.items():
        view.findings = by_folder[f"tenants/{name}"]
    for env, history in facts.releases.histories.items():
        for part in (part for part in history.parts if part.name in views):
            if views[part.name].tenant.quota.get(env) or facts.releases.components.get((env, part.name)):
                views[part.name].releases[env] = part
    return views


def _quotas(tenant: Tenant, cohorts: Sequence[Cohort]) -> Iterator[QuotaRow]:
    for cohort in cohorts:
        for name, quota in tenant.quota.get(cohort.env.name, {}).items():
            hardware = cohort.platform.hardware[name]
            most = units(hardware, cohort.most(quota, name, tenant.department))
            yield QuotaRow(cohort.env.name, hardware, quota, most)
