"""Defines in PromQL who has which GPUs, and how busy they are. The recording rules and `cost` both use it."""

from collections.abc import Sequence

from gpuplane.compile.monitoring.promql import (
    Scraped,
    copied,
    equals,
    expanded,
    label_of,
    labelled,
    renamed,
    sanitised,
)
from gpuplane.model import labels
from gpuplane.model.platform import Hardware
from gpuplane.model.values import short_hash

ADDON = "prometheus-operator"

POD_GPUS = "gpuplane:pod_gpus:allocated"
POD_BUSY = "gpuplane:pod_gpus:busy_ratio"
ALLOCATED = "gpuplane:gpus:allocated"
MEASURED = "gpuplane:gpus:measured"
BUSY = "gpuplane:gpus:busy"
PRICE = "gpuplane:hardware:price_per_hour"
COST = "gpuplane:gpus:cost_per_hour"
HELD = "gpuplane:queue:held"
"""The queues of tenants with `state: held`."""
PODS_SEEN = "gpuplane:pods:seen"
DEVICES_SEEN = "gpuplane:devices:seen"
COMPLETE = "gpuplane:records:complete"
_DEVICES = "gpuplane:device:busy_ratio"
_REQUESTS = "gpuplane:pod_gpus:requested"
_PODS = "gpuplane:pod:info"
_NAMESPACES = "gpuplane:namespace:info"
_NODES = "gpuplane:node:info"

_POD = "namespace, pod"
OWNER = "namespace, tenant, cost_center, environment, component, type, hardware"
_POD_LABELS = {"component": labels.COMPONENT, "type": labels.TYPE, "hardware": labels.HARDWARE}
_NAMESPACE_LABELS = {
    "tenant": labels.PROJECT,
    "cost_center": labels.COST_CENTER,
    "environment": labels.ENVIRONMENT,
    "state": labels.STATE,
}
_HELD_QUEUE = label_of(labels.HELD_QUEUE)
_REQUEST, _PHASE = "kube_pod_container_resource_requests", "kube_pod_status_phase"
_UTIL, _ENGINE = "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
_NOTHING = "vector(0) > 0"


def allow_list(hardware: Sequence[Hardware], named_queues: bool) -> str:
    """Returns the value of kube-state-metrics's `--metric-labels-allowlist` that the rules need."""
    wanted = {
        "pods": list(_POD_LABELS.values()),
        "namespaces": [labels.MANAGED_BY, *_NAMESPACE_LABELS.values(), *[labels.HELD_QUEUE] * named_queues],
        "nodes": sorted({key for gpu in hardware if gpu.resource for key in gpu.node_labels}),
    }
    return ",".join(f"{kind}=[{','.join(keys)}]" for kind, keys in wanted.items() if keys)


def recording_rules(hardware: Sequence[Hardware], named_queues: bool) -> dict[str, str]:
    """Returns the recording rules' expressions by name. `named_queues` says whether a Tenant names its ClusterQueue.

    The last rule records that the others worked, since a rule that failed would look like an idle cluster.
    """
    rules = definitions(hardware, Scraped())
    if named_queues:
        held = copied(f'kube_namespace_labels{{{_HELD_QUEUE}!=""}}', cluster_queue=_HELD_QUEUE)
        rules[HELD] += f" or group by (cluster_queue) ({held})"
    recounted = expanded(_in_use(Scraped()), rules)
    agree = f"(sum({ALLOCATED}) or vector(0)) == (sum({recounted}) or vector(0))"
    return rules | {COMPLETE: labelled(f"{PODS_SEEN} and {agree}", definition=fingerprint(hardware))}


def fingerprint(hardware: Sequence[Hardware]) -> str:
    """Returns a hash of the definitions. Records with another hash would not give the same GPU hours."""
    return short_hash(expanded(BUSY, definitions(hardware, Scraped())))


def definitions(hardware: Sequence[Hardware], scraped: Scraped) -> dict[str, str]:
    """Returns each metric's expression by name. A metric comes after those that it reads."""
    gpus = [gpu for gpu in hardware if gpu.resource]
    prices = [
        labelled(f"vector({gpu.price_per_hour!r})", hardware=gpu.name)
        for gpu in gpus
        if gpu.price_per_hour is not None
    ]
    managed = equals(label_of(labels.MANAGED_BY), "gpuplane")
    phases = scraped.series(_PHASE, 'phase="Running"')
    held = f'label_join({_NAMESPACES}{{state="held"}}, "cluster_queue", "-", "tenant", "environment")'
    return {
        PODS_SEEN: f"group({phases}) and group({scraped.series(_REQUEST)})",
        DEVICES_SEEN: f"group({scraped.series(_UTIL)} or {scraped.series(_ENGINE)})",
        _PODS: _pods(scraped, f'{label_of(labels.COMPONENT)}!=""'),
        _NAMESPACES: _info(scraped, "kube_namespace_labels", "namespace", _NAMESPACE_LABELS, managed),
        _NODES: _nodes(gpus, scraped),
        _DEVICES: _devices(scraped),
        _REQUESTS: _requests(gpus, scraped),
        POD_GPUS: _attributed(scraped),
        POD_BUSY: f"avg by ({_POD}) ({_DEVICES})",
        ALLOCATED: f"sum by ({OWNER}) ({POD_GPUS})",
        MEASURED: f"sum by ({OWNER}) ({POD_GPUS} and on ({_POD}) {POD_BUSY})",
        BUSY: f"sum by ({OWNER}) ({POD_GPUS} * on ({_POD}) group_left () {POD_BUSY})",
        PRICE: " or ".join(prices) or _NOTHING,
        COST: f"{ALLOCATED} * on (hardware) group_left () {PRICE}",
        HELD: f"group by (cluster_queue) ({held})",
    }


