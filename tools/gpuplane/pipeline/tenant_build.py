"""One tenant in one environment, on its way through the pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gpuplane.compile.placement import place
from gpuplane.compile.rollouts import choose_rollouts
from gpuplane.compile.volumes import with_volumes
from gpuplane.gate.admission import check_admission
from gpuplane.gate.dead_ends import check_dead_ends
from gpuplane.gate.names import check_object_names
from gpuplane.gate.references import check_references
from gpuplane.gate.routes import check_routes
from gpuplane.gate.schemas.check import check_schemas
from gpuplane.gate.storage import check_storage
from gpuplane.load.components import TenantSources
from gpuplane.model.components import Component, Contracted, Placed
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import PLACEHOLDER, Manifest, workloads_folder
from gpuplane.model.platform import Tenant
from gpuplane.model.release import PublishedRun, TenantRelease
from gpuplane.model.values import dig
from gpuplane.pipeline.inputs import BuildInputs, EnvironmentBuild
from gpuplane.pipeline.published_work import PublishedWork
from gpuplane.write.manifests import content_of


@dataclass
class TenantBuild:
    inputs: BuildInputs
    target: EnvironmentBuild
    tenant: Tenant
    sources: TenantSources
    components: list[Component]
    keeper: PublishedWork | None
    contracted: list[Contracted] = field(default_factory=list)
    manifests: list[Manifest] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def place(self) -> list[Placed]:
        placed = []
        for item in self.contracted:
            result, found = place(
                item, self.tenant, self.target.env, self.inputs.platform, self.target.settings
            )
            self.findings += found
            placed += [result] if result else []
        accepted = {each.contracted.component.name for each in placed}
        refused = {each.name for each in self.components} - accepted
        placed, found = with_volumes(
            placed, lambda name: name in refused or self.sources.failed_to_load(name)
        )
        self.findings += found
        return placed

    def complete(self) -> None:
        """Adds what stays as published, and the platform's own objects for the tenant."""
        if self.keeper:
            self.manifests = self.keeper.joined(self.manifests)
        self.manifests += self.target.tenancy(self.tenant)

    def gate(self) -> list[Manifest]:
        """All layers but policy, for which it returns what is well formed."""
        catalogue, clusters, valid = self.inputs.catalogue, self.inputs.platform.clusters, []
        for manifest in self.manifests:
            cluster = clusters.get(manifest.cluster or "")
            found = list(check_schemas(manifest, cluster, self.inputs.schemas))
            self.findings += found
            valid += [] if found and manifest.published is None else [manifest]
        # Only now, because choosing reads fields whose types a template may have got wrong.
        choose_rollouts(valid, self.tenant, self.target.env.name)
        self.findings += check_object_names(valid, catalogue)
        self.findings += check_admission(valid, self.tenant, self.target.cohort, catalogue)
        self.findings += check_storage(valid, self.tenant)
        self.findings += check_dead_ends(valid)
        self.findings += check_routes(valid)
        hidden = self._names_in_refused(valid)
        self.findings += check_references(
            valid, lambda name: name in hidden or self.sources.failed_to_load(name)
        )
        if self.keeper:
            self.findings += self.keeper.check(self.tenant, self.sources, self.components, valid)
        return valid

    def _names_in_refused(self, valid: Sequence[Manifest]) -> set[str]:
        """The names of the objects that would be there but for findings of their own."""
        rendered = {each.component.name for each in valid if each.component}
        return {
            str(name)
            for each in self.components
            if each.name not in rendered
            for name in (
                each.name,
                each.parameters.get("existingClaim"),
                *(dig(body, ("metadata", "name")) for body in each.raw_objects.values()),
            )
        }

    def files(self) -> Iterator[tuple[str, bytes]]:
        for cluster in self.tenant.clusters(self.target.env):
            yield f"{workloads_folder(cluster.name, self.tenant.name)}/{PLACEHOLDER}", b""
        yield from ((manifest.path, content_of(manifest)) for manifest in self.manifests if manifest.objects)

    def state(self) -> TenantRelease:
        """What a release of this build would record, commits aside."""
        runs = [each for each in self.manifests if each.lifecycle == "run" and each.objects]
        namespaces = set(self.keeper.workloads.entry.namespaces if self.keeper else ())
        if self.tenant.clusters(self.target.env):
            namespaces.add(self.tenant.namespace(self.target.env.name))
        return TenantRelease(
            runs={each.component_name: PublishedRun(each.name, each.cluster or "") for each in runs},
            namespaces=tuple(sorted(namespaces)),
            left_behind=self.keeper.left_behind(self.manifests) if self.keeper else (),
        )
