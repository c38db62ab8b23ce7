"""Refuses settings and work for which an autoscaled pool would never provide nodes in time."""

from collections import Counter
from collections.abc import Iterator

from gpuplane.gate.node_fit import Shape, could_fit
from gpuplane.model import rules
from gpuplane.model.clouds.provisioning import BOOT_TIME, GKE_QUEUED, provisioning_class, requested_pod_sets
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Cluster, Hardware
from gpuplane.model.pods import Workload
from gpuplane.model.quantities import duration, seconds


def check_boot_time(cluster: Cluster) -> Iterator[Finding]:
    """Refuses a timeout that a new node could use up before its pods have begun to start."""
    if cluster.boot_times and seconds(cluster.pods_ready_timeout) <= BOOT_TIME:
        message = (
            f"Kueue deletes pods that are not ready after {cluster.pods_ready_timeout}, "
            f"and a new node of {listing(cluster.boot_times)} may take {duration(BOOT_TIME)} to boot"
        )
        help = "add the time that pods need to start, or remove podsReadyTimeout"
        yield Finding(rules.SLOW_START, message, cluster.origin.at("spec", "kueue", "podsReadyTimeout"), help)


def check_provisioning(
    manifest: Manifest, workload: Workload, hardware: Hardware, cluster: Cluster
) -> Iterator[Finding]:
    """Checks that GKE's queued provisioning takes a workload's request, and that its nodes hold all the pods."""
    if provisioning_class(hardware, cluster) != GKE_QUEUED:
        return
    who, groups = manifest.component_name, requested_pod_sets(workload.pod_sets, hardware)
    if len(groups) > 1:
        message = (
            f"{who} needs nodes for {len(groups)} kinds of pod, which differ in their containers or requests, "
            f"and GKE provides {hardware.name} nodes for only one kind at a time"
        )
        help = "choose a launcher whose pods are alike, remove sidecars that only some have, or use other hardware"
        place = manifest.at("launcher", "sidecars", "init", "hardware", "type")
        yield manifest.finding(rules.NOT_PROVISIONED, message, place, help)
    elif groups:
        [group] = groups
        per_node = min(hardware.node[name] // amount for name, amount in group[0].requests.items() if amount)
        nodes = -(-sum(pods.count for pods in group) // per_node)
        shapes = Counter[Shape]()
        for pods in (pods for pods in workload.pod_sets if pods.count):
            shapes[tuple(pods.requests.get(name, 0) for name in hardware.node)] += pods.count
        if not could_fit(shapes, tuple(hardware.node.values()), nodes):
            message = (
                f"GKE provides {hardware.name} nodes only for the pods of {who} that have GPUs, "
                f"and those leave no room on their {nodes} for its other pods"
            )
            help = "ask for less cpu and memory, or leave both out"
            yield manifest.finding(rules.NOT_PROVISIONED, message, manifest.at("cpu", "memory", "gpus"), help)
