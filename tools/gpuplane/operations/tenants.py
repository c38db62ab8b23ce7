"""Building a share of the tenants. No tenant's result depends on another's components."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gpuplane.compile.contracts import apply_contracts
from gpuplane.compile.placement import place
from gpuplane.compile.rollouts import choose_rollouts
from gpuplane.compile.templates import render_components
from gpuplane.compile.tenancy import member_rules, tenancy_manifest
from gpuplane.compile.volumes import with_volumes
from gpuplane.gate.admission import check_admission
from gpuplane.gate.names import check_object_names
from gpuplane.gate.schemas import check_schemas
from gpuplane.gate.storage import check_storage
from gpuplane.gate.verdicts import check_policies
from gpuplane.load.components import TenantSources, load_components
from gpuplane.model.components import Component, Contracted, Placed
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest, workloads_folder
from gpuplane.model.platform import Tenant
from gpuplane.model.release import PublishedRun
from gpuplane.operations.inputs import Inputs
from gpuplane.write.manifests import PLACEHOLDER, content_of


@dataclass
class Share:
    findings: list[Finding] = field(default_factory=list)
    policy_faults: list[Finding] = field(default_factory=list)
    files: dict[str, dict[str, bytes]] = field(default_factory=dict)
    runs: dict[tuple[str, str], dict[str, PublishedRun]] = field(default_factory=dict)
    """By environment and tenant."""
    components: int = 0
    objects: int = 0


@dataclass
class _Unit:
    """One tenant in one environment."""

    tenant: str
    env: str
    sources: TenantSources
    components: list[Component]
    contracted: list[Contracted] = field(default_factory=list)
    manifests: list[Manifest] = field(default_factory=list)


def build_share(inputs: Inputs, tenants: Sequence[str], shared: Sequence[Manifest]) -> Share:
    """`shared` is gated along with the tenants, to save a run of the policies."""
    share, platform = Share(), inputs.platform
    units: dict[tuple[str, str], _Unit] = {}
    for name in tenants:
        sources = load_components(inputs.tree, name, platform.environment_names)
        share.findings += sources.findings
        share.components += len({each.document for each in sources.components if each.env in inputs.targets})
        for target in inputs.targets:
            own = [each for each in sources.components if each.env == target]
            units[name, target] = _Unit(name, target, sources, own)

    contracted, findings = apply_contracts(
        [each for unit in units.values() for each in unit.components], inputs.catalogue
    )
    share.findings += findings
    for item in contracted:
        units[item.component.tenant, item.component.env].contracted.append(item)
    sound = [
        unit for unit in units.values() if unit.env in inputs.cohorts and unit.tenant in platform.tenants
    ]

    placed = [each for unit in sound for each in _place(inputs, unit, share.findings)]
    rendered, findings = render_components(placed, inputs.catalogue, platform)
    share.findings += findings
    for manifest in rendered:
        units[manifest.tenant or "", manifest.env].manifests.append(manifest)

    rules, manifests, judged = member_rules(inputs.catalogue), list(shared), list(shared)
    for unit in sound:
        tenant, env = platform.tenants[unit.tenant], inputs.cohorts[unit.env].env
        choose_rollouts(unit.manifests, tenant, unit.env)
        assert platform.settings
        unit.manifests += [
            tenancy_manifest(tenant, env, each, platform.settings, rules) for each in tenant.clusters(env)
        ]
        judged += _gate(inputs, unit, tenant, share.findings)
        manifests += unit.manifests
        share.runs[unit.env, unit.tenant] = {
            each.component_name: PublishedRun(each.name, each.cluster or "")
            for each in unit.manifests
            if each.lifecycle == "run"
        }
        for cluster in tenant.clusters(env) if inputs.with_files else ():
            share.files.setdefault(unit.env, {})[
                f"{workloads_folder(cluster.name, tenant.name)}/{PLACEHOLDER}"
            ] = b""
    findings, share.policy_faults = check_policies(judged, inputs.policies, inputs.contexts, inputs.opa_url)
    share.findings += findings
    share.objects = sum(len(manifest.objects) for manifest in manifests)
    for manifest in manifests if inputs.with_files else ():
        if manifest.objects:
            share.files.setdefault(manifest.env, {})[manifest.path] = content_of(manifest)
    return share


def _place(inputs: Inputs, unit: _Unit, findings: list[Finding]) -> list[Placed]:
    platform, placed = inputs.platform, []
    assert platform.settings
    for item in unit.contracted:
        result, found = place(
            item, platform.tenants[unit.tenant], inputs.cohorts[unit.env].env, platform, platform.settings
        )
        findings += found
        placed += [result] if result else []
    refused = {each.name for each in unit.components} - {each.contracted.component.name for each in placed}
    placed, found = with_volumes(placed, lambda name: name in refused or unit.sources.may_hide(name))
    findings += found
    return placed


def _gate(inputs: Inputs, unit: _Unit, tenant: Tenant, findings: list[Finding]) -> list[Manifest]:
    """All layers but policy, to which it passes what is well formed."""
    sound = []
    for manifest in unit.manifests:
        found = list(check_schemas(manifest, inputs.platform.clusters[manifest.cluster or ""]))
        findings += found
        sound += [] if found and manifest.published is None else [manifest]
    findings += check_object_names(sound, inputs.catalogue)
    findings += check_admission(sound, tenant, inputs.cohorts[unit.env], inputs.catalogue)
    findings += check_storage(sound, tenant)
    return sound
