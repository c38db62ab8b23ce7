"""The pipeline: the steps that turn loaded components into checked objects, in order.

Every build goes through `run_pipeline`. Each step takes a whole batch, so that it starts its engine only once.
"""

from collections.abc import Sequence
from contextlib import suppress

from gpuplane.compile.contracts import apply_contracts
from gpuplane.compile.placement import place
from gpuplane.compile.pod_settings import add_pod_settings
from gpuplane.compile.rollouts import choose_rollouts
from gpuplane.compile.templates import render_components
from gpuplane.compile.variables import order_variables
from gpuplane.compile.volumes import keep_near_volumes, with_existing_claims, with_volumes
from gpuplane.gate.admission import check_admission
from gpuplane.gate.dead_ends import check_dead_ends
from gpuplane.gate.limits.check import check_limits
from gpuplane.gate.mounts import check_mounts
from gpuplane.gate.names import check_object_names
from gpuplane.gate.policy.verdicts import check_policies
from gpuplane.gate.references import check_references
from gpuplane.gate.routes import check_routes
from gpuplane.gate.scattering import check_scattering
from gpuplane.gate.schemas.check import check_schemas
from gpuplane.gate.startup import check_startup
from gpuplane.gate.storage import check_storage
from gpuplane.gate.submitting import check_room_to_submit
from gpuplane.model.claims import EarlierReleases
from gpuplane.model.findings import refused_tenants
from gpuplane.model.manifests import Manifest, admin_folder
from gpuplane.pipeline.batch import Batch, TenantBuild
from gpuplane.pipeline.folders import with_folders
from gpuplane.pipeline.queue_changes import check_queue_names
from gpuplane.pipeline.replicas import keep_replicas
from gpuplane.write.manifests import content_of


def run_pipeline(batch: Batch, *, with_policies: bool = True) -> Batch:
    """Runs every step on a batch from `load_batch`, and returns it. `collect` then writes its files."""
    _contract(batch)
    _place(batch)
    _render_and_stamp(batch)
    _add_platform_objects(batch)
    _attach_volumes(batch)
    _add_pod_settings(batch)
    _choose_rollouts(batch)
    # The gate. From here on, no object changes.
    _check_schemas(batch)
    _check_tenants(batch)
    if with_policies:
        _check_policies(batch)
    _check_in_use(batch)
    return batch


def _contract(batch: Batch) -> None:
    """Checks parameters against the contracts of their type and traits, and fills in defaults (CUE)."""
    components = [*batch.unplaceable, *(component for build in batch.builds for component in build.pending)]
    contracted, findings = apply_contracts(components, batch.inputs.catalogue)
    batch.findings += findings
    by_component = {id(item.component): item for item in contracted}
    for build in batch.builds:
        build.contracted = list(filter(None, map(by_component.get, map(id, build.pending))))


def _place(batch: Batch) -> None:
    """Chooses each component's cluster, hardware, pod count and budget, and finds the volumes that it mounts."""
    for build in batch.builds:
        environment, placed = build.environment, []
        for item in build.contracted:
            result, findings = place(
                item, build.tenant, environment.env, batch.inputs.platform, environment.settings
            )
            build.findings += findings
            placed += [result] if result else []
        build.volumes |= {
            item.contracted.name: item for item in placed if item.contracted.type.lifecycle == "data"
        }
        accepted = {item.contracted.component.name for item in placed}
        build.refused |= {component.name for component in build.pending} - accepted
        placed = with_folders(placed, batch.inputs.published[environment.env.name], batch.inputs.catalogue)
        build.placed, findings = with_volumes(placed, build.volumes, build.is_refused)
        build.findings += findings


def _render_and_stamp(batch: Batch) -> None:
    """Runs each type's template and each trait's patch (Jsonnet), and then sets the platform's own fields."""
    placed = [item for build in batch.builds for item in build.placed]
    manifests, findings = render_components(placed, batch.inputs.catalogue, batch.inputs.platform)
    batch.findings += findings
    builds = {id(component): build for build in batch.builds for component in build.pending}
    for manifest in manifests:
        builds[id(manifest.component)].manifests.append(manifest)


def _add_platform_objects(batch: Batch) -> None:
    """Adds what stays as published, each tenant's namespace and queues, and what environments share."""
    for build in batch.builds if batch.whole_tenants else ():
        merged = build.published.merge(build.manifests) if build.published else build.manifests
        build.manifests = [*merged, *build.environment.tenancy(build.tenant)]
    for environment in batch.inputs.environments.values() if batch.with_shared else ():
        batch.shared += environment.shared()


def _attach_volumes(batch: Batch) -> None:
    """Finds out what is known of existing claims, and keeps pods on the nodes that can attach their volumes."""
    for build in batch.rendered:
        if any("existingClaim" in volume.contracted.parameters for volume in build.volumes.values()):
            made = {
                (manifest.cluster, str(body["metadata"]["name"])): body
                for manifest in (*build.beside, *build.manifests)
                for body in manifest.claims
            }
            known = {**_earlier_releases(build, [*build.beside, *build.manifests]).left_claims, **made}
            build.manifests = with_existing_claims(build.manifests, build.volumes, known)
        keep_near_volumes([*build.beside, *build.manifests], batch.inputs.platform.clusters)


