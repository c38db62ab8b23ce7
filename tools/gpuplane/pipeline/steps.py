"""Building a share of the tenants, with one batch for each engine. No tenant depends on another's components."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gpuplane.compile.contracts import apply_contracts
from gpuplane.compile.templates import render_components
from gpuplane.gate.policy.verdicts import check_policies
from gpuplane.gate.policy.waivers import check_waived_components
from gpuplane.gate.schemas.check import check_schemas
from gpuplane.load.components import load_components
from gpuplane.load.published import PublishedWorkloads
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import admin_folder
from gpuplane.model.release import TenantRelease
from gpuplane.pipeline.footprint import Footprint, footprints
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.published_work import PublishedWork
from gpuplane.pipeline.tenant_build import TenantBuild
from gpuplane.write.manifests import content_of


@dataclass
class BatchResult:
    findings: list[Finding] = field(default_factory=list)
    policy_faults: list[Finding] = field(default_factory=list)
    files: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """By environment, as are the next two."""
    states: dict[str, dict[str, TenantRelease]] = field(default_factory=dict)
    published_runs: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    footprints: list[Footprint] = field(default_factory=list)
    components: int = 0
    objects: int = 0


def build_share(inputs: BuildInputs, tenants: Sequence[str], *, with_shared: bool) -> BatchResult:
    """The objects that belong to no tenant go along with one share, to save a run of the policies."""
    share = BatchResult()
    units = compile_units(inputs, tenants, share)
    shared = (
        [manifest for target in inputs.targets.values() for manifest in target.shared()]
        if with_shared
        else []
    )
    for manifest in shared:
        cluster = inputs.platform.clusters.get(manifest.cluster or "")
        # What the administrator applies may be a patch, which is no whole object.
        if not (cluster and manifest.path.startswith(f"{admin_folder(cluster.name)}/")):
            share.findings += check_schemas(manifest, cluster, inputs.schemas)
    judged = list(shared)
    for (tenant, env), unit in units.items():
        unit.complete()
        judged += unit.gate()
        share.findings += unit.findings
        if inputs.with_footprints:
            declared = [each for each in unit.sources.components if each.env == env]
            share.footprints += footprints(declared, unit.manifests)
        share.states.setdefault(env, {})[tenant] = unit.state()
        if unit.keeper and (names := sorted({each.name for each in unit.keeper.kept})):
            share.published_runs.setdefault(env, {})[unit.tenant.namespace(env)] = names
    contexts = {
        env: each.context | {"published": share.published_runs.get(env, {})}
        for env, each in inputs.targets.items()
    }
    findings, share.policy_faults = check_policies(judged, inputs.policies, contexts, inputs.opa_url)
    share.findings += findings
    share.objects = sum(len(manifest.objects) for manifest in judged)

    if inputs.with_files:
        for manifest in shared:
            share.files.setdefault(manifest.env, {})[manifest.path] = content_of(manifest)
        for (_, env), unit in units.items():
            share.files.setdefault(env, {}).update(unit.files())
    return share


def compile_units(
    inputs: BuildInputs, tenants: Sequence[str], share: BatchResult
) -> dict[tuple[str, str], TenantBuild]:
    """By tenant and environment, with their components rendered and not yet gated."""
    units, components = _load(inputs, tenants, share)

    contracted, findings = apply_contracts(components, inputs.catalogue)
    share.findings += findings
    for item in contracted:
        if unit := units.get((item.component.tenant, item.component.env)):
            unit.contracted.append(item)

    placed = [each for unit in units.values() for each in unit.place()]
    rendered, findings = render_components(placed, inputs.catalogue, inputs.platform)
    share.findings += findings
    for manifest in rendered:
        units[manifest.tenant or "", manifest.env].manifests.append(manifest)
    return units


def _load(
    inputs: BuildInputs, tenants: Sequence[str], share: BatchResult
) -> tuple[dict[tuple[str, str], TenantBuild], list[Component]]:
    """Components are held to their contracts even where the platform's findings keep them from being placed."""
    units, to_compile = {}, []
    for name in tenants:
        sources = load_components(inputs.tree, name, inputs.platform.environment_names)
        share.findings += sources.findings
        names = {each.name for each in sources.components}
        share.findings += check_waived_components(
            inputs.platform.waivers, name, names, sources.failed_to_load
        )
        share.components += len(
            {each.document for each in sources.components if each.env in inputs.published}
        )
        for env, published in inputs.published.items():
            own = [each for each in sources.components if each.env == env]
            keeper = (
                PublishedWork(inputs, published, PublishedWorkloads(published, name, inputs.catalogue))
                if published
                else None
            )
            own = keeper.keep(own) if keeper else own
            to_compile += own
            if env in inputs.targets and name in inputs.platform.tenants:
                units[name, env] = TenantBuild(
                    inputs, inputs.targets[env], inputs.platform.tenants[name], sources, own, keeper
                )
    return units, to_compile
