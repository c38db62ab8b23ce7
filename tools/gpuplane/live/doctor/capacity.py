"""Checks what nodes can give to pods, and finds GPUs that the platform does not know of or does not control."""

import re
from collections import Counter
from collections.abc import Iterator

from gpuplane.cluster.client import ref
from gpuplane.live.doctor.nodes import is_in_service
from gpuplane.live.doctor.subject import Results, Subject, labels_of, names
from gpuplane.live.objects import name_of
from gpuplane.model import labels, rules
from gpuplane.model.findings import Finding, Origin, listing
from gpuplane.model.hardware import Hardware
from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import UNIT, Resources, parse, readable, total
from gpuplane.model.values import Json, dig

_DRA = "resource.k8s.io/v1"
_ACCELERATOR = re.compile(
    r"nvidia\.com/(gpu|mig-).*|amd\.com/gpu|gpu\.intel\.com/(i915|xe)|habana\.ai/gaudi|aws\.amazon\.com/neuron"
    r"|google\.com/tpu"
)
_DRIVER = re.compile(r"device\.driver\s*==\s*['\"]([^'\"]+)")
_QUEUED = (labels.QUEUE, "kueue.x-k8s.io/managed", "kueue.x-k8s.io/podset")


def allocatable(subject: Subject) -> Results:
    """Checks that each node's allocatable resources match its Hardware."""
    for pool in subject.pools:
        nodes = list(filter(is_in_service, subject.nodes_of(pool)))
        for resource, amount, place in _declared(pool):
            declared = readable(resource, amount)
            amounts = {name_of(node): _allocatable(node).get(resource, 0) for node in nodes}
            if short := [node for node in nodes if amounts[name_of(node)] < amount]:
                least = readable(resource, min(amounts.values()))
                message = (
                    f"{pool.name} declares {declared} of {resource} on each node, "
                    f"and as little as {least} is allocatable on {names(short)}"
                )
                yield Finding(rules.NODE_RESOURCES, message, place, _shortage_help(pool, resource, least))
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
        nodes = subject.nodes_of(pool)
        for resource, amount, place in _declared(pool):
            left = {
                name_of(node): whole - taken.get(name_of(node), {}).get(resource, 0)
                for node in nodes
                if (whole := _allocatable(node).get(resource, 0)) >= amount
            }
            if short := [name for name, free in left.items() if free < amount]:
                least = readable(resource, min(left.values()))
                message = (
                    f"{pool.name} declares {readable(resource, amount)} of {resource} on each node, "
                    f"and DaemonSets leave as little as {least} on {listing(short, 5)}"
                )
                yield Finding(rules.NODE_RESOURCES, message, place, f"declare at most {least}")


def devices(subject: Subject) -> Results:
    """Checks that each DeviceClass exists, and that its driver publishes enough devices for each node."""
    for pool in (pool for pool in subject.pools if pool.device_class):
        found = subject.client.find(ref(_DRA, "DeviceClass", pool.device_class or ""))
        if found is None:
            message = f"{subject.cluster.name} has no DeviceClass {pool.device_class}"
            place = pool.origin.at("spec", "deviceClass")
            yield Finding(rules.DEVICE_CLASS, message, place, "install the DRA driver, which creates it")
            continue
        selectors = dig(found, ("spec", "selectors"), ())
        expressions = " ".join(dig(selector, ("cel", "expression"), "") for selector in selectors)
        if not (driver := _DRIVER.search(expressions)):
            yield f"the DeviceClass {pool.device_class} names no driver whose devices could be counted"
            continue
        published = _devices(subject, re.escape(driver[1]))
        nodes = filter(is_in_service, subject.nodes_of(pool))
        if short := [node for node in nodes if published[name_of(node)] < pool.gpus]:
            message = f"{driver[1]} publishes fewer than {pool.gpus} devices for {names(short)}"
            help = "check the driver's pods on those nodes, or lower gpus"
            yield Finding(rules.NODE_RESOURCES, message, pool.origin.at("spec", "node", "gpus"), help)


def undescribed(subject: Subject) -> Results:
    """Warns of nodes with GPUs that no Hardware describes."""
    claimable = _devices(subject, r".*\bgpu\b.*")
    groups: dict[str, list[Json]] = {}
    for node in subject.nodes:
        pool = subject.pool_of(node)
        if not (pool and pool.resource) and (
            _has_gpus(subject, _allocatable(node)) or claimable[name_of(node)]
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


def _declared(pool: Hardware) -> Iterator[tuple[str, int, Origin]]:
    """Yields each resource that a Hardware declares for a node, with its amount and its place in the source."""
    spec = pool.origin.at("spec")
    for part in pool.slices:
        yield part.resource or "", part.gpus * UNIT, spec.at("slices", part.name, on_key=True)
    for resource, amount in pool.node.items():
        if resource != pool.resource:
            path = (resource,) if resource in ("cpu", "memory") else ("resources", resource)
            yield resource, amount, spec.at("node", *path)
        elif not (pool.slices or pool.device_class):
            yield resource, amount, spec.at("node", "gpus")


def _shortage_help(pool: Hardware, resource: str, least: str) -> str:
    """Returns the help for nodes that have too little of a resource."""
    if cut := next((part.cut for part in pool.slices if part.resource == resource), None):
        keys = ["nvidia.com/device-plugin.config", *(["nvidia.com/mig.config"] if cut.profile else [])]
        return f"label the nodes {' and '.join(f'{key}=gpuplane.{pool.name}' for key in keys)}"
    if "/" in resource:
        return f"check the device plugin and the devices on those nodes, or declare {least}"
    return f"declare at most {least}, less what DaemonSets request"


def _undescribed_help(subject: Subject, node: Json) -> str:
    """Returns the help for an undescribed node: the Hardware that it most likely is, and why it does not match."""
    has, amounts = labels_of(node), _allocatable(node)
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


def _devices(subject: Subject, driver: str) -> Counter[str]:
    """Counts each node's DRA devices whose driver matches a pattern."""
    counts: Counter[str] = Counter()
    for spec in (body["spec"] for body in subject.objects(_DRA, "ResourceSlice")):
        if re.fullmatch(driver, spec["driver"]):
            counts[spec.get("nodeName", "")] += len(spec.get("devices") or ())
    return counts


def _has_gpus(subject: Subject, amounts: Resources) -> bool:
    declared = {hardware.resource for hardware in subject.platform.hardware.values()}
    return any(
        amount and (name in declared or _ACCELERATOR.fullmatch(name)) for name, amount in amounts.items()
    )


def _allocatable(node: Json) -> Resources:
    return {name: parse(text) for name, text in dig(node, ("status", "allocatable"), {}).items()}


def _controller_of(pod: Json) -> Json:
    return next(
        (owner for owner in pod["metadata"].get("ownerReferences", ()) if owner.get("controller")), {}
    )
