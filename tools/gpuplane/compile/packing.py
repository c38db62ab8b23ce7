"""Makes the scheduler fill the GPU nodes that are in use before it takes an empty one.

By its default scores the scheduler spreads pods, and a few small ones then leave no node for a pod that needs a whole
one. The plugins and their weights are in Kubernetes' pkg/scheduler/apis/config/v1/default_plugins.go. Where hardware
has a topology, Kueue chooses the node, and takes the fullest by itself.
"""

from collections.abc import Callable, Iterator, Sequence

from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.components import Placed
from gpuplane.model.manifests import Manifest
from gpuplane.model.pods import pod_requests, pod_templates
from gpuplane.model.quantities import UNIT
from gpuplane.model.topology import HOSTNAME
from gpuplane.model.values import Json, dig, ensure

_SPREAD = "topologySpreadConstraints"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_MAX_WEIGHT = 100
ANY_SKEW = 10_000
"""Gives all nodes one score. See `scoreForCount` in the scheduler's plugins/podtopologyspread/scoring.go."""


def pack(placed: Placed, objects: Sequence[Json], catalogue: Catalogue) -> Iterator[tuple[str, Json]]:
    """Sets the pods' scheduling preferences. Yields each field that demands spreading, with its object."""
    if placed.placement is None or not (hardware := placed.placement.hardware).is_packed:
        return
    for body in objects:
        kind = catalogue.kinds[body["apiVersion"], body["kind"]]
        pods = [template["spec"] for template, _, _ in pod_templates(body, kind)]
        gpus = [pod_requests(pod).get(hardware.main_resource, 0) // UNIT for pod in pods]
        if all(count >= hardware.gpus for count in gpus):
            continue
        for pod, count in zip(pods, gpus, strict=True):
            yield from ((field, body) for field in _demands_to_spread(pod))
            if not hardware.topology:
                prefer_used_nodes(pod, count)
                _allow_any_skew(pod, placed.contracted.label)


def _demands_to_spread(pod: Json) -> Iterator[str]:
    if any(rule.get("whenUnsatisfiable") == "DoNotSchedule" for rule in pod.get(_SPREAD) or ()):
        yield _SPREAD
    if not all(map(_only_waits, dig(pod, ("affinity", "podAntiAffinity", _REQUIRED), ()))):
        yield "podAntiAffinity"


def _only_waits(term: Json) -> bool:
    """Returns whether an anti-affinity term treats all nodes alike, and so only waits for the tenant's own pods."""
    return term.get("topologyKey") == "kubernetes.io/os" and term.keys() <= {"topologyKey", "labelSelector"}


def prefer_used_nodes(pod: Json, gpus: int) -> None:
    """Draws a pod to the pods of all tenants and environments. Its node selection keeps it on its own hardware.

    The weights of the pods on a node count too, so a weight by GPUs favours the fuller node. Pods without GPUs are
    included, because their cores would keep a whole-node pod off an empty node.
    """
    others = {
        "labelSelector": {"matchExpressions": [{"key": labels.HARDWARE, "operator": "Exists"}]},
        "namespaceSelector": {},
        "topologyKey": HOSTNAME,
    }
    affinity = ensure(pod, "affinity")
    if required := dig(affinity.pop("podAntiAffinity", None), (_REQUIRED,)):
        affinity["podAntiAffinity"] = {_REQUIRED: required}
    term = {"weight": max(1, min(gpus, _MAX_WEIGHT)), "podAffinityTerm": others}
    ensure(affinity, "podAffinity").setdefault(_PREFERRED, []).append(term)


def _allow_any_skew(pod: Json, name: str) -> None:
    """Without a constraint of its own, a pod of a Service or a ReplicaSet gets the scheduler's, which spread."""
    pod[_SPREAD] = [
        {
            "maxSkew": ANY_SKEW,
            "topologyKey": HOSTNAME,
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": {labels.NAME: name}},
        }
    ]


def keep_fixed_packing(manifest: Manifest, read_published: Callable[[str], Manifest]) -> None:
    """Gives pods their published preferences again, in the kinds where those cannot change.

    Otherwise a service such as a LeaderWorkerSet would be refused as soon as its hardware is packed, or no longer is.
    """
    fixed = [work for work in manifest.workloads if ("affinity",) in work.kind.immutable_in_pods]
    published = read_published(manifest.path).workloads if fixed else ()
    earlier = {(work.kind.kind, work.body["metadata"]["name"]): work for work in published}
    for work in fixed:
        if (old := earlier.get((work.kind.kind, work.body["metadata"]["name"]))) is None:
            continue
        for pods, old_pods in zip(work.pod_sets, old.pod_sets, strict=False):
            pod, was = pods.template["spec"], old_pods.template["spec"]
            if _is_packed(pod) != _is_packed(was):
                for field in ("podAffinity", "podAntiAffinity"):
                    _copy(field, was.get("affinity") or {}, ensure(pod, "affinity"))
                if not pod["affinity"]:
                    del pod["affinity"]
                _copy(_SPREAD, was, pod)


def _is_packed(pod: Json) -> bool:
    match pod.get(_SPREAD):
        case [{"maxSkew": skew}]:
            return bool(skew == ANY_SKEW)
    return False


def _copy(field: str, source: Json, target: Json) -> None:
    target.pop(field, None)
    target |= {field: source[field]} if field in source else {}
