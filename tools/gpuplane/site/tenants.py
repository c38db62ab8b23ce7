"""Collects what the portal shows about each tenant."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gpuplane.model.capacity import Cohort
from gpuplane.model.findings import Finding
from gpuplane.model.platform import Hardware, Quota, Tenant, Waiver
from gpuplane.pipeline.footprint import Footprint
from gpuplane.release.history.results import SourceStatus
from gpuplane.site.capacity import cost, units
from gpuplane.site.facts import Facts


@dataclass(frozen=True)
class QuotaRow:
    """A tenant's quota on one Hardware in one environment."""

    env: str
    hardware: Hardware
    quota: Quota
    most: float
    """The guarantee plus all that the tenant may borrow while everyone else is idle."""

    @property
    def guaranteed(self) -> float:
        return units(self.hardware, self.quota.guarantee)

    @property
    def cost(self) -> float | None:
        return cost(self.hardware, self.guaranteed)


@dataclass
class TenantView:
    """Everything that the portal shows about one tenant."""

    tenant: Tenant
    quotas: list[QuotaRow] = field(default_factory=list)
    components: dict[str, list[Footprint]] = field(default_factory=dict)
    """Its components by name, each with one entry for each environment."""
    findings: list[Finding] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    releases: dict[str, SourceStatus] = field(default_factory=dict)
    """The state of its release in each environment."""

    @property
    def gpus(self) -> float:
        return sum(row.guaranteed for row in self.quotas if row.hardware.resource and not row.hardware.cut)

    @property
    def slices(self) -> float:
        return sum(row.guaranteed for row in self.quotas if row.hardware.cut)

    @property
    def cost(self) -> float | None:
        """The hourly price of its guarantees in full use. Hardware without a price is left out."""
        prices = [row.cost for row in self.quotas if row.cost is not None]
        return sum(prices) if prices else None

    @property
    def unpriced(self) -> list[str]:
        """The names of the GPU hardware on which it has a guarantee, but which has no price."""
        rows = (row for row in self.quotas if row.hardware.resource and row.guaranteed)
        return sorted({row.hardware.name for row in rows if row.cost is None})

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def is_refused(self, component: Footprint) -> bool:
        """Returns whether the gate has an error for this component in its environment."""
        return any(
            error.origin.shares_document(component.origin) and (not error.envs or component.env in error.envs)
            for error in self.errors
        )


def tenant_views(facts: Facts) -> dict[str, TenantView]:
    """Returns each tenant's view, sorted by name."""
    cohorts = [Cohort(facts.platform, env) for env in facts.environments]
    order = [cohort.env.name for cohort in cohorts]
    views: dict[str, TenantView] = {
        name: TenantView(tenant, list(_quotas(tenant, cohorts)))
        for name, tenant in sorted(facts.platform.tenants.items())
    }
    for footprint in sorted(
        facts.footprints, key=lambda footprint: (footprint.name, order.index(footprint.env))
    ):
        views[footprint.tenant].components.setdefault(footprint.name, []).append(footprint)
    for waiver in facts.platform.waivers:
        views[waiver.tenant].waivers.append(waiver)
    for finding in facts.findings:
        top, _, below = finding.origin.file.partition("/")
        if top == "tenants" and (view := views.get(below.partition("/")[0])):
            view.findings.append(finding)
    for env, history in facts.releases.histories.items():
        for source in (source for source in history.sources if source.name in views):
            if views[source.name].tenant.quota.get(env) or facts.releases.components.get((env, source.name)):
                views[source.name].releases[env] = source
    return views


def _quotas(tenant: Tenant, cohorts: Sequence[Cohort]) -> Iterator[QuotaRow]:
    for cohort in cohorts:
        for name, quota in tenant.quota.get(cohort.env.name, {}).items():
            hardware = cohort.platform.hardware[name]
            most = units(hardware, cohort.most(quota, name, tenant.department))
            yield QuotaRow(cohort.env.name, hardware, quota, most)
