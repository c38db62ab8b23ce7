"""`explain TENANT/COMPONENT`: what the pipeline makes of one component, as far as it gets."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from gpuplane.explain.ceilings import ceilings_of
from gpuplane.explain.provenance import platform_values, values_of
from gpuplane.explain.results import ComponentHelp, Whereabouts
from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import Finding, Origin, has_errors, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.quantities import readable, total
from gpuplane.model.values import dig
from gpuplane.pipeline.batch import TenantBuild
from gpuplane.pipeline.build import build_tenant
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.sources import read_sources
from gpuplane.workspace.checkout import published_in
from gpuplane.workspace.lookup import documents_named, envs_of
from gpuplane.write.manifests import content_of


def explain_component(root: Path, tenant: str, name: str, env: str | None, today: date) -> ComponentHelp:
    """Builds the component's tenant, and describes the component.

    Without `env`, that is in the last environment that it is promoted to.
    """
    sources = read_sources(FolderTree(root))
    documents, known = documents_named(sources.tree, tenant, name), sources.environments([env] if env else ())
    everywhere = sources.environments()
    declared = {key: document for document in documents for key in envs_of(document) if key in everywhere}
    if env and declared and env not in declared:
        raise UsageError(f"{name} is not in {env}. It is declared for {listing(declared)}.")
    env = env or (sources.platform.last_of(declared or known) if declared or known else "")
    document, published = declared.get(env, documents[0]), published_in(root, [env] if env else [])

    inputs = BuildInputs(sources, published, today)
    built, batch = build_tenant(inputs, tenant)
    findings = built.findings
    own = [found for found in findings if _concerns(found, document.origin)]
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
    if not batch.builds:
        return replace(result, findings=findings)
    [build] = batch.builds
    component = next((c for c in build.sources.components if (c.name, c.env) == (name, env)), None)
    if not component:
        return replace(result, stopped=not has_errors(own))
    manifests = [m for m in build.manifests if m.lifecycle and m.component_name == name]
    kept = any(manifest.published is not None for manifest in manifests)
    # Today's defaults say nothing of a published run, which was not compiled again.
    contracted = next((item for item in build.contracted if item.component is component), None)
    placed = next((item for item in build.placed if item.contracted is contracted), None)
    kind = inputs.catalogue.types.get(component.type)
    is_run = kept or (kind and kind.chosen_by(component.parameters).lifecycle == "run")
    return replace(
        result,
        run=component.run_name if is_run else None,
        values=[
            *values_of(sources.tree, component, contracted, placed),
            *platform_values(
                sources.tree,
                sources.platform,
                [m for m in build.valid if m.lifecycle and m.component_name == name],
                build.valid,
            ),
        ],
        placement=_whereabouts(build, manifests),
        ceilings=ceilings_of(inputs, build, component),
        manifests={
            manifest.path: content_of(manifest).decode() for manifest in manifests if manifest.objects
        },
    )


def _concerns(finding: Finding, document: Origin) -> bool:
    """Says whether a finding is on this document, or is an error of the platform, which blocks everyone."""
    is_own = finding.origin.shares_document(document)
    return is_own or (finding.tenant is None and finding.severity == "error")


def _whereabouts(build: TenantBuild, manifests: Sequence[Manifest]) -> Whereabouts | None:
    if not manifests:
        return None
    workloads = [workload for manifest in manifests for workload in manifest.workloads]
    requests = total(workload.least or workload.replica for workload in workloads)
    first = workloads[0] if workloads else None
    return Whereabouts(
        manifests[0].cluster or "",
        build.tenant.namespace(build.environment.env.name),
        first.hardware if first else None,
        sum(pods.count for pods in first.pod_sets) if first else 0,
        (
            sum(workload.min_replicas for workload in workloads),
            sum(workload.max_replicas for workload in workloads),
        ),
        {name: readable(name, amount) for name, amount in requests.items()},
    )
