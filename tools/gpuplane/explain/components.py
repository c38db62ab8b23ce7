"""`explain TENANT/COMPONENT`: as much as the pipeline gets to know of it, refused or not."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from gpuplane.explain.ceilings import ceilings_of
from gpuplane.explain.provenance import values_of
from gpuplane.explain.results import ComponentHelp, Whereabouts
from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import Finding, has_errors, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.quantities import readable, total
from gpuplane.model.values import dig
from gpuplane.pipeline.build import build
from gpuplane.pipeline.inputs import inputs_for
from gpuplane.pipeline.sources import read_sources
from gpuplane.pipeline.steps import BatchResult, compile_units
from gpuplane.pipeline.tenant_build import TenantBuild
from gpuplane.workspace.checkout import published_in
from gpuplane.workspace.lookup import documents_named, envs_of
from gpuplane.write.manifests import content_of


def explain_component(root: Path, tenant: str, name: str, env: str | None, today: date) -> ComponentHelp:
    """Without `env`, in the last environment that it is promoted to."""
    sources = read_sources(FolderTree(root))
    documents, known = documents_named(sources.tree, tenant, name), sources.environments([env] if env else ())
    everywhere = sources.environments()
    declared = {each: document for document in documents for each in envs_of(document) if each in everywhere}
    if env and declared and env not in declared:
        raise UsageError(f"{name} is not in {env}. It is declared for {listing(declared)}.")
    env = env or (sources.platform.last_of(declared or known) if declared or known else "")
    document, published = declared.get(env, documents[0]), published_in(root, [env] if env else [])

    inputs = inputs_for(sources, published, today)
    findings = build(sources, published, today, tenants=[tenant], with_files=False).findings
    own = [each for each in findings if _concerns(each, document.origin.file, document.origin.document)]
    run = (release := published.get(env)) and release.release.tenant(tenant).runs.get(name)
    result = ComponentHelp(
        tenant,
        name,
        env,
        sorted(declared.keys() - {env}),
        document.origin.file,
        own,
        type=str(dig(document.spec, ("type",), "")) or None,
        published_run=run.name if run else None,
    )
    unit = compile_units(inputs, [tenant], BatchResult()).get((tenant, env))
    if not unit:
        return replace(result, findings=findings)
    component = next((each for each in unit.sources.components if (each.name, each.env) == (name, env)), None)
    if not component:
        return replace(result, stopped=not has_errors(own))

    kept = [each for each in (unit.keeper.kept if unit.keeper else ()) if each.component_name == name]
    manifests = kept or [each for each in unit.manifests if each.component_name == name]
    ceilings = ceilings_of(unit, component)
    # Today's defaults say nothing of a published run, which was not compiled again.
    contracted = next((each for each in unit.contracted if each.component.name == name), None)
    placed = next((each for each in unit.place() if each.contracted is contracted), None)
    unit.complete()
    unit.gate()  # It also chooses how a service rolls out.
    kind = inputs.catalogue.types.get(component.type)
    is_run = kept or (kind and kind.chosen_by(component.parameters).lifecycle == "run")
    return replace(
        result,
        run=component.run_name if is_run else None,
        values=values_of(sources.tree, component, contracted, placed),
        placement=_whereabouts(unit, manifests),
        ceilings=ceilings,
        manifests={each.path: content_of(each).decode() for each in manifests if each.objects},
    )


def _concerns(finding: Finding, file: str, document: int) -> bool:
    """An error of the platform holds back every component."""
    is_own = (finding.origin.file, finding.origin.document) == (file, document)
    return is_own or (finding.tenant is None and finding.severity == "error")


def _whereabouts(unit: TenantBuild, manifests: Sequence[Manifest]) -> Whereabouts | None:
    if not manifests:
        return None
    workloads = [workload for each in manifests for workload in each.workloads]
    requests = total(each.least or each.replica for each in workloads)
    first = workloads[0] if workloads else None
    return Whereabouts(
        manifests[0].cluster or "",
        unit.tenant.namespace(unit.target.env.name),
        first.hardware if first else None,
        sum(pods.count for pods in first.pod_sets) if first else 0,
        (sum(each.min_replicas for each in workloads), sum(each.max_replicas for each in workloads)),
        {name: readable(name, amount) for name, amount in requests.items()},
    )
