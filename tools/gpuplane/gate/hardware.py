"""Checks that a cluster supports its hardware and weights, and that hardware supports the pods placed on it."""

from collections.abc import Iterator, Sequence

from gpuplane.model import rules, topology
from gpuplane.model.clouds import provisioning
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster, Department, Hardware, Platform, Tenant
from gpuplane.model.pods import PodSet, Workload, container_requests, containers
from gpuplane.model.quantities import UNIT, shortfall, times, total

_FIRST_WITH_DRA = 34


def check_cluster(cluster: Cluster, present: Sequence[Hardware], platform: Platform) -> Iterator[Finding]:
    """Checks that a cluster has the add-ons and version that its hardware needs, and checks `settingsFrom`."""
    origin, by_class = cluster.origin.at("spec"), dict[str, Hardware]()
    has_mig = any(kind.cut and kind.cut.profile for kind in present)
    for hardware in {kind.pool: kind for kind in present}.values():
        name, place = hardware.pool, origin.at("nodes", hardware.pool, on_key=True)
        needs = {
            "gpu-operator": hardware.cut,
            "dra": hardware.device_class,
            provisioning.ADDON: provisioning.provisioning_class(hardware, cluster),
        }
        for addon in (addon for addon, needed in needs.items() if needed and addon not in cluster.addons):
            message = f"{name} needs the add-on {addon}, which cluster {cluster.name} lacks"
            yield Finding(rules.MISSING_ADDON, message, place, "once it is installed, list it under addons")
        yield from _check_taints(hardware)
        if has_mig and hardware.cut and hardware.cut.sharing == "mps":
            message = f"{name} uses MPS, which the device plugin refuses in a cluster with mixed MIG"
            yield Finding(rules.INVALID_SLICE, message, place, "use timeSlicing or MIG there too")
        if device_class := hardware.device_class:
            if int(cluster.kubernetes.split(".")[1]) < _FIRST_WITH_DRA:
                message = f"{name} has a deviceClass, which needs Kubernetes 1.{_FIRST_WITH_DRA}"
                yield Finding(rules.INVALID_VALUE, message, origin.at("kubernetes"))
            if (first := by_class.setdefault(device_class, hardware)).resource != hardware.resource:
                message = (
                    f"Kueue counts {device_class} as one resource, and {first.name} has {first.resource}"
                )
                place = hardware.origin.at("spec", "resource")
                yield Finding(rules.INVALID_VALUE, message, place, "give both the same resource")
    attached: dict[str, object] = {}
    for name, declared in cluster.storage_classes.items():
        labels = declared.get("nodeLabels")
        if labels is not None and attached.setdefault(declared["className"], labels) != labels:
            message = f"the StorageClass {declared['className']} is listed twice, with different nodeLabels"
            place = origin.at("storageClasses", name, "nodeLabels", on_key=True)
            yield Finding(rules.INVALID_VALUE, message, place, "make a StorageClass for each zone")
    users = platform.users_of(cluster)
    if cluster.settings_from in platform.environments and cluster.settings_from not in users:
        message = f"{cluster.settings_from} does not use cluster {cluster.name}"
        help = f"name one of {listing(users)}"
        yield Finding(rules.INVALID_VALUE, message, origin.at("settingsFrom"), help)


def _check_taints(hardware: Hardware) -> Iterator[Finding]:
    """Refuses a repeated taint, as `validateNodeTaints` does in Kueue's pkg/webhooks/resourceflavor_webhook.go."""
    pairs = [(taint["key"], taint["effect"]) for taint in hardware.taints]
    for index, (key, effect) in enumerate(pairs):
        if (key, effect) in pairs[index + 1 :]:
            message = f"{hardware.pool} has the taint {key}:{effect} twice, which Kueue refuses"
            yield Finding(
                rules.INVALID_VALUE, message, hardware.origin.at("spec", "taints", index), "remove one"
            )


