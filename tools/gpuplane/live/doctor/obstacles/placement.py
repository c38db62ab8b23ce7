"""Judges what a namespace adds to its pods' choice of nodes.

The annotations are those of Kubernetes' plugin/pkg/admission/podnodeselector and podtolerationrestriction, and
OpenShift's project node selector. Each counts only where the API server has that plugin, which a dry run shows.
"""

import json
from collections.abc import Iterator, Mapping

from gpuplane.live.doctor.obstacles.amounts import nodes_for
from gpuplane.live.doctor.obstacles.results import Obstacle, Sample, Surroundings
from gpuplane.live.objects import name_of
from gpuplane.model.findings import listing
from gpuplane.model.flavors import tolerates
from gpuplane.model.values import Json, dig

_SELECTORS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
_DEFAULT_TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"
_ALLOWED_TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
ANNOTATIONS = (*_SELECTORS, _DEFAULT_TOLERATIONS, _ALLOWED_TOLERATIONS)
_IF_ENFORCED = "It counts only if the API server has the admission plugin for it"


def annotation_obstacles(sample: Sample, pod: Json, around: Surroundings) -> Iterator[Obstacle]:
    """Yields what the namespace's annotations would do to a pod, for where no dry run can tell."""
    cause = f"Namespace {name_of(around.namespace)}"
    for key, text in dig(around.namespace, ("metadata", "annotations"), {}).items():
        help = f"remove its annotation {key}. {_IF_ENFORCED}"
        if key in _SELECTORS:
            pairs = (pair.partition("=") for pair in text.split(",") if pair.strip())
            selector = {label.strip(): value.strip() for label, _, value in pairs}
            yield from added_selector(cause, help, sample, pod, selector, around)
        elif key == _DEFAULT_TOLERATIONS:
            yield from added_tolerations(cause, help, sample, pod, _tolerations(text))
        elif key == _ALLOWED_TOLERATIONS and (allowed := _tolerations(text)):
            for own in pod.get("tolerations") or ():
                if not any(_includes(entry, own) for entry in allowed):
                    effect = f"refuses {sample.title}, as it does not allow a toleration of {own.get('key')}"
                    yield Obstacle(
                        cause, key, effect, f"add that to its annotation {key}. {_IF_ENFORCED}", sample
                    )


def added_selector(
    cause: str, help: str, sample: Sample, pod: Json, selector: Mapping[str, str], around: Surroundings
) -> Iterator[Obstacle]:
    """Yields an obstacle if more node labels keep a pod off any node of its hardware."""
    own, nodes = pod.get("nodeSelector") or {}, nodes_for(sample, around)
    if not (added := {key: value for key, value in selector.items() if own.get(key) != value}):
        return
    effect = f"adds the node selector {listing(map('='.join, added.items()))} to {sample.title}"
    others = [node for node in nodes if not added.items() <= node["metadata"]["labels"].items()]
    if clash := next((key for key in added if key in own), None):
        effect, blocks = f"{effect}, which selects {clash}={own[clash]}", True
    elif not nodes:
        effect, blocks = f"{effect}. No {sample.hardware.pool} node was seen that has it", False
    elif len(others) == len(nodes):
        effect, blocks = f"{effect}, and no {sample.hardware.pool} node has that", True
    elif others:
        effect, blocks = f"{effect}, which keeps it off {listing(map(name_of, others), 5)}", False
    else:
        return
    yield Obstacle(cause, f"node selector on {sample.hardware.pool}", effect, help, sample, blocks)


def added_tolerations(
    cause: str, help: str, sample: Sample, pod: Json, tolerations: list[Json]
) -> Iterator[Obstacle]:
    """Yields an obstacle if a pod comes to tolerate every taint, and so also lands on nodes that are out of service."""
    added = [entry for entry in tolerations if entry not in (pod.get("tolerations") or ())]
    if any(not entry.get("key") and entry.get("effect") in (None, "", "NoSchedule") for entry in added):
        effect = (
            f"makes {sample.title} tolerate every taint, so it also runs on cordoned and quarantined nodes"
        )
        yield Obstacle(cause, "tolerations", effect, help, sample, blocks=False)


def _tolerations(text: str) -> list[Json]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _includes(allowed: Json, own: Json) -> bool:
    """Returns whether one toleration tolerates all that another does."""
    is_wider = own.get("operator") == "Exists" and allowed.get("operator") != "Exists"
    return not is_wider and tolerates(allowed, {"key": "", "effect": ""} | own)
