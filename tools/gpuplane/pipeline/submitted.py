"""Builds a run that is submitted, against the platform and the tenant's work as an environment has published them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from gpuplane.load.components import load_components
from gpuplane.load.published import PublishedWorkloads
from gpuplane.model import rules
from gpuplane.model.claims import Claim, claims_in
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding, has_errors, merged
from gpuplane.model.release import PublishedState
from gpuplane.model.values import Json
from gpuplane.pipeline.batch import Batch, TenantBuild
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.sources import Sources
from gpuplane.pipeline.steps import run_pipeline


@dataclass(frozen=True)
class SubmittedBuild:
    """What the pipeline made of one submitted run. It is small enough to send between processes."""

    findings: list[Finding]
    objects: list[Json]
    cluster: str | None
    volumes: Mapping[str, Claim]
    """The claims of the tenant's volumes in that cluster, by component."""


def build_submitted(
    sources: Sources, published: PublishedState, component: Component, today: date
) -> SubmittedBuild:
    """Puts a run through the pipeline, beside its tenant's volumes and the services that take from its quota."""
    inputs = BuildInputs(sources, {component.env: published}, today, is_published=True)
    own = load_components(published.sources, component.tenant, None)
    types = sources.catalogue.types
    volumes = [
        other
        for other in own.components
        if other.env == component.env and other.type in types and types[other.type].lifecycle == "data"
    ]
    work = PublishedWorkloads(published, component.tenant, sources.catalogue)
    services = [manifest for manifest in map(work.manifest, work.others()) if manifest.lifecycle == "service"]
    pending, tenant = [*volumes, component], sources.platform.tenants[component.tenant]
    build = TenantBuild(inputs.environments[component.env], tenant, own, None, pending, pending, services)
    batch = run_pipeline(Batch(inputs, [build], whole_tenants=False))

    found = merged([*batch.findings, *batch.verdicts, *build.findings])
    findings = [
        f for f in found if f.origin.shares_document(component.document) or f.rule == rules.TENANT_HELD
    ]
    findings += batch.policy_errors
    manifests = [manifest for manifest in build.valid if manifest.component is component]
    if not manifests and not has_errors(findings):
        findings = found
    cluster = manifests[0].cluster if manifests else None
    claims = claims_in(build.valid, sources.platform.clusters)
    return SubmittedBuild(
        [replace(finding, envs=()) for finding in findings],
        [body for manifest in manifests for body in manifest.objects],
        cluster,
        {
            manifest.component.name: claims[cluster, body["metadata"]["name"]]
            for manifest in build.valid
            if manifest.component and manifest.cluster == cluster
            for body in manifest.mountable_claims
        },
    )
