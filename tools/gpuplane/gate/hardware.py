"""Hardware and weights that their cluster could not honour, and pods that their hardware could not run."""

from collections.abc import Iterator, Sequence

from gpuplane.model import rules, topology
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster, Department, Hardware, Platform, Tenant
from gpuplane.model.pods import PodSet, Workload, container_requests, containers
from gpuplane.model.quantities import UNIT, shortfall, times, total

_FIRST_WITH_DRA = 34


def check_cluster(cluster: Cluster, present: Sequence[Hardware], platform: Platform) -> Iterator[Finding]:
    origin, resources = cluster.origin.at("spec"), dict[str, Hardware]()
    has_mig = any(each.cut and each.cut.profile for each in present)
    for hardware in {each.pool: each for each in present}.values():
        name, place = hardware.pool, origin.at("nodes", hardware.pool, on_key=True)
        needs = {
            "gpu-operator": hardware.cut,
            "dra": hardware.device_class,
            "cluster-autoscaler": hardware.provisioning is not None,
        }
        for addon in (addon for addon, needed in needs.items() if needed and addon not in cluster.addons):
            message = f"{name} needs the add-on {addon}, which cluster {cluster.name} lacks"
            yield Finding(rules.MISSING_ADDON, message, place, "once it is installed, list it under addons")
        if has_mig and hardware.cut and hardware.cut.sharing == "mps":
            message = f"{name} uses MPS, which the device plugin refuses in a cluster with mixed MIG"
            yield Finding(rules.INVALID_SLICE, message, place, "use timeSlicing or MIG there too")
        if device_class := hardware.device_class:
            if int(cluster.kubernetes.split(".")[1]) < _FIRST_WITH_DRA:
                message = f"{name} has a deviceClass, which needs Kubernetes 1.{_FIRST_WITH_DRA}"
                yield Finding(rules.INVALID_VALUE, message, origin.at("kubernetes"))
            if (first := resources.setdefault(device_class, hardware)).resource != hardware.resource:
                message = (
                    f"Kueue counts {device_class} as one resource, and {first.name} has {first.resource}"
                )
                yield Finding(
                    rules.INVALID_VALUE, message, hardware.origin.at("spec", "resource"), "use that"
                )
    users = platform.users_of(cluster)
    if cluster.settings_from in platform.environments and cluster.settings_from not in users:
        message = f"{cluster.settings_from} does not use cluster {cluster.name}"
        yield Finding(
            rules.INVALID_VALUE, message, origin.at("settingsFrom"), f"name one of {listing(users)}"
        )


def check_weights(platform: Platform) -> Iterator[Finding]:
    if len(platform.environments) != len(platform.environment_names or ()):
        return
    everywhere = list(platform.clusters.values())
    weighed: list[tuple[Tenant | Department, list[Cluster]]] = [
        (each, [cluster for env in each.quota for cluster in each.clusters(platform.environments[env])])
        for each in platform.tenants.values()
        if each.weight
    ]
    weighed += [(each, everywhere) for each in platform.departments.values() if each.weight]
    for holder, clusters in weighed:
        if not any(cluster.kueue and cluster.kueue.get("fairSharing") for cluster in clusters):
            message = f"the weight of {holder.name} does nothing without fair sharing"
            help = "add kueue: {fairSharing: true} to the Cluster"
            yield Finding(rules.UNUSED_WEIGHT, message, holder.origin.at("spec", "weight"), help, "warning")


def pod_misfit(
    manifest: Manifest, pods: PodSet, hardware: Hardware, queue: Sequence[Hardware]
) -> Finding | None:
    who = manifest.component_name
    if cut := hardware.cut:
        asked = (container_requests(each) for each in containers(pods.template["spec"]))
        if (most := max((each.get(hardware.resource or "", 0) for each in asked), default=0)) > UNIT:
            why = (
                "the kubelet refuses more than one, since they could all be the same GPU"
                if cut.sharing
                else "a CUDA process uses only one MIG instance"
            )
            message = f"a container of {who} asks for {hardware.amount(hardware.resource or '', most)}: {why}"
            help = "ask for one in each pod, or choose larger hardware"
            return manifest.finding(rules.TOO_MANY_SLICES, message, manifest.at("gpus"), help)
    if not topology.can_place(pods.template, hardware, queue):
        level = topology.level_of(pods.template)
        message = f"the pods of {who} ask for a topology that {hardware.name} does not have"
        help = f"its levels are {listing(each.label for each in hardware.topology.values())}"
        return manifest.finding(rules.NO_TOPOLOGY, message, manifest.find(level, "hardware"), help)
    return None


def check_together(manifest: Manifest, workload: Workload, hardware: Hardware) -> Iterator[Finding]:
    """Pods that must share a node, rack or block fit the largest one. Each replica may have its own."""
    groups: dict[object, list[PodSet]] = {}
    for pods in workload.pod_sets:
        if topology.annotation(pods.template, topology.REQUIRED):
            key = topology.annotation(pods.template, topology.GROUP) or pods.path
            groups.setdefault(key, []).append(pods)
    for group in groups.values():
        label = topology.level_of(group[0].template)
        name, level = next(each for each in hardware.topology.items() if each[1].label == label)
        if level.nodes and not _hold(level.nodes, hardware, group):
            count, nodes = sum(pods.count for pods in group), f"{level.nodes} {hardware.name} nodes"
            message = (
                f"the {count} pods of {manifest.component_name} must share a {name}, and "
                + (f"one {hardware.name} node" if name == "node" else f"the largest, of {nodes},")
                + " cannot hold them"
            )
            help = "ask for fewer GPUs or a wider level, or only prefer it"
            yield manifest.finding(rules.TOPOLOGY_TOO_SMALL, message, manifest.at("gpus"), help)


def _hold(nodes: int, hardware: Hardware, group: Sequence[PodSet]) -> bool:
    if shortfall(total(times(pods.requests, pods.count) for pods in group), times(hardware.node, nodes)):
        return False
    # Every pod of the group takes at least this much, so no node holds more of them than of this.
    least = {name: min(pods.requests.get(name, 0) for pods in group) for name in hardware.node}
    count = sum(pods.count for pods in group)
    return all(count <= hardware.node[name] // amount * nodes for name, amount in least.items() if amount)
