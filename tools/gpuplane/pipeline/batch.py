"""Some tenants on their way through the pipeline, and how they are loaded for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gpuplane.gate.policy.waivers import check_waived_components
from gpuplane.load.components import TenantSources, load_components
from gpuplane.model.components import Component, Contracted, Placed
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Tenant
from gpuplane.pipeline.inputs import BuildInputs, EnvironmentBuild
from gpuplane.pipeline.published_work import PublishedWork


@dataclass
class TenantBuild:
    """One tenant in one environment. The steps fill in the fields that have defaults."""

    environment: EnvironmentBuild
    tenant: Tenant
    sources: TenantSources
    published: PublishedWork | None
    components: list[Component]
    """All but the runs that stay as published."""
    pending: list[Component]
    """Those of them that this build compiles."""
    beside: Sequence[Manifest] = ()
    """What an earlier build made of the rest. It counts against the quota, and is not built again."""
    contracted: list[Contracted] = field(default_factory=list)
    placed: list[Placed] = field(default_factory=list)
    volumes: dict[str, Placed] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    """The names of the components that failed their contract, or could not be placed."""
    manifests: list[Manifest] = field(default_factory=list)
    valid: list[Manifest] = field(default_factory=list)
    """The manifests that passed the schema check, or are published already."""
    findings: list[Finding] = field(default_factory=list)

    def is_refused(self, name: str) -> bool:
        """Says whether a component of this name may exist, and is missing only because of its own errors."""
        return name in self.refused or self.sources.failed_to_load(name)


@dataclass
class Batch:
    """Tenants that are built together. No tenant's result depends on another's components."""

    inputs: BuildInputs
    builds: list[TenantBuild] = field(default_factory=list)
    whole_tenants: bool = True
    """False where only single components are built, without their tenant's namespace and queues."""
    with_shared: bool = False
    """Whether the objects that belong to no tenant go along, which saves them a run of OPA."""
    unplaceable: list[Component] = field(default_factory=list)
    """Components whose tenant or environment has errors. Only their contracts are checked."""
    component_count: int = 0
    shared: list[Manifest] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """Beyond those that each build has."""
    verdicts: list[Finding] = field(default_factory=list)
    """What the policies found."""
    policy_errors: list[Finding] = field(default_factory=list)
    """What is wrong with the policies themselves."""

    @property
    def rendered(self) -> list[TenantBuild]:
        """The builds, less those of a single component that was refused before it had any objects."""
        return [build for build in self.builds if self.whole_tenants or build.manifests or not build.pending]

    @property
    def checked(self) -> list[Manifest]:
        """The manifests that go before the policies."""
        return [*self.shared, *(manifest for build in self.builds for manifest in build.valid)]

    def published_names(self) -> dict[str, dict[str, list[str]]]:
        """Returns the names of what stays as published, by environment and namespace."""
        names: dict[str, dict[str, list[str]]] = {env: {} for env in self.inputs.environments}
        for build in self.builds:
            if build.published and (kept := {manifest.name for manifest in build.published.kept}):
                env = build.environment.env.name
                names[env][build.tenant.namespace(env)] = sorted(kept)
        return names


def load_batch(
    inputs: BuildInputs,
    tenants: Sequence[str],
    *,
    with_shared: bool = False,
    loaded: Mapping[str, TenantSources] = {},
) -> Batch:
    """Reads the components of the tenants that `loaded` lacks, and sets aside the runs that stay as published."""
    batch, platform = Batch(inputs, with_shared=with_shared), inputs.platform
    for name in tenants:
        sources = loaded.get(name) or load_components(inputs.tree, name, platform.environment_names)
        declared = {component.name for component in sources.components}
        batch.findings += sources.findings
        batch.findings += check_waived_components(platform.waivers, name, declared, sources.failed_to_load)
        batch.component_count += len({c.document for c in sources.components if c.env in inputs.published})
        for env, state in inputs.published.items():
            components = [component for component in sources.components if component.env == env]
            published = PublishedWork.of(inputs, state, name) if state else None
            components = published.keep(components) if published else components
            if env in inputs.environments and name in platform.tenants:
                environment, tenant = inputs.environments[env], platform.tenants[name]
                batch.builds.append(
                    TenantBuild(environment, tenant, sources, published, components, components)
                )
            else:
                batch.unplaceable += components
    return batch
