"""Keeps a pod to the one flavor that it was placed on.

Kueue compares a pod's node selection only on the label keys that a flavor has. So a pod that selects `pool: a` also
matches a flavor whose only label is `model: b`, and may be charged to it. See `flavorSelector` in Kueue's
pkg/scheduler/flavorassigner/flavorassigner.go.
"""

from collections.abc import Iterable, Mapping

from gpuplane.model.platform import Cluster, Hardware, Platform
from gpuplane.model.values import Json, dig

AFFINITY = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
MAX_TERMS = 32


def exclusions(hardware: Hardware, others: Iterable[Hardware]) -> list[list[Json]] | Hardware:
    """Returns node affinity terms, any one of which rules out every other flavor.

    If some hardware cannot be ruled out, it returns that hardware instead. A node belongs to another hardware only
    if it has all of that hardware's labels, so excluding one label of each is enough.
    """
    own = hardware.node_labels
    terms: set[frozenset[tuple[str, str]]] = {frozenset()}
    for other in others:
        # Slices of the same nodes are kept apart by a taint on their flavors.
        if other.pool == hardware.pool or any(own.get(k, v) != v for k, v in other.node_labels.items()):
            continue
        extra = {(key, value) for key, value in other.node_labels.items() if key not in own}
        terms = {term if term & extra else term | {label} for term in terms for label in extra}
        terms = {term for term in terms if not any(smaller < term for smaller in terms)}
        if not 0 < len(terms) <= MAX_TERMS:
            return other
    return [
        [{"key": key, "operator": "NotIn", "values": [value]} for key, value in term]
        for term in sorted(map(sorted, terms))
        if term
    ]


def terms_for(hardware: Hardware, cluster: Cluster, platform: Platform) -> list[list[Json]]:
    """Returns the node affinity terms that keep a pod off the cluster's other flavors."""
    found = exclusions(hardware, (platform.hardware[name] for name in cluster.nodes))
    return found if isinstance(found, list) else []


def can_assign(pod: Json, hardware: Hardware) -> bool:
    """Returns whether Kueue could give this pod the hardware's flavor, if there were enough quota."""
    labels = hardware.node_labels
    selector = pod.get("nodeSelector") or {}
    terms = dig(pod, (*AFFINITY, "nodeSelectorTerms")) or [{}]
    return (
        all(selector.get(key, value) == value for key, value in labels.items())
        and any(all(_matches(test, labels) for test in term.get("matchExpressions") or ()) for term in terms)
        and all(
            any(tolerates(toleration, taint) for toleration in pod.get("tolerations") or ())
            for taint in hardware.taints
            if taint["effect"] != "PreferNoSchedule"
        )
    )


def _matches(expression: Json, labels: Mapping[str, str]) -> bool:
    if expression["key"] not in labels:
        return True
    operator, values = expression["operator"], expression.get("values") or []
    value = labels[expression["key"]]
    if operator in ("Gt", "Lt"):
        numeric = value.isdigit() and len(values) == 1 and values[0].isdigit()
        return numeric and (int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0]))
    return {"In": value in values, "NotIn": value not in values, "Exists": True}.get(operator, False)


def tolerates(toleration: Json, taint: Json) -> bool:
    """Imitates `ToleratesTaint` in k8s.io/api/core/v1/toleration.go, for the operators Equal and Exists."""
    return (
        toleration.get("key") in (None, "", taint["key"])
        and toleration.get("effect") in (None, "", taint["effect"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )
