"""Checks what nodes can give to pods, and finds GPUs that the platform does not know of or does not control."""

import re

from gpuplane.cluster.client import ref
from gpuplane.live.doctor.health import in_service
from gpuplane.live.doctor.resources import DRA, declared_resources, driver_of, published_devices, slice_help
from gpuplane.live.doctor.subject import Results, Subject, allocatable_of, labels_of, names
from gpuplane.live.objects import name_of
from gpuplane.model import labels, rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.hardware import Hardware
from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import Resources, readable, total
from gpuplane.model.values import Json

_ACCELERATOR = re.compile(
    r"nvidia\.com/(gpu|mig-).*|amd\.com/gpu|gpu\.intel\.com/(i915|xe)|habana\.ai/gaudi|aws\.amazon\.com/neuron"
    r"|google\.com/tpu"
)
_QUEUED = (labels.QUEUE, "kueue.x-k8s.io/managed", "kueue.x-k8s.io/podset")


def allocatable(subject: Subject) -> Results:
    """Checks that each node's allocatable resources match its Hardware."""
    for pool in subject.pools:
        nodes = in_service(subject, pool)
        for resource, amount, place in declared_resources(pool):
            declared = readable(resource, amount)
            amounts = {name_of(node): allocatable_of(node).get(resource, 0) for node in nodes}
            if short := [node for node in nodes if amounts[name_of(node)] < amount]:
                least = readable(resource, min(amounts.values()))
                message = (
                    f"{pool.name} declares {declared} of {resource} on each node, "
                    f"and as little as {least} is allocatable on {names(short)}"
                )
                help = _shortage_help(pool, resource, min(amounts.values()))
                yield Finding(rules.NODE_RESOURCES, message, place, help)
            elif resource == pool.resource and (larger := [n for n in nodes if amounts[name_of(n)] > amount]):
                message = f"more than {declared} of {resource} is allocatable on {names(larger)}"
                help = "raise gpus, or declare slices if the device plugin shares them"
                yield Finding(rules.NODE_RESOURCES, message, place, help, "warning")


def daemons(subject: Subject) -> Results:
    """Checks that DaemonSets leave what a Hardware declares, so that a pod which asks for a whole node still fits."""
    taken: dict[str, Resources] = {}
    for pod in subject.pods:
        if _controller_of(pod).get("kind") in ("DaemonSet", "Node"):
            node = pod["spec"]["nodeName"]
            taken[node] = total((taken.get(node, {}), pod_requests(pod["spec"])))
    for pool in subject.pools:
        nodes = in_service(subject, pool)
        for resource, amount, place in declared_resources(pool):
            left = {
                name_of(node): whole - taken.get(name_of(node), {}).get(resource, 0)
                for node in nodes
                if (whole := allocatable_of(node).get(resource, 0)) >= amount
            }
            if short := [name for name, free in left.items() if free < amount]:
                least = readable(resource, min(left.values()))
                message = (
                    f"{pool.name} declares {readable(resource, amount)} of {resource} on each node, "
                    f"and DaemonSets leave as little as {least} on {listing(short, 5)}"
                )
                help = f"declare at most {least}" if min(left.values()) > 0 else "make them request less"
                yield Finding(rules.NODE_RESOURCES, message, place, help)


def devices(subject: Subject) -> Results:
    """Checks that each DeviceClass exists, and that its driver publishes enough devices for each node."""
    for pool in (pool for pool in subject.pools if pool.device_class):
        found = subject.client.find(ref(DRA, "DeviceClass", pool.device_class or ""))
        if found is None:
            message = f"{subject.cluster.name} has no DeviceClass {pool.device_class}"
            place = pool.origin.at("spec", "deviceClass")
            yield Finding(rules.DEVICE_CLASS, message, place, "install the DRA driver, which creates it")
            continue
        if not (driver := driver_of(found)):
            yield f"the DeviceClass {pool.device_class} names no driver whose devices could be counted"
            continue
        published = published_devices(subject, re.escape(driver))
        if short := [node for node in in_service(subject, pool) if published[name_of(node)] < pool.gpus]:
            message = f"{driver} publishes fewer than {pool.gpus} devices for {names(short)}"
            help = "check the driver's pods on those nodes"
            help += (
                f". If all such nodes have {most}, declare that"
                if (most := published[name_of(short[0])])
                else ""
            )
            yield Finding(rules.NODE_RESOURCES, message, pool.origin.at("spec", "node", "gpus"), help)


