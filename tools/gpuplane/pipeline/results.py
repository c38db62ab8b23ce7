"""What a build gives, and how that is collected from a batch."""

from dataclasses import dataclass, field

from gpuplane.gate.lenders import Demand, demand_of
from gpuplane.model.findings import Finding, has_errors
from gpuplane.model.manifests import PLACEHOLDER, workloads_folder
from gpuplane.model.release import PublishedRun, TenantRelease
from gpuplane.model.values import Json
from gpuplane.pipeline.batch import Batch, TenantBuild
from gpuplane.pipeline.folders import folder_records
from gpuplane.pipeline.footprint import Footprint, footprints
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.pipeline.old_labels import with_old_labels
from gpuplane.write.manifests import content_of


@dataclass(frozen=True)
class Publishable:
    """What publishing a build would give one environment."""

    files: dict[str, bytes]
    entries: dict[str, TenantRelease]
    refused: frozenset[str]


@dataclass
class Build:
    """The findings and files of some or all tenants. It is small enough to send between processes."""

    findings: list[Finding] = field(default_factory=list)
    policy_errors: list[Finding] = field(default_factory=list)
    """What is wrong with the policies themselves. `build` puts it among the findings too."""
    files: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """By environment and path. With errors among the findings, some are missing or were refused."""
    entries: dict[str, dict[str, TenantRelease]] = field(default_factory=dict)
    """What `release.yaml` would record, commits aside, by environment and tenant."""
    publishable: dict[str, Publishable] = field(default_factory=dict)
    """By environment. Plans and releases both take their files from here, after the last check has seen them."""
    contexts: dict[str, Json] = field(default_factory=dict)
    """What policies read as `data.gpuplane`, by environment."""
    published_names: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    footprints: list[Footprint] = field(default_factory=list)
    demands: dict[tuple[str, str], Demand] = field(default_factory=dict)
    """What each tenant takes from its cohort, by environment and tenant."""
    tenants: int = 0
    components: int = 0
    objects: int = 0
    complete: bool = False
    """False if an error in the platform, its catalogue or its policies kept the gate from checking everything."""
    unchecked: frozenset[str] = frozenset()
    """The tenants whose components were not checked, because they have no valid tenant.yaml."""

    @property
    def passed(self) -> bool:
        return not has_errors(self.findings)

    def add(self, other: "Build") -> None:
        """Merges the result of a batch into this one."""
        self.findings += other.findings
        self.policy_errors += other.policy_errors
        self.footprints += other.footprints
        self.demands |= other.demands
        self.components += other.components
        self.objects += other.objects
        for env in other.files:
            self.files.setdefault(env, {}).update(other.files[env])
            self.entries.setdefault(env, {}).update(other.entries[env])
            self.published_names.setdefault(env, {}).update(other.published_names.get(env, {}))


def collect(batch: Batch) -> Build:
    """Writes the files of a batch that has been through the pipeline, and gathers its findings."""
    inputs = batch.inputs
    result = Build(
        findings=[*batch.findings, *batch.verdicts],
        policy_errors=batch.policy_errors,
        files={env: {} for env in inputs.published},
        entries={env: {} for env in inputs.published},
        published_names=batch.published_names(),
        components=batch.component_count,
        objects=sum(len(manifest.objects) for manifest in batch.checked),
    )
    for manifest in batch.shared if inputs.with_files else ():
        result.files[manifest.env][manifest.path] = content_of(manifest)
    for build in batch.builds:
        env = build.environment.env.name
        result.findings += build.findings
        result.entries[env][build.tenant.name] = _release_entry(build, batch.inputs)
        demand = demand_of(build.valid, build.tenant, build.environment.cohort, inputs.catalogue)
        result.demands[env, build.tenant.name] = demand
        if inputs.with_files:
            result.files[env] |= _files(build)
        if inputs.with_footprints:
            declared = [component for component in build.sources.components if component.env == env]
            result.footprints += footprints(declared, build.manifests)
    return result


def _files(build: TenantBuild) -> dict[str, bytes]:
    manifests = [manifest for manifest in build.manifests if manifest.objects]
    if published := build.published:
        manifests = [
            with_old_labels(item, published.workloads, published.inputs.catalogue) for item in manifests
        ]
    clusters = build.tenant.clusters(build.environment.env)
    files = {
        f"{workloads_folder(cluster.name, build.tenant.name)}/{PLACEHOLDER}": b"" for cluster in clusters
    }
    return files | {manifest.path: content_of(manifest) for manifest in manifests}


def _release_entry(build: TenantBuild, inputs: BuildInputs) -> TenantRelease:
    env, published = build.environment.env, build.published
    runs = [manifest for manifest in build.manifests if manifest.lifecycle == "run" and manifest.objects]
    earlier = published.workloads.entry if published else TenantRelease()
    namespaces = set(earlier.namespaces)
    if build.tenant.clusters(env):
        namespaces.add(build.tenant.namespace(env.name))
    return TenantRelease(
        runs={run.component_name: PublishedRun(run.name, run.cluster or "") for run in runs},
        namespaces=tuple(sorted(namespaces)),
        left_behind=published.left_behind(build.manifests) if published else (),
        folders=folder_records(
            runs, build.placed, build.sources, inputs.published[env.name], build.tenant.name, inputs.catalogue
        ),
    )
