"""Who holds which GPUs, and how busy they are, in PromQL. The recording rules and `cost` both come from here."""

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
_REQUEST, _PHASE = "kube_pod_container_resource_requests", "kube_pod_status_phase"
_UTIL, _ENGINE = "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
_NOTHING = "vector(0) > 0"


def allow_list(hardware: Sequence[Hardware]) -> str:
    """The value of kube-state-metrics's `--metric-labels-allowlist` that the rules need."""
    wanted = {
        "pods": list(_POD_LABELS.values()),
        "namespaces": [labels.MANAGED_BY, *_NAMESPACE_LABELS.values()],
        "nodes": sorted({key for each in hardware if each.resource for key in each.node_labels}),
    }
    return ",".join(f"{kind}=[{','.join(keys)}]" for kind, keys in wanted.items() if keys)


def recording_rules(hardware: Sequence[Hardware]) -> dict[str, str]:
    """The last vouches for the others, since a rule that failed would look like an idle cluster."""
    rules = definitions(hardware, Scraped())
    recounted = expanded(_holding(Scraped()), rules)
    agree = f"(sum({ALLOCATED}) or vector(0)) == (sum({recounted}) or vector(0))"
    return rules | {COMPLETE: labelled(f"{PODS_SEEN} and {agree}", definition=fingerprint(hardware))}


def fingerprint(hardware: Sequence[Hardware]) -> str:
    """Records that were made under another would not give the same hours."""
    return short_hash(expanded(BUSY, definitions(hardware, Scraped())))


def definitions(hardware: Sequence[Hardware], scraped: Scraped) -> dict[str, str]:
    """By name, each after those that it reads."""
    gpus = [each for each in hardware if each.resource]
    prices = [
        labelled(f"vector({each.price_per_hour!r})", hardware=each.name)
        for each in gpus
        if each.price_per_hour is not None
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
    sources = {name: label_of(key) for name, key in keys.items()}
    return renamed(
        scraped.once(metric, matcher, about=about, keep=", ".join(sources.values())), about, **sources
    )


def _pods(scraped: Scraped, matcher: str) -> str:
    return _info(scraped, "kube_pod_labels", _POD, _POD_LABELS, matcher)


def _nodes(gpus: Sequence[Hardware], scraped: Scraped) -> str:
    """A node that has the labels of two kinds of hardware is of the one that names more."""
    kinds = []
    for each in sorted(gpus, key=lambda each: -len(each.node_labels)):
        matchers = (equals(label_of(key), value) for key, value in sorted(each.node_labels.items()))
        nodes = f"group by (node) ({scraped.series('kube_node_labels', *matchers)})"
        kinds.append(labelled(nodes, resource=sanitised(each.resource or ""), node_hardware=each.name))
    return " or on (node, resource) ".join(kinds) or _NOTHING


def _devices(scraped: Scraped) -> str:
    """The comparisons drop what is no reading, such as NaN. A MIG instance has only the second metric."""
    device = "UUID, GPU_I_ID"
    whole = scraped.once(_UTIL, 'GPU_I_ID=""', about=_POD, keep=device, within="({} <= 100) / 100")
    return f"{whole} or {scraped.once(_ENGINE, about=_POD, keep=device, within='({} <= 1)')}"


def _requests(gpus: Sequence[Hardware], scraped: Scraped) -> str:
    # NVIDIA's are always counted, so that those which no Hardware describes are seen too.
    declared = {sanitised(each.resource or "") for each in gpus}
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
    if claimed := "|".join(each.name for each in gpus if each.device_class):
        # A claim is no request, and only DCGM says how many devices it got.
        pods = _pods(scraped, f'{label_of(labels.HARDWARE)}=~"{claimed}"')
        return f"{requested} or on ({_POD}) (count by ({_POD}) ({_DEVICES}) and on ({_POD}) {pods})"
    return requested


def _holding(scraped: Scraped) -> str:
    """A pod has its GPUs from when it is given a node, and keeps its requests after it has ended."""
    alive = scraped.once(_PHASE, 'phase=~"Pending|Running"', about=_POD)
    return f"({_REQUESTS} and on ({_POD}) {alive} == 1)"


def _attributed(scraped: Scraped) -> str:
    """The namespace says whose a pod is, and the node what it runs on. Its own labels could say anything."""
    vector = _holding(scraped)
    for info, keys, taken in (
        (_PODS, _POD, "component, type, hardware"),
        (_NAMESPACES, "namespace", "tenant, cost_center, environment"),
        (_NODES, "node, resource", "node_hardware"),
    ):
        or_blank = f"{info} or on ({keys}) group by ({keys}) ({_REQUESTS})"
        vector += f" * on ({keys}) group_left ({taken}) ({or_blank})"
    return f"sum by (pod, {OWNER}) ({copied(vector, hardware='node_hardware')})"