def _add_pod_settings(batch: Batch) -> None:
    """Adds what the platform declares for pods, which depends on their volumes, and then orders their variables."""
    for build in batch.rendered:
        build.findings += add_pod_settings(build.manifests, build.beside, batch.inputs.platform)
        for manifest in (manifest for manifest in build.manifests if manifest.published is None):
            # A variable of the wrong type is passed over. The schema check refuses it.
            with suppress(AttributeError, TypeError):
                build.findings += order_variables(manifest)


def _earlier_releases(build: TenantBuild, manifests: Sequence[Manifest]) -> EarlierReleases:
    """Returns what a tenant's earlier releases have put in its clusters, beside these manifests."""
    if not build.published:
        return EarlierReleases({}, lambda _: None)
    env, workloads = build.environment.env, build.published.workloads
    places = {(cluster.name, build.tenant.namespace(env.name)) for cluster in build.tenant.clusters(env)}
    left = {
        (body["cluster"], body["metadata"]["name"]): body
        for body in build.published.left_behind(manifests)
        if body["kind"] == "PersistentVolumeClaim"
        and (body["cluster"], body["metadata"]["namespace"]) in places
    }
    return EarlierReleases(
        left, lambda manifest: workloads.manifest(manifest.path) if manifest.path in workloads.files else None
    )


def _choose_rollouts(batch: Batch) -> None:
    """Sets how each service rolls, which depends on all else that its tenant has, and keeps its replicas."""
    for build in batch.rendered:
        manifests, cohort = [*build.beside, *build.manifests], build.environment.cohort
        build.findings += choose_rollouts(manifests, build.tenant, cohort, batch.inputs.catalogue)
        if build.published:
            keep_replicas(build.manifests, build.published.workloads)


def _check_schemas(batch: Batch) -> None:
    """Refuses what the API server would refuse. The later checks see only well-formed objects."""
    clusters, schemas = batch.inputs.platform.clusters, batch.inputs.schemas
    for manifest in batch.shared:
        # What the administrator applies may be a patch, which is not a whole object.
        if not manifest.path.startswith(f"{admin_folder(manifest.cluster or '')}/"):
            batch.findings += check_schemas(manifest, clusters.get(manifest.cluster or ""), schemas)
    for build in batch.builds:
        for manifest in build.manifests:
            findings = list(check_schemas(manifest, clusters.get(manifest.cluster or ""), schemas))
            build.findings += findings
            if not findings or manifest.published is not None:
                build.valid.append(manifest)


def _check_tenants(batch: Batch) -> None:
    """Runs the checks that look at all of a tenant's objects in one environment together."""
    catalogue, platform = batch.inputs.catalogue, batch.inputs.platform
    tenants = {build.tenant.name: build.tenant for build in batch.builds if batch.whole_tenants}
    for tenant in tenants.values():
        batch.findings += check_queue_names(tenant, batch.inputs.published, catalogue)
    for build in batch.rendered:
        manifests = [*build.beside, *build.valid]
        earlier = _earlier_releases(build, manifests)
        build.findings += check_object_names(manifests, catalogue)
        build.findings += check_admission(manifests, build.tenant, build.environment.cohort, catalogue)
        build.findings += check_scattering(manifests, build.tenant, build.environment.cohort, earlier)
        build.findings += check_storage(manifests, build.tenant, earlier)
        build.findings += check_mounts(manifests, platform, earlier)
        build.findings += check_startup(build.valid, platform.clusters)
        build.findings += check_limits(build.valid, content_of)
        build.findings += check_dead_ends(build.valid)
        build.findings += check_room_to_submit(manifests, build.tenant, build.environment.env, catalogue)
        build.findings += check_routes(manifests)
        build.findings += check_references(manifests, build.components, build.sources.failed_to_load)
        if build.published:
            build.findings += build.published.check_mounted(build.sources, build.components, manifests)
            build.findings += build.published.check_removed(build.tenant.name, build.sources)
            build.findings += build.published.check_changes(build.valid)


def _check_policies(batch: Batch) -> None:
    """Puts every object before the repository's policies (Rego)."""
    inputs, published = batch.inputs, batch.published_names()
    contexts = {
        name: env.context | {"published": published[name]} for name, env in inputs.environments.items()
    }
    batch.verdicts, batch.policy_errors = check_policies(
        batch.checked, inputs.policies, contexts, inputs.opa_url
    )


def _check_in_use(batch: Batch) -> None:
    """Refuses what the platform takes from published work. It comes last, as it must know who is refused."""
    findings = [
        *batch.findings,
        *batch.verdicts,
        *(item for build in batch.builds for item in build.findings),
    ]
    refused = {env: refused_tenants(findings, env) for env in batch.inputs.environments}
    for build in batch.builds if batch.whole_tenants else ():
        if build.published:
            is_refused = build.tenant.name in refused[build.environment.env.name]
            build.findings += build.published.check_in_use(
                build.tenant, build.sources, build.manifests, is_refused=is_refused
            )
