"""Finds the size of one node: measured from Nodes, or else assumed from the quotas."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuplane.importing.objects import Item
from gpuplane.importing.queues import Limits
from gpuplane.live.doctor.faults import is_fault_taint, state_fault
from gpuplane.model.hardware import is_temporary_taint
from gpuplane.model.quantities import MEBIBYTE, UNIT, Resources, grain, is_bytes
from gpuplane.model.values import Json

GIBIBYTE = 1024 * MEBIBYTE
MEMORY_PER_CORE = 4 * GIBIBYTE // UNIT
_FOR_DAEMONS = {"cpu": UNIT, "memory": 2 * GIBIBYTE}
_PER_GPU = {"cpu": 8 * UNIT, "memory": 64 * GIBIBYTE}
_ACCELERATOR = re.compile(
    r"(?=.*/)(?!.*(mem|cores)).*(gpu|tpu|npu|gaudi|neuron|ascend|/mig-).*", re.IGNORECASE
)
_OTHER_RESOURCE = re.compile(
    r"ephemeral-storage|hugepages-\w+|[a-z0-9][-.a-z0-9]*/[A-Za-z0-9][-_.A-Za-z0-9]*"
)
_POOL_OR_MODEL_LABEL = re.compile("product|accelerator|pool|nodegroup|instance-type")


def is_accelerator(resource: str) -> bool:
    return bool(_ACCELERATOR.fullmatch(resource))


def is_extra_resource(resource: str) -> bool:
    """Returns whether a resource can go under a Hardware's `node.resources`."""
    return bool(_OTHER_RESOURCE.fullmatch(resource)) and not is_accelerator(resource)


@dataclass(frozen=True, eq=False)
class Node:
    item: Item
    labels: Mapping[str, str]
    allocatable: Resources
    taints: Sequence[Json]
    fault: str | None
    """Why it takes no pods, if the node alone shows that."""
    version: str

    def offers(self, resource: str | None) -> bool:
        """Returns whether the node has a kind of GPU. For None, returns whether it has no GPUs."""
        if resource:
            return self.allocatable.get(resource, 0) >= UNIT
        return not any(amount and is_accelerator(name) for name, amount in self.allocatable.items())


def read_node(item: Item) -> Node:
    status = item.root["status"]
    amounts = (status["allocatable"] if status["allocatable"].value else status["capacity"]).entries()
    taints = [
        {key: text for key in ("key", "value", "effect") if (text := taint[key].text())}
        for taint in item.spec["taints"].items()
        if not is_temporary_taint(taint["key"].text())
    ]
    return Node(
        item,
        item.labels.texts(),
        {name: amount.quantity() or 0 for name, amount in amounts.items()},
        [taint for taint in taints if not is_fault_taint(taint)],
        _fault(item, taints),
        status["nodeInfo"]["kubeletVersion"].text(),
    )


def _fault(item: Item, taints: Sequence[Json]) -> str | None:
    conditions = [
        {key: entry[key].text() for key in ("type", "status")}
        for entry in item.root["status"]["conditions"].items()
    ]
    spec = {"unschedulable": item.spec["unschedulable"].text() == "true"}
    faulty = (
        taint for taint in taints if is_fault_taint(taint) and taint.get("effect") != "PreferNoSchedule"
    )
    tainted = next((f"has the taint {taint.get('key')}" for taint in faulty), None)
    return state_fault({"spec": spec, "status": {"conditions": conditions}}) or tainted


def faults(nodes: Sequence[Node], main: str, tolerated: Sequence[Json]) -> dict[str, str]:
    """Returns what is wrong with each of a pool's nodes that has a fault. `tolerated` has the pool's own taints."""
    own, short, found = {taint.get("key") for taint in tolerated}, _short_of_gpus(nodes, main), {}
    for node in nodes:
        keys = {taint.get("key") for taint in node.taints if taint.get("effect") != "PreferNoSchedule"}
        tainted = next((f"has the taint {key}" for key in sorted(map(str, keys - own))), None)
        if fault := node.fault or tainted or (node in short and f"has less {main} than its peers"):
            found[node.item.name] = fault
    return found


def whole_amount(nodes: Sequence[Node], main: str) -> int:
    """Returns how much of a resource the nodes have together, once those that have lost GPUs are repaired."""
    short, most = _short_of_gpus(nodes, main), max(node.allocatable[main] for node in nodes)
    return sum(most if node in short else node.allocatable[main] for node in nodes)


def _short_of_gpus(nodes: Sequence[Node], main: str) -> set[Node]:
    """Returns the nodes that seem to have lost GPUs. One with half as many, or fewer, is taken as another size."""
    most = max((node.allocatable[main] for node in nodes), default=0)
    return {node for node in nodes if is_accelerator(main) and most / 2 < node.allocatable[main] < most}


def distinguishing_label(own: Sequence[Node], nodes: Sequence[Node]) -> dict[str, str]:
    """Returns a pool or model label that the nodes in `own` have and no others do, if there is one."""
    for key, value in sorted(own[0].labels.items()) if own else ():
        is_useful = value and _POOL_OR_MODEL_LABEL.search(key)
        if is_useful and {node for node in nodes if node.labels.get(key) == value} == set(own):
            return {key: value}
    return {}


def measured_size(nodes: Sequence[Node], main: str, others: Sequence[str]) -> tuple[Resources, int]:
    """Returns the commonest size minus an allowance for DaemonSets, and how many such nodes they add up to."""
    short = _short_of_gpus(nodes, main)
    nodes = [node for node in nodes if node not in short]
    [(usual, _)] = Counter(node.allocatable[main] for node in nodes).most_common(1)
    alike = [node.allocatable for node in nodes if node.allocatable[main] == usual]
    size = {name: min(node.get(name, 0) for node in alike) for name in (main, "cpu", "memory", *others)}
    for name, allowance in _FOR_DAEMONS.items():
        size[name] -= min(allowance, size[name] // 10)
    return _rounded(size), sum(node.allocatable[main] for node in nodes) // usual + len(short)


def assumed_size(
    quotas: Sequence[Mapping[str, Limits]], main: str, others: Sequence[str], units: int = 0
) -> Resources:
    """Returns a node size that fits the quotas.

    Each GPU or core comes with the least that any queue had for one, so that no queue's quota grows.
    """
    whole = sum(quota[main].nominal for quota in quotas if main in quota)
    units = units or max(UNIT, min(whole - whole % UNIT or 8 * UNIT, (32 if main == "cpu" else 8) * UNIT))
    usual = {"memory": MEMORY_PER_CORE * UNIT} if main == "cpu" else _PER_GPU
    size = {main: units}
    extras = (name for name in others if main != "cpu" or is_bytes(name))
    for name in dict.fromkeys(("cpu", "memory", *extras)):
        per_node = [
            quota[name].nominal * units // quota[main].nominal
            for quota in quotas
            if name in quota and main in quota and quota[main].nominal
        ]
        least = min(filter(None, per_node), default=usual.get(name, 0) * units // UNIT)
        size[name] = least or size.get(name, 0)
    return _rounded(size)


def _rounded(size: Resources) -> Resources:
    rounded = {name: amount - amount % grain(name) for name, amount in size.items()}
    return {name: amount or grain(name) for name, amount in rounded.items() if amount or name in _FOR_DAEMONS}
