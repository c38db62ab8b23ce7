"""Carrying one tenant's published work into a new build."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from gpuplane.gate.immutable import check_immutable, check_stays_in_cluster
from gpuplane.gate.in_use import PublishedRunCheck, check_volumes_remain
from gpuplane.load.components import TenantSources
from gpuplane.load.published import PublishedWorkloads
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding
from gpuplane.model.manifests import Manifest, is_network
from gpuplane.model.platform import Tenant
from gpuplane.model.release import PublishedState
from gpuplane.model.values import Json
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.write.manifests import content_of


@dataclass
class PublishedWork:
    inputs: BuildInputs
    published: PublishedState
    workloads: PublishedWorkloads
    kept: list[Manifest] = field(default_factory=list)

    def keep(self, components: Sequence[Component]) -> list[Component]:
        """Takes the runs that stay as they are, and returns the components that are still to be compiled."""
        workloads, rest = self.workloads, []
        if workloads.pinned:
            self.kept = [
                workloads.manifest(path)
                for name in workloads.run_paths
                for path in workloads.files_of_run(name)
            ]
            self.kept += [
                each for each in map(workloads.manifest, workloads.others()) if each.lifecycle == "data"
            ]
            return [each for each in components if not self._is_run(each)]
        for component in components:
            run = workloads.entry.runs.get(component.name)
            if run and run.name == component.run_name:
                for manifest in map(workloads.manifest, workloads.files_of_run(component.name)):
                    self.kept.append(replace(manifest, component=component, origin=component.at()))
            else:
                rest.append(component)
        return rest

    def _is_run(self, component: Component) -> bool:
        """A published run outlives its type."""
        found = self.inputs.catalogue.types.get(component.type)
        if found is None:
            return component.name in self.workloads.entry.runs
        return found.chosen_by(component.parameters).lifecycle == "run"

    def joined(self, rendered: Sequence[Manifest]) -> list[Manifest]:
        """Data that stays takes the place of what older sources would render for it."""
        staying = {each.name for each in self.kept if each.lifecycle == "data"}
        return [*self.kept, *(each for each in rendered if each.name not in staying)]

    def check(
        self,
        tenant: Tenant,
        sources: TenantSources,
        components: Sequence[Component],
        manifests: Sequence[Manifest],
    ) -> Iterator[Finding]:
        inputs, workloads, release = self.inputs, self.workloads, self.published.release
        env = inputs.targets[release.environment].env
        runs = [each for each in self.kept if each.lifecycle == "run" and not is_network(each.path)]
        no_volumes = (each for each in manifests if each.lifecycle in ("run", "service") and not each.claims)
        declared = {each.name for each in components} - {
            each.component_name for each in no_volumes if not is_network(each.path)
        }
        for run in runs:
            yield from check_volumes_remain(
                run, self._volumes_of(run), lambda name: name in declared or sources.failed_to_load(name)
            )
        # A run whose source cannot be read has not been stopped.
        runs += [
            workloads.manifest(path)
            for name, path in workloads.run_paths.items()
            if sources.failed_to_load(name)
        ]
        provisions = PublishedRunCheck(
            tenant, env, inputs.platform, inputs.catalogue, release, workloads.pinned
        )
        for run in runs:
            paths = filter(is_network, workloads.files_of_run(run.component_name))
            yield from provisions.check(
                run, [body for path in paths for body in workloads.manifest(path).objects]
            )
        yield from self._check_immutable(manifests)

    def _volumes_of(self, run: Manifest) -> list[str]:
        """The published volumes that its pods mount, whether a trait or a raw object made them do so."""
        folder, files = run.path.rpartition("/")[0], self.workloads.files
        paths = {name: f"{folder}/{name}.yaml" for each in run.workloads for name in each.claims}
        return [
            name for name, path in paths.items() if path in files and self.workloads.manifest(path).claims
        ]

    def _check_immutable(self, manifests: Sequence[Manifest]) -> Iterator[Finding]:
        workloads, catalogue = self.workloads, self.inputs.catalogue
        earlier_paths = {path.rpartition("/")[2]: path for path in workloads.others()}
        rendered = (each for each in manifests if each.published is None and each.objects)
        for manifest in (each for each in rendered if each.lifecycle in ("service", "data")):
            path = earlier_paths.get(f"{manifest.name}.yaml")
            if path == manifest.path and workloads.files[path] == content_of(manifest):
                continue
            in_cluster = [body for body in workloads.entry.left_behind if body["cluster"] == manifest.cluster]
            if path is not None:
                earlier = workloads.manifest(path)
                yield from check_stays_in_cluster(manifest, earlier)
                in_cluster += earlier.objects if path == manifest.path else ()
            yield from check_immutable(manifest, in_cluster, catalogue)

    def left_behind(self, manifests: Sequence[Manifest]) -> tuple[Json, ...]:
        """Data that was published and is not rendered now."""
        workloads, present = self.workloads, {each.path for each in manifests if each.objects}
        gone = (workloads.manifest(path) for path in workloads.others() if path not in present)
        found = [
            {
                "cluster": manifest.cluster,
                "kind": body["kind"],
                "metadata": {key: body["metadata"][key] for key in ("name", "namespace")},
                "spec": body.get("spec", {}),
            }
            for manifest in gone
            for body in (manifest.objects if manifest.lifecycle == "data" else manifest.claims)
        ]
        back = {
            (each.cluster, body["kind"], body["metadata"]["name"])
            for each in manifests
            for body in each.objects
        }
        return tuple(
            body
            for body in (*workloads.entry.left_behind, *found)
            if (body["cluster"], body["kind"], body["metadata"]["name"]) not in back
        )
