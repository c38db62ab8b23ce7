"""Everything about a build that is the same for all tenants."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from gpuplane.compile.argocd import ArgoObjects
from gpuplane.compile.operators import operator_manifests
from gpuplane.compile.queues import shared_manifest
from gpuplane.compile.tenancy import member_rules, tenancy_manifest
from gpuplane.gate.context import policy_context
from gpuplane.gate.policy_files import Policies
from gpuplane.gate.pulled import PulledSchemas
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Environment, Platform, Settings, Tenant
from gpuplane.model.release import Published
from gpuplane.model.tree import SourceTree


class Target:
    """An environment that can be rendered."""

    def __init__(
        self,
        env: Environment,
        platform: Platform,
        settings: Settings,
        catalogue: Catalogue,
        published: Published | None,
        today: date,
    ) -> None:
        self.env, self.settings, self._platform, self._catalogue = env, settings, platform, catalogue
        self.cohort = Cohort(platform, env)
        self.context = policy_context(env, platform, settings, catalogue, today)
        self._argo = ArgoObjects(env, platform, settings, catalogue, published)
        self._rules = {cluster.name: member_rules(catalogue, cluster) for cluster in env.clusters}

    def shared(self) -> list[Manifest]:
        manifests = []
        for each in self.env.clusters:
            manifests.append(shared_manifest(self.env, each, self._platform, self.settings))
            manifests += operator_manifests(self.env, each, self._platform, self._catalogue)
        return [*manifests, *self._argo.shared()]

    def tenancy(self, tenant: Tenant) -> list[Manifest]:
        own = (
            tenancy_manifest(tenant, self.env, each, self._platform, self.settings, self._rules[each.name])
            for each in tenant.clusters(self.env)
        )
        return [*own, *self._argo.for_tenant(tenant)]


@dataclass(frozen=True)
class Inputs:
    tree: SourceTree
    catalogue: Catalogue
    platform: Platform
    policies: Policies
    published: Mapping[str, Published | None]
    """By environment to build."""
    targets: Mapping[str, Target]
    """Those of them that the platform's findings do not keep from being rendered."""
    opa_url: str | None
    with_files: bool
    with_footprints: bool = False

    @cached_property
    def schemas(self) -> PulledSchemas:
        return PulledSchemas(self.tree, self.platform)
