"""Explains the wait of work that has enough quota, and finds no nodes because their free GPUs are scattered."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gpuplane.live.objects import name_of, true_condition
from gpuplane.live.status.results import State
from gpuplane.model import labels
from gpuplane.model.findings import listing
from gpuplane.model.objects import is_being_deleted
from gpuplane.model.platform import Hardware
from gpuplane.model.pods import pod_requests
from gpuplane.model.quantities import UNIT, Resources, less, parse, total
from gpuplane.model.values import Json, dig
from gpuplane.write.terminal import counted

NodesAndPods = tuple[Sequence[Json], Sequence[Json]]
"""A cluster's Nodes, and its pods that have not ended."""


@dataclass(frozen=True)
class _Node:
    name: str
    free: Resources
    """What is left once the pods that are being deleted have gone."""
    pods: Sequence[Json]


class Room:
    """The free room on one cluster's nodes. `read` is called at most once, and returns None if the user may not."""

    def __init__(self, read: Callable[[], NodesAndPods | None]) -> None:
        self._read = cache(read)
        self._nodes: dict[str, list[_Node] | None] = {}

    def explain(
        self, state: State, workload: Json, own_pods: Sequence[Json], hardware: Hardware, guaranteed: bool
    ) -> State:
        """Returns a more exact state for a Workload that waits for nodes, if scattered GPUs are the cause."""
        resource = hardware.resource or ""
        shapes = [
            (pod_requests(pods["template"]["spec"]), pods.get("count", 1))
            for pods in workload["spec"]["podSets"]
        ]
        pod = max((requests for requests, _ in shapes), key=lambda requests: requests.get(resource, 0))
        if not (gpus := pod.get(resource, 0)):
            return state
        count = sum(count for requests, count in shapes if requests.get(resource) == gpus)
        count -= sum(
            bool(dig(own, ("spec", "nodeName"))) and pod_requests(own["spec"]).get(resource) == gpus
            for own in own_pods
        )
        needs = f"it needs room for {counted(count, 'pod')} of {hardware.amount(resource, gpus)}"
        needs += ", which is within the guarantee" * guaranteed
        if (nodes := self._of(hardware)) is None:
            return _from_message(state, gpus, needs)
        free = [node.free.get(resource, 0) // UNIT for node in nodes]
        fitting = [_fits(pod, node.free) for node in nodes]
        if sum(fitting) >= count or sum(free) * UNIT < count * gpus:
            return state
        used = sorted(Counter(filter(None, free)).items(), reverse=True)
        spread = ", ".join(f"{amount} on {counted(times, 'node')}" for amount, times in used)
        too_full = (node for node, fits in zip(nodes, fitting, strict=True) if not fits and node.pods)
        nearest = max(too_full, key=lambda node: node.free.get(resource, 0), default=None)
        return replace(
            state,
            reason="scattered",
            message=f"{sum(free)} GPUs are free, but scattered over {counted(sum(map(bool, free)), 'node')}",
            more=f"{needs}, and there is room for {sum(fitting)}. Free: {spread}{_holders(nearest)}",
        )

    def _of(self, hardware: Hardware) -> list[_Node] | None:
        """Lists a hardware's nodes that can take pods."""
        if hardware.pool not in self._nodes:
            found = self._read()
            self._nodes[hardware.pool] = None if found is None else _usable_nodes(hardware, *found)
        return self._nodes[hardware.pool]


def _usable_nodes(hardware: Hardware, nodes: Sequence[Json], pods: Sequence[Json]) -> list[_Node]:
    staying = defaultdict(list)
    for pod in pods:
        if not is_being_deleted(pod):
            staying[dig(pod, ("spec", "nodeName"))].append(pod)
    usable = []
    for node in nodes:
        is_open = true_condition(node, "Ready") and not dig(node, ("spec", "unschedulable"))
        if is_open and hardware.node_labels.items() <= dig(node, ("metadata", "labels"), {}).items():
            size = {name: parse(amount) for name, amount in dig(node, ("status", "allocatable"), {}).items()}
            own = staying[name_of(node)]
            usable.append(
                _Node(name_of(node), less(size, total(pod_requests(pod["spec"]) for pod in own)), own)
            )
    return usable


def _fits(pod: Resources, free: Resources) -> int:
    return max(0, min(free.get(name, 0) // amount for name, amount in pod.items()))


def _holders(node: _Node | None) -> str:
    """Names the components on a node."""
    pods = (pod for pod in (node.pods if node else ()) if labels.of(pod, labels.COMPONENT))
    names = sorted({f"{labels.of(pod, labels.PROJECT)}/{labels.of(pod, labels.COMPONENT)}" for pod in pods})
    return f". The easiest to clear is {node.name}, with {listing(names, 3)}" if node and names else ""


def _from_message(state: State, gpus: int, needs: str) -> State:
    """Takes the number of nodes that are too full from the message of the scheduler, or of Kueue.

    The scheduler counts a node for each resource that it lacks. Kueue counts it for one of them, which need not be
    the GPUs: see `fillLeafCounts` in its pkg/cache/scheduler/tas_flavor_snapshot.go.
    """
    by_scheduler = map(int, re.findall(r"(\d+) Insufficient ", state.detail or ""))
    by_kueue = map(int, re.findall(r'resource "[^"]+": (\d+)', state.detail or ""))
    if not (full := max([sum(by_kueue), *by_scheduler])) or gpus == UNIT:
        return state
    return replace(
        state,
        reason="scattered",
        message=f"there is quota for it, but no room for {gpus // UNIT} GPUs on {counted(full, 'node')}",
        more=f"{needs}. The free GPUs are scattered, unless pods are still ending or nodes are missing. "
        "An administrator's status counts them",
    )
