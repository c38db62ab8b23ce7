"""What may not be taken from a published run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gpuplane.model import flavors, labels, rules, topology
from gpuplane.model.catalogue import KINDS_FILE, Catalogue
from gpuplane.model.devices import device_classes
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.network import namespace_of
from gpuplane.model.platform import Cluster, Environment, Hardware, Platform, Tenant
from gpuplane.model.pods import Workload
from gpuplane.model.release import Release
from gpuplane.model.values import Json, dig

_Taken = Iterator[tuple[str, Origin]]
"""What is gone, and the place that takes it away."""


@dataclass(frozen=True)
class PublishedRunCheck:
    """What the platform would now give one tenant in one environment."""

    tenant: Tenant
    env: Environment
    platform: Platform
    catalogue: Catalogue
    release: Release
    rolled_back: bool
    """Whether its runs stay whatever its sources say."""

    def check(self, run: Manifest, network: Sequence[Json]) -> Iterator[Finding]:
        """`network` holds the run's NetworkPolicies. It is the platform's change that is refused."""
        if taken := next(self._taken(run, network), None):
            message = (
                f"this takes away {taken[0]}, "
                f"which the published run {self.tenant.name}/{run.component_name} uses in {self.env.name}"
            )
            yield Finding(rules.IN_USE, message, taken[1], self._how_to_stop(run), envs=(self.env.name,))

    def _how_to_stop(self, run: Manifest) -> str:
        env = self.env.name
        if self.rolled_back:
            return (
                f"a rollback stops no run: first set stopped: true on the main branch and release that to {env} "
                "(publish needs --resume); or roll back single tenants with --tenant"
            )
        where = run.component.document.file if run.component else "its source, which cannot be read now"
        return f"set stopped: true in {where}, and release that to {env} before this or with it"

    def _taken(self, run: Manifest, network: Sequence[Json]) -> _Taken:
        tenant, env, release, settings = self.tenant, self.env, self.release, self.platform.settings
        assert settings
        cluster = next((each for each in tenant.clusters(env) if each.name == run.cluster), None)
        if cluster is None:
            yield f"the queue in cluster {run.cluster}", tenant.origin.at("spec", "quota", env.name)
            return
        if cluster.server != (server := release.clusters[cluster.name].server):
            yield f"the cluster at {server}", cluster.origin.at("spec", "server")
        if settings.argocd_namespace != release.argocd_namespace:
            place = settings.origin.at("spec", "argocd", "namespace")
            yield f"the Application in {release.argocd_namespace}", place
        addons = cluster.origin.at("spec", "addons", on_key=True)
        for body in run.objects:
            if (namespace := body["metadata"]["namespace"]) != tenant.namespace(env.name):
                yield f"namespace {namespace}", tenant.origin.at("spec", "namespaces", env.name)
            if (kind := self.catalogue.kind_of(body)) is None:
                yield f"the kind {body['kind']}", Origin(KINDS_FILE)
            elif kind.addon and kind.addon not in cluster.addons:
                yield f"the add-on {kind.addon}", addons
            elif kind.addon and (left := self._moved_from(kind.addon, body, cluster, network)):
                yield f"the add-on {kind.addon} in namespace {left}", addons
        for workload in run.workloads:
            yield from self._taken_hardware(run, workload, cluster)
            if (priority := labels.priority_of(workload.body)) not in settings.priorities:
                yield f"priority {priority}", settings.origin.at("spec", "priorities", on_key=True)

    def _moved_from(self, addon: str, body: Json, cluster: Cluster, network: Sequence[Json]) -> str | None:
        """An operator that must reach the run's pods is let in only from where it was at first."""
        kind = self.catalogue.types.get(labels.of(body, labels.TYPE))
        if not kind or addon not in dig(kind.permits, ("ingress", "addons"), ()):
            return None
        ingress = (rule for policy in network for rule in dig(policy, ("spec", "ingress"), ()))
        opened = {namespace_of(peer) for rule in ingress for peer in rule.get("from", ())}
        homes = {name: settings.get("namespace") for name, settings in cluster.addons.items()}
        return None if homes[addon] in opened else min(opened - {*homes.values()}, default=None)

    def _taken_hardware(self, run: Manifest, workload: Workload, cluster: Cluster) -> _Taken:
        tenant, env, name = self.tenant, self.env, workload.hardware
        quota = tenant.origin.at("spec", "quota", env.name)
        if name not in tenant.quota.get(env.name, ()) or env.cluster_of(name) is not cluster:
            yield f"hardware {name}", quota
            return
        hardware, queue = self.platform.hardware[name], self.platform.queue_hardware(tenant, env, cluster)
        if not all(flavors.can_assign(pods.template["spec"], hardware) for pods in workload.pod_sets):
            yield f"the labels and taints of {name}", hardware.origin.at("spec", "nodeLabels")
        if lost := _lost_devices(run, workload, hardware):
            yield f"{lost} on {name}", hardware.origin.at("metadata", "name")
        if name in env.replaced_flavors:
            yield f"the flavor of {name}", hardware.origin.at("spec", "topology", on_key=True)
        if not all(topology.can_place(pods.template, hardware, queue) for pods in workload.pod_sets):
            plain = listing(each.name for each in queue if not each.topology)
            yield f"{name} without topology (as long as {plain} in the same queue has none)", quota


def _lost_devices(run: Manifest, workload: Workload, hardware: Hardware) -> str | None:
    """As when a slice gets another profile, or nodes move between a device plugin and DRA."""
    if resource := next((name for name in workload.replica if name not in hardware.node), None):
        return resource
    offered = {hardware.device_class} if hardware.device_class else set()
    if hardware.resource in workload.replica and device_classes(run.objects) != offered:
        return f"the way of asking for {hardware.resource}"
    return None


def check_volumes_remain(
    run: Manifest, mounted: Sequence[str], is_declared: Callable[[str], bool]
) -> Iterator[Finding]:
    """A volume with an existing claim renders nothing, so only the run's `volumes` tell of it."""
    component = run.component
    listed = component.parameters.get("volumes") if component else None
    for name in sorted({*mounted, *(listed if isinstance(listed, dict) else ())}):
        if component and not is_declared(name):
            message = f"volume {name} is gone, and the published run {component.name} uses it in {run.env}"
            help = "keep the volume, or set stopped: true here"
            yield component.finding(rules.IN_USE, message, component.find(name, "volumes"), help)