def undescribed(subject: Subject) -> Results:
    """Warns of nodes with GPUs that no Hardware describes."""
    claimable = published_devices(subject, r".*\bgpu\b.*")
    groups: dict[str, list[Json]] = {}
    for node in subject.nodes:
        pool = subject.pool_of(node)
        if not (pool and pool.resource) and (
            _has_gpus(subject, allocatable_of(node)) or claimable[name_of(node)]
        ):
            groups.setdefault(_undescribed_help(subject, node), []).append(node)
    for help, nodes in groups.items():
        message = f"no Hardware of {subject.cluster.name} describes the GPUs of {names(nodes)}"
        yield Finding(rules.UNKNOWN_NODE, message, subject.at("nodes", on_key=True), help, "warning")


def unqueued(subject: Subject) -> Results:
    """Finds pods that use GPUs without Kueue's admission.

    Kueue labels the pods that it admits. Older versions labelled only their Job.
    """
    claiming = {
        name_of(node) for pool in subject.pools if pool.device_class for node in subject.nodes_of(pool)
    }
    unmarked = [
        pod
        for pod in subject.pods
        if labels_of(pod).keys().isdisjoint(_QUEUED)
        and (
            _has_gpus(subject, pod_requests(pod["spec"]))
            or (pod["spec"].get("resourceClaims") and pod["spec"]["nodeName"] in claiming)
        )
    ]
    jobs = subject.objects("batch/v1", "Job", labels=labels.QUEUE) if unmarked else ()
    queued = {job["metadata"]["uid"] for job in jobs}
    by_namespace: dict[str, list[Json]] = {}
    for pod in (pod for pod in unmarked if _controller_of(pod).get("uid") not in queued):
        by_namespace.setdefault(pod["metadata"]["namespace"], []).append(pod)
    for namespace, pods in by_namespace.items():
        message = f"pods in {namespace} use GPUs outside any queue: {names(pods)}"
        help = "Kueue counts those GPUs as free. Make the work a Component, or declare fewer nodes"
        yield Finding(rules.UNQUEUED_POD, message, subject.at("nodes", on_key=True), help)


def _shortage_help(pool: Hardware, resource: str, least: int) -> str:
    """Returns the help for a pool whose nodes all have too little of a resource."""
    if help := slice_help(pool, resource):
        return help
    if not least:
        return f"check what provides {resource} on those nodes, such as its device plugin"
    if "/" in resource:
        return f"check the device plugin. If all such nodes have {readable(resource, least)}, declare that"
    return f"declare at most {readable(resource, least)}, less what DaemonSets request"


def _undescribed_help(subject: Subject, node: Json) -> str:
    """Returns the help for an undescribed node: the Hardware that it most likely is, and why it does not match."""
    has, amounts = labels_of(node), allocatable_of(node)
    for pool in subject.platform.hardware.values():
        if pool.resource and not pool.cut and pool.node_labels.items() <= has.items():
            return f"they have the labels of {pool.name}: count them under nodes"
    for pool in subject.pools:
        if pool.resource and amounts.get(pool.resource) == pool.node[pool.resource]:
            lacking = listing(
                "=".join(label) for label in pool.node_labels.items() if label not in has.items()
            )
            return f"add a Hardware for them or, if they are {pool.name}, label them {lacking}"
    return "add a Hardware with their labels, and count them under nodes"


def _has_gpus(subject: Subject, amounts: Resources) -> bool:
    declared = {hardware.resource for hardware in subject.platform.hardware.values()}
    return any(
        amount and (name in declared or _ACCELERATOR.fullmatch(name)) for name, amount in amounts.items()
    )


def _controller_of(pod: Json) -> Json:
    return next(
        (owner for owner in pod["metadata"].get("ownerReferences", ()) if owner.get("controller")), {}
    )
