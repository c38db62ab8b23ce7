"""Everything about a build that is the same for all tenants."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from gpuplane.compile.argocd import ArgoObjects
from gpuplane.compile.flavors import with_flavor_names
from gpuplane.compile.operators import operator_manifests
from gpuplane.compile.queues import queues_path, shared_manifest
from gpuplane.compile.tenancy import member_rules, tenancy_manifest
from gpuplane.gate.policy.context import policy_context
from gpuplane.gate.policy.files import Policies, read_policies
from gpuplane.gate.schemas.pulled import PulledSchemas
from gpuplane.load.published import read_manifest
from gpuplane.model.capacity import Cohort
from gpuplane.model.catalogue import KINDS_FILE, Catalogue
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Environment, Platform, Settings, Tenant
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import SourceTree, is_file
from gpuplane.pipeline.sources import Sources


class EnvironmentBuild:
    """An environment that can be rendered."""

    def __init__(
        self,
        env: Environment,
        platform: Platform,
        settings: Settings,
        catalogue: Catalogue,
        published: PublishedState | None,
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
class BuildInputs:
    tree: SourceTree
    catalogue: Catalogue
    platform: Platform
    policies: Policies
    published: Mapping[str, PublishedState | None]
    """By environment to build."""
    targets: Mapping[str, EnvironmentBuild]
    """Those of them that the platform's findings do not keep from being rendered."""
    opa_url: str | None
    with_files: bool
    with_footprints: bool = False

    @cached_property
    def schemas(self) -> PulledSchemas:
        return PulledSchemas(self.tree, self.platform)


def as_published(
    env: Environment, platform: Platform, catalogue: Catalogue, published: PublishedState | None
) -> Environment:
    if published is None:
        return env
    objects = {}
    for cluster in published.release.clusters:
        path = queues_path(cluster)
        if is_file(published.tree, path):
            objects[cluster] = read_manifest(env.name, path, published.tree.read(path), catalogue).objects
    return with_flavor_names(env, platform, objects)


def inputs_for(
    sources: Sources,
    published: Mapping[str, PublishedState | None],
    today: date,
    *,
    with_files: bool = True,
    with_footprints: bool = False,
    opa_url: str | None = None,
) -> BuildInputs:
    tree, catalogue, platform = sources.tree, sources.catalogue, sources.platform
    targets = {}
    if platform.settings and KINDS_FILE not in catalogue.broken:
        for env in filter(None, map(platform.environments.get, published)):
            named = as_published(env, platform, catalogue, published[env.name])
            targets[env.name] = EnvironmentBuild(
                named, platform, platform.settings, catalogue, published[env.name], today
            )
    policies = read_policies(tree)
    return BuildInputs(
        tree, catalogue, platform, policies, published, targets, opa_url, with_files, with_footprints
    )