def _info(scraped: Scraped, metric: str, about: str, keys: dict[str, str], matcher: str) -> str:
    """Returns one series for each object, with the Kubernetes labels in `keys` under our own names."""
    sources = {name: label_of(key) for name, key in keys.items()}
    return renamed(
        scraped.once(metric, matcher, about=about, keep=", ".join(sources.values())), about, **sources
    )


def _pods(scraped: Scraped, matcher: str) -> str:
    return _info(scraped, "kube_pod_labels", _POD, _POD_LABELS, matcher)


def _nodes(gpus: Sequence[Hardware], scraped: Scraped) -> str:
    """Returns the hardware of each node. A node that matches two counts as the one with more node labels."""
    kinds = []
    for gpu in sorted(gpus, key=lambda gpu: -len(gpu.node_labels)):
        matchers = (equals(label_of(key), value) for key, value in sorted(gpu.node_labels.items()))
        nodes = f"group by (node) ({scraped.series('kube_node_labels', *matchers)})"
        kinds.append(labelled(nodes, resource=sanitised(gpu.resource or ""), node_hardware=gpu.name))
    return " or on (node, resource) ".join(kinds) or _NOTHING


def _devices(scraped: Scraped) -> str:
    """Returns how busy each device is, from 0 to 1.

    The comparisons drop invalid readings, such as NaN. A MIG instance has only the second metric.
    """
    device = "UUID, GPU_I_ID"
    whole = scraped.once(_UTIL, 'GPU_I_ID=""', about=_POD, keep=device, within="({} <= 100) / 100")
    return f"{whole} or {scraped.once(_ENGINE, about=_POD, keep=device, within='({} <= 1)')}"


def _requests(gpus: Sequence[Hardware], scraped: Scraped) -> str:
    """Returns the number of GPUs that each pod on a node asks for."""
    # NVIDIA's resources are always counted, so that those which no Hardware describes are seen too.
    declared = {sanitised(gpu.resource or "") for gpu in gpus}
    resources = ["nvidia_com_(gpu|mig).*", *sorted(declared)]
    requested = scraped.once(
        _REQUEST,
        f'resource=~"{"|".join(resources)}"',
        'node!=""',
        about=_POD,
        keep="node, resource",
        within="sum without (container, exported_container) ({})",
    )
    # A pod that comes back under its name on another node is still one pod.
    requested = f"topk by ({_POD}, resource) (1, {requested} > 0)"
    if claimed := "|".join(gpu.name for gpu in gpus if gpu.device_class):
        # A DRA claim does not appear among the requests, and only DCGM says how many devices it got.
        pods = _pods(scraped, f'{label_of(labels.HARDWARE)}=~"{claimed}"')
        return f"{requested} or on ({_POD}) (count by ({_POD}) ({_DEVICES}) and on ({_POD}) {pods})"
    return requested


def _in_use(scraped: Scraped) -> str:
    """Returns the GPUs that pods have now.

    A pod has its GPUs from when it is given a node. Its requests are still reported after it has ended.
    """
    alive = scraped.once(_PHASE, 'phase=~"Pending|Running"', about=_POD)
    return f"({_REQUESTS} and on ({_POD}) {alive} == 1)"


def _attributed(scraped: Scraped) -> str:
    """Returns the GPUs in use by pod, with the labels of their owner.

    The tenant comes from the namespace and the hardware from the node, since a pod's own labels could be false.
    """
    vector = _in_use(scraped)
    for info, keys, added in (
        (_PODS, _POD, "component, type, hardware"),
        (_NAMESPACES, "namespace", "tenant, cost_center, environment"),
        (_NODES, "node, resource", "node_hardware"),
    ):
        or_blank = f"{info} or on ({keys}) group by ({keys}) ({_REQUESTS})"
        vector += f" * on ({keys}) group_left ({added}) ({or_blank})"
    return f"sum by (pod, {OWNER}) ({copied(vector, hardware='node_hardware')})"