def check_weights(platform: Platform) -> Iterator[Finding]:
    """Warns of a tenant's or department's weight if none of its clusters has fair sharing."""
    if len(platform.environments) != len(platform.environment_names or ()):
        return
    owners: list[Tenant | Department] = [*platform.tenants.values(), *platform.departments.values()]
    for owner in (owner for owner in owners if owner.weight):
        clusters = list(platform.clusters.values())
        if isinstance(owner, Tenant):
            clusters = [
                cluster for env in owner.quota for cluster in owner.clusters(platform.environments[env])
            ]
        if not any(cluster.kueue and cluster.kueue.get("fairSharing") for cluster in clusters):
            message = f"the weight of {owner.name} does nothing without fair sharing"
            help = "add kueue: {fairSharing: true} to the Cluster"
            yield Finding(rules.UNUSED_WEIGHT, message, owner.origin.at("spec", "weight"), help, "warning")


def check_pod_features(
    manifest: Manifest, pods: PodSet, hardware: Hardware, queue: Sequence[Hardware]
) -> Iterator[Finding]:
    """Refuses a container that asks for several slices, and a pod that asks for a topology its hardware lacks."""
    who = manifest.component_name
    if cut := hardware.cut:
        asked = (container_requests(container) for container in containers(pods.template["spec"]))
        if (most := max((amounts.get(hardware.resource or "", 0) for amounts in asked), default=0)) > UNIT:
            why = (
                "the kubelet refuses more than one, since they could all be the same GPU"
                if cut.sharing
                else "a CUDA process uses only one MIG instance"
            )
            message = f"a container of {who} asks for {hardware.amount(hardware.resource or '', most)}: {why}"
            help = "ask for one in each pod, or choose larger hardware"
            yield manifest.finding(rules.TOO_MANY_SLICES, message, manifest.at("gpus"), help)
    if not topology.can_place(pods.template, hardware, queue):
        level = topology.level_of(pods.template)
        message = f"the pods of {who} ask for a topology that {hardware.name} does not have"
        help = f"its levels are {listing(known.label for known in hardware.topology.values())}"
        yield manifest.finding(rules.NO_TOPOLOGY, message, manifest.find(level, "hardware"), help)


def check_topology_size(manifest: Manifest, workload: Workload, hardware: Hardware) -> Iterator[Finding]:
    """Checks that pods which must be on one node, rack or block fit the largest one. Each replica may use another.

    Kueue decides this in `findTopologyAssignment`, in pkg/cache/scheduler/tas_flavor_snapshot.go.
    """
    groups: dict[object, list[PodSet]] = {}
    for pods in workload.pod_sets:
        if topology.annotation(pods.template, topology.REQUIRED):
            key = topology.annotation(pods.template, topology.GROUP) or pods.path
            groups.setdefault(key, []).append(pods)
    for group in groups.values():
        label = topology.level_of(group[0].template)
        name, level = next(pair for pair in hardware.topology.items() if pair[1].label == label)
        if level.nodes and not _fits_on(level.nodes, hardware, group):
            count, nodes = sum(pods.count for pods in group), f"{level.nodes} {hardware.name} nodes"
            message = (
                f"the {count} pods of {manifest.component_name} must share a {name}, and "
                + (f"one {hardware.name} node" if name == "node" else f"the largest, of {nodes},")
                + " has no room for them"
            )
            help = "ask for fewer GPUs or a wider level, or set required: false in the trait topology"
            yield manifest.finding(rules.TOPOLOGY_TOO_SMALL, message, manifest.at("gpus"), help)


def _fits_on(nodes: int, hardware: Hardware, group: Sequence[PodSet]) -> bool:
    """Says whether a group of pods could fit on this many nodes. It can be wrong only by saying yes."""
    if shortfall(total(times(pods.requests, pods.count) for pods in group), times(hardware.node, nodes)):
        return False
    # Every pod of the group takes at least this much, which limits how many fit on one node.
    least = {name: min(pods.requests.get(name, 0) for pods in group) for name in hardware.node}
    count = sum(pods.count for pods in group)
    return all(count <= hardware.node[name] // amount * nodes for name, amount in least.items() if amount)
