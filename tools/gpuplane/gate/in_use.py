"""Refuses changes that remove something which published work uses."""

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

_SERVER = ("spec", "server")
_Removals = Iterator[tuple[str, Origin]]
"""Each thing that is removed, with the place in the sources that removes it."""


@dataclass(frozen=True)
class InUseCheck:
    """Compares one tenant's published work in one environment with what the platform would now give it."""

    tenant: Tenant
    env: Environment
    platform: Platform
    catalogue: Catalogue
    release: Release
    rolled_back: bool
    """Whether its runs stay whatever its sources say."""

    def check(self, work: Manifest, network: Sequence[Json] = (), *, stays: bool = True) -> Iterator[Finding]:
        """Reports the first thing that a published component would lose. The finding refuses the platform's change.

        `network` has its NetworkPolicies. Work that `stays` as published needs all that it names. Work that is
        rendered again needs only its cluster and namespace.
        """
        if removal := next(self._removals(work, network) if stays else self._moves(work), None):
            what, place = removal
            name, env = f"{self.tenant.name}/{work.component_name}", self.env.name
            message = f"this change removes {what}, which the published {work.noun} {name} uses in {env}"
            yield Finding(rules.IN_USE, message, place, self._way_out(work, place), envs=(env,))

    def _way_out(self, work: Manifest, place: Origin) -> str:
        env = self.env.name
        if work.lifecycle != "run" and place.path == _SERVER:
            server = self.release.clusters[work.cluster or ""].server
            return (
                f"add movedFrom: {server}; if the new address is another cluster, volumes start empty there"
            )
        if self.rolled_back and work.lifecycle != "service":
            return (
                f"a rollback stops no run: first set stopped: true on the main branch and release that to {env} "
                "(publish needs --resume); or roll back single tenants with --tenant"
            )
        if work.component:
            where = work.component.document.file
            return f"set stopped: true in {where}, and release that to {env} before this or with it"
        return f"fix the errors of {self.tenant.name} first, so that it can be changed or stopped"

    def _moves(self, work: Manifest) -> _Removals:
        """Yields what would take work from its cluster or its namespace."""
        tenant, env = self.tenant, self.env
        if (cluster := self._cluster_of(work)) is None:
            yield f"the queue in cluster {work.cluster}", tenant.origin.at("spec", "quota", env.name)
            return
        server = self.release.clusters[cluster.name].server
        if not cluster.takes_over(server, is_run=work.lifecycle == "run"):
            yield f"the cluster at {server}", cluster.origin.at(*_SERVER)
        for body in work.objects:
            if (namespace := body["metadata"]["namespace"]) != tenant.namespace(env.name):
                yield f"namespace {namespace}", tenant.origin.at("spec", "namespaces", env.name)

    def _cluster_of(self, work: Manifest) -> Cluster | None:
        return next((own for own in self.tenant.clusters(self.env) if own.name == work.cluster), None)

    def _removals(self, run: Manifest, network: Sequence[Json]) -> _Removals:
        yield from self._moves(run)
        release, settings, cluster = self.release, self.platform.settings, self._cluster_of(run)
        assert settings and cluster
        if run.lifecycle == "run" and settings.argocd_namespace != release.argocd_namespace:
            place = settings.origin.at("spec", "argocd", "namespace")
            yield f"the Application in {release.argocd_namespace}", place
        addons = cluster.origin.at("spec", "addons", on_key=True)
        for body in run.objects:
            if (kind := self.catalogue.kind_of(body)) is None:
                yield f"the kind {body['kind']}", Origin(KINDS_FILE)
            elif kind.addon and kind.addon not in cluster.addons:
                yield f"the add-on {kind.addon}", addons
            elif kind.addon and (left := self._moved_from(kind.addon, body, cluster, network)):
                yield f"the add-on {kind.addon} in namespace {left}", addons
        for workload in run.workloads:
            yield from self._hardware_removals(run, workload, cluster)
            if (priority := labels.priority_of(workload.body)) not in settings.priorities:
                yield f"priority {priority}", settings.origin.at("spec", "priorities", on_key=True)

    def _moved_from(self, addon: str, body: Json, cluster: Cluster, network: Sequence[Json]) -> str | None:
        """Returns the namespace that an add-on has moved from, if the run's policies let it in only from there."""
        kind = self.catalogue.types.get(labels.of(body, labels.TYPE))
        if not kind or addon not in dig(kind.permits, ("ingress", "addons"), ()):
            return None
        ingress = (rule for policy in network for rule in dig(policy, ("spec", "ingress"), ()))
        opened = {namespace_of(peer) for rule in ingress for peer in rule.get("from", ())}
        namespaces = {name: settings.get("namespace") for name, settings in cluster.addons.items()}
        return None if namespaces[addon] in opened else min(opened - {*namespaces.values()}, default=None)

    def _hardware_removals(self, run: Manifest, workload: Workload, cluster: Cluster) -> _Removals:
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
            plain = listing(flavor.name for flavor in queue if not flavor.topology)
            yield f"{name} without topology (as long as {plain} in the same queue has none)", quota


def _lost_devices(run: Manifest, workload: Workload, hardware: Hardware) -> str | None:
    """Names what a workload asks for that its hardware no longer offers.

    That happens when a slice gets another profile, or when nodes move between a device plugin and DRA.
    """
    if resource := next((name for name in workload.replica if name not in hardware.node), None):
        return resource
    offered = {hardware.device_class} if hardware.device_class else set()
    if hardware.resource in workload.replica and device_classes(run.objects) != offered:
        return f"the way of asking for {hardware.resource}"
    return None


def check_volumes_remain(
    run: Manifest, mounted: Sequence[str], is_declared: Callable[[str], bool]
) -> Iterator[Finding]:
    """Refuses the removal of a volume that a published run mounts.

    A volume with an existing claim renders nothing, so it is found only in the run's `volumes`.
    """
    component = run.component
    listed = component.parameters.get("volumes") if component else None
    for name in sorted({*mounted, *(listed if isinstance(listed, dict) else ())}):
        if component and not is_declared(name):
            message = f"volume {name} is gone, and the published run {component.name} uses it in {run.env}"
            help = "keep the volume, or set stopped: true here"
            yield component.finding(rules.IN_USE, message, component.find(name, "volumes"), help)
