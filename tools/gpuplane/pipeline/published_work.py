"""Carries one tenant's published work into a new build."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from gpuplane.compile.devices import keep_fixed_extras
from gpuplane.compile.packing import keep_fixed_packing
from gpuplane.gate.immutable import check_immutable, check_stays_in_cluster
from gpuplane.gate.in_use import InUseCheck, check_volumes_remain
from gpuplane.load.components import TenantSources, unread_components
from gpuplane.load.published import PublishedWorkloads
from gpuplane.model import rules
from gpuplane.model.components import Component
from gpuplane.model.findings import Finding, Origin, has_errors
from gpuplane.model.manifests import Manifest, is_network, name_of_file, network_path
from gpuplane.model.platform import Tenant
from gpuplane.model.release import PublishedState
from gpuplane.model.tree import MixedTree
from gpuplane.model.values import Json
from gpuplane.pipeline.inputs import BuildInputs
from gpuplane.write.manifests import content_of


@dataclass
class PublishedWork:
    """What one tenant has published in one environment, and which part of that stays as it is."""

    inputs: BuildInputs
    published: PublishedState
    workloads: PublishedWorkloads
    kept: list[Manifest] = field(default_factory=list)

    @classmethod
    def of(cls, inputs: BuildInputs, published: PublishedState, tenant: str) -> "PublishedWork":
        """Reads a tenant's published work. In a removed tenant's namespace, it inherits the volumes there."""
        workloads, release = PublishedWorkloads(published, tenant, inputs.catalogue), published.release
        own, env = inputs.platform.tenants.get(tenant), release.environment
        owner = release.removed.get(own.namespace(env)) if own and own.quota.get(env) else None
        if owner and (last := published.last_with(owner)):
            left = cls(inputs, last, PublishedWorkloads(last, owner, inputs.catalogue)).left_behind(())
            workloads.entry = replace(workloads.entry, left_behind=(*workloads.entry.left_behind, *left))
        return cls(inputs, published, workloads)

    def keep(self, components: Sequence[Component]) -> list[Component]:
        """Sets aside the runs that stay as they are, and returns the components that are still to be compiled."""
        workloads, rest = self.workloads, []
        if workloads.pinned:
            self.kept = [
                workloads.manifest(path)
                for name in workloads.run_paths
                for path in workloads.files_of_run(name)
            ]
            self.kept += [
                manifest
                for manifest in map(workloads.manifest, workloads.others())
                if manifest.lifecycle == "data"
            ]
            return [component for component in components if not self._is_run(component)]
        for component in components:
            run = workloads.entry.runs.get(component.name)
            if run and run.name == component.run_name:
                for manifest in map(workloads.manifest, workloads.files_of_run(component.name)):
                    self.kept.append(replace(manifest, component=component, origin=component.at()))
            else:
                rest.append(component)
        return rest

    def _is_run(self, component: Component) -> bool:
        """Says whether a component is a run. A published run stays one even if its type is gone."""
        found = self.inputs.catalogue.types.get(component.type)
        if found is None:
            return component.name in self.workloads.entry.runs
        return found.chosen_by(component.parameters).lifecycle == "run"

    def merge(self, rendered: Sequence[Manifest]) -> list[Manifest]:
        """Merges published and new manifests. After a rollback, the published volume wins."""
        for manifest in rendered:
            if manifest.lifecycle == "service" and manifest.path in self.workloads.files:
                keep_fixed_packing(manifest, self.workloads.manifest)
                keep_fixed_extras(manifest, self.workloads.manifest, self.inputs.platform.hardware)
        staying = {manifest.name for manifest in self.kept if manifest.lifecycle == "data"}
        return [*self.kept, *(manifest for manifest in rendered if manifest.name not in staying)]

    def check_mounted(
        self, sources: TenantSources, components: Sequence[Component], manifests: Sequence[Manifest]
    ) -> Iterator[Finding]:
        """Refuses the removal of a volume that a published run mounts."""
        no_volumes = (
            manifest
            for manifest in manifests
            if manifest.lifecycle in ("run", "service") and not manifest.claims
        )
        declared = {component.name for component in components} - {
            manifest.component_name for manifest in no_volumes if not is_network(manifest.path)
        }
        for run in self._kept_runs():
            yield from check_volumes_remain(
                run, self._volumes_of(run), lambda name: name in declared or sources.failed_to_load(name)
            )

    def _kept_runs(self) -> list[Manifest]:
        return [item for item in self.kept if item.lifecycle == "run" and not is_network(item.path)]

    def check_in_use(
        self, tenant: Tenant, sources: TenantSources, manifests: Sequence[Manifest], *, is_refused: bool
    ) -> Iterator[Finding]:
        """Refuses changes of the platform that take something from published work.

        A refused tenant keeps all that it has published, whatever its sources say.
        """
        inputs, workloads, release = self.inputs, self.workloads, self.published.release
        env = inputs.environments[release.environment].env
        in_use = InUseCheck(tenant, env, inputs.platform, inputs.catalogue, release, workloads.pinned)
        declared = {item.name: item for item in sources.components if item.env == env.name}
        for path in self._staying(tenant, manifests, is_refused):
            work = workloads.manifest(path)
            network = network_path(work.cluster or "", tenant.name, work.name)
            policies = workloads.manifest(network).objects if network in workloads.files else ()
            work = replace(work, component=declared.get(work.component_name))
            yield from in_use.check(work, policies, stays=is_refused or work.lifecycle == "run")

    def _staying(self, tenant: Tenant, manifests: Sequence[Manifest], is_refused: bool) -> list[str]:
        """Lists the published components' files that stay on the branch, and that could lose something."""
        workloads, release = self.workloads, self.published.release
        paths = [path for path in workloads.files if not is_network(path)]
        if is_refused:
            return paths
        env = self.inputs.environments[release.environment].env
        servers = {cluster.name: cluster.server for cluster in tenant.clusters(env)}
        is_in_place = [*workloads.entry.namespaces] == [tenant.namespace(env.name)] and all(
            servers.get(name) == cluster.server for name, cluster in release.clusters.items()
        )
        # Parsing services and volumes takes time, and they can only lose their place.
        staying = {manifest.path for manifest in (self._kept_runs() if is_in_place else manifests)}
        return [path for path in paths if path in staying]

    def check_removed(self, tenant: str, sources: TenantSources) -> Iterator[Finding]:
        """Refuses to take a component as removed if its file was only renamed, and is no longer read."""
        tree, env = self.inputs.tree, self.published.release.environment
        declared = {item.name for item in sources.components if item.env == env}
        runs = {path: name for name, path in self.workloads.run_paths.items()}
        names = {
            runs.get(path) or name_of_file(path) for path in self.workloads.files if not is_network(path)
        }
        if has_errors(sources.findings) or not (gone := names - declared):
            return
        others = tree.other_folders(tenant) if isinstance(tree, MixedTree) else {}
        folders: dict[str, set[str]] = {}
        for name in gone:
            folders.setdefault(others.get(name, f"tenants/{tenant}"), set()).add(name)
        copies = {
            name: path
            for folder in folders.items()
            for name, path in unread_components(tree, *folder).items()
        }
        for name in sorted(copies):
            message = f"the published {name} is now only in this file, which is not read because of its name"
            help = "end the name in .yaml; to end the component, set stopped: true or remove this file"
            yield Finding(rules.WORK_LOST, message, Origin(copies[name]), help, envs=(env,), tenant=tenant)

    def _volumes_of(self, run: Manifest) -> list[str]:
        """Lists the published volumes that a run's pods mount, also through a trait or a raw object."""
        folder, files = run.path.rpartition("/")[0], self.workloads.files
        paths = {name: f"{folder}/{name}.yaml" for workload in run.workloads for name in workload.claims}
        return [
            name for name, path in paths.items() if path in files and self.workloads.manifest(path).claims
        ]

    def check_changes(self, manifests: Sequence[Manifest]) -> Iterator[Finding]:
        """Refuses changes that a published service or volume cannot take."""
        workloads, catalogue = self.workloads, self.inputs.catalogue
        earlier_paths = {path.rpartition("/")[2]: path for path in workloads.others()}
        rendered = (manifest for manifest in manifests if manifest.published is None and manifest.objects)
        for manifest in (manifest for manifest in rendered if manifest.lifecycle in ("service", "data")):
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
        """Lists the data objects that were published once, and are not rendered now."""
        workloads, present = self.workloads, {manifest.path for manifest in manifests if manifest.objects}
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
            (manifest.cluster, body["kind"], body["metadata"]["name"])
            for manifest in manifests
            for body in manifest.objects
        }
        back |= {
            (manifest.cluster, "PersistentVolumeClaim", manifest.deleted_claim) for manifest in manifests
        }
        return tuple(
            body
            for body in (*workloads.entry.left_behind, *found)
            if (body["cluster"], body["kind"], body["metadata"]["name"]) not in back
        )
