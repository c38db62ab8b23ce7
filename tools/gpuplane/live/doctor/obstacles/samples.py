"""Renders the pods that tenants would run: those of their components, and examples for each kind of hardware."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from gpuplane.live.doctor.obstacles.results import Sample, TenantPods
from gpuplane.load.components import TenantSources
from gpuplane.model.catalogue import ComponentType
from gpuplane.model.components import Component
from gpuplane.model.errors import RefusalError
from gpuplane.model.platform import Hardware, Tenant
from gpuplane.model.quantities import UNIT, Resources, total
from gpuplane.model.release import PublishedState
from gpuplane.model.values import Json
from gpuplane.pipeline.batch import TenantBuild, load_batch
from gpuplane.pipeline.dividing import divide
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.sources import Sources
from gpuplane.pipeline.steps import run_pipeline


def tenant_pods(
    sources: Sources, env: str, published: PublishedState | None, tenants: Sequence[str], today: date
) -> dict[str, list[TenantPods]]:
    """Returns what these tenants would run in an environment, by cluster. The policies are left to the gate.

    Raises RefusalError if the platform's errors keep the environment from being rendered.
    """
    inputs, unpublished = (BuildInputs(sources, {env: state}, today) for state in (published, None))
    if env not in inputs.environments:
        raise RefusalError(f"the platform has errors that concern {env}. Run gpuplane check.")
    found: dict[str, list[TenantPods]] = {}
    for names in divide(sources.tree, tenants):
        builds = run_pipeline(load_batch(inputs, names), with_policies=False).builds
        examples = _examples(unpublished, builds)
        for build in builds:
            for cluster, pods in _by_cluster(inputs, build, examples.get(build.tenant.name)):
                found.setdefault(cluster, []).append(pods)
    return found


def _by_cluster(
    inputs: BuildInputs, build: TenantBuild, examples: TenantBuild | None
) -> Iterator[tuple[str, TenantPods]]:
    tenant, env = build.tenant, build.environment.env
    rendered = {manifest.component_name for manifest in build.valid if manifest.component}
    unrendered = {component.name for component in build.pending} - rendered | {*(build.sources.failed or ())}
    for manifest in build.environment.tenancy(tenant):
        if (cluster := manifest.cluster) is None:
            continue
        [namespace] = (body for body in manifest.objects if body["kind"] == "Namespace")
        most = {
            name: _most(build, name)
            for name in tenant.quota[env.name]
            if env.cluster_of(name).name == cluster
        }
        pods = TenantPods(tenant, namespace, total(most.values()), unrendered=sorted(unrendered))
        for own in (*build.valid, *(examples.valid if examples else ())):
            for workload in (workload for workload in own.workloads if workload.hardware in most):
                hardware = inputs.platform.hardware[workload.hardware]
                sample = Sample(own.component_name, own.at(), workload, hardware, most[hardware.name])
                is_example = examples is not None and any(own.component is item for item in examples.pending)
                pods.samples.append(_as_example(sample, tenant, env.name) if is_example else sample)
        yield cluster, pods


def _most(build: TenantBuild, hardware: str) -> Resources:
    quota = build.tenant.quota[build.environment.env.name][hardware]
    return build.environment.cohort.most(quota, hardware, build.tenant.department)


def _as_example(sample: Sample, tenant: Tenant, env: str) -> Sample:
    hardware = sample.hardware
    size = hardware.amount(hardware.main_resource, sample.workload.replica.get(hardware.main_resource, 0))
    place = tenant.origin.at("spec", "quota", env, hardware.name, on_key=True)
    return replace(sample, title=f"a run with {size}", origin=place, is_example=True)


def _examples(inputs: BuildInputs, builds: Sequence[TenantBuild]) -> Mapping[str, TenantBuild]:
    """Builds each tenant's examples, with the first type of run that needs no more than an image and a size."""
    types = inputs.catalogue.types.values()
    plain = (kind for kind in types if kind.lifecycle == "run" and not (kind.addons or kind.needs_grant))
    for kind in sorted(plain, key=lambda kind: (not kind.spans_nodes, kind.name)):
        loaded = {
            build.tenant.name: TenantSources(list(_components(inputs, build, kind)), [], frozenset())
            for build in builds
        }
        batch = run_pipeline(load_batch(inputs, list(loaded), loaded=loaded), with_policies=False)
        if any(manifest.workloads for build in batch.builds for manifest in build.valid):
            return {build.tenant.name: build for build in batch.builds}
    return {}


def _components(inputs: BuildInputs, build: TenantBuild, kind: ComponentType) -> Iterator[Component]:
    """Yields the smallest and the largest run of one pod that a tenant can have on each of its hardware."""
    tenant, env = build.tenant, build.environment.env.name
    registry = next(iter(build.environment.settings.registries), "example.com").rstrip("/")
    for index, name in enumerate(tenant.quota.get(env, ())):
        hardware = inputs.platform.hardware[name]
        for number, size in enumerate(_sizes(hardware, _most(build, name))):
            parameters = {"image": f"{registry}/example:v1", "hardware": name, **size}
            traits: Json = {trait: {} for trait in hardware.requires_traits}
            own_name = f"example-{index}-{number}"
            yield Component(own_name, tenant.name, env, tenant.origin, {}, kind.name, parameters, traits)


def _sizes(hardware: Hardware, most: Resources) -> list[Json]:
    resource = hardware.main_resource
    largest = min(UNIT if hardware.cut else hardware.node[resource], most.get(resource, 0)) // UNIT
    counts = sorted({1, largest}) if largest else []
    return [{"gpus": count} if hardware.resource else {"gpus": 0, "cpu": str(count)} for count in counts]
