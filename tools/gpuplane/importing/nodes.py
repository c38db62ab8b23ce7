"""The size of one node: measured from Nodes, or else made up to fit the quotas."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuplane.importing.objects import Item
from gpuplane.importing.queues import Limits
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
_TELLING_LABEL = re.compile("product|accelerator|pool|nodegroup|instance-type")


def is_accelerator(resource: str) -> bool:
    return bool(_ACCELERATOR.fullmatch(resource))


def is_other(resource: str) -> bool:
    """Whether it can be among a node's `resources`."""
    return bool(_OTHER_RESOURCE.fullmatch(resource)) and not is_accelerator(resource)


@dataclass(frozen=True, eq=False)
class Node:
    item: Item
    labels: Mapping[str, str]
    allocatable: Resources
    taints: Sequence[Json]
    cordoned: bool
    version: str

    def offers(self, resource: str | None) -> bool:
        """None stands for no GPUs."""
        if resource:
            return self.allocatable.get(resource, 0) >= UNIT
        return not any(amount and is_accelerator(name) for name, amount in self.allocatable.items())


def read_node(item: Item) -> Node:
    status = item.root["status"]
    amounts = (status["allocatable"] if status["allocatable"].value else status["capacity"]).entries()
    taints = [
        {key: text for key in ("key", "value", "effect") if (text := each[key].text())}
        for each in item.spec["taints"].items()
        if not is_temporary_taint(each["key"].text())
    ]
    return Node(
        item,
        item.labels.texts(),
        {name: each.quantity() or 0 for name, each in amounts.items()},
        taints,
        item.spec["unschedulable"].text() == "true",
        status["nodeInfo"]["kubeletVersion"].text(),
    )


def telling_label(own: Sequence[Node], nodes: Sequence[Node]) -> dict[str, str]:
    """A label of a pool or a model that these nodes have and no others do."""
    for key, value in sorted(own[0].labels.items()) if own else ():
        if (
            value
            and _TELLING_LABEL.search(key)
            and {n for n in nodes if n.labels.get(key) == value} == set(own)
        ):
            return {key: value}
    return {}


def measured(nodes: Sequence[Node], main: str, others: Sequence[str]) -> tuple[Resources, int]:
    """The commonest size less an allowance for DaemonSets, and how many such nodes they add up to."""
    [(usual, _)] = Counter(node.allocatable[main] for node in nodes).most_common(1)
    alike = [node.allocatable for node in nodes if node.allocatable[main] == usual]
    size = {name: min(each.get(name, 0) for each in alike) for name in (main, "cpu", "memory", *others)}
    for name, allowance in _FOR_DAEMONS.items():
        size[name] -= min(allowance, size[name] // 10)
    return _rounded(size), sum(node.allocatable[main] for node in nodes) // usual


def assumed(
    quotas: Sequence[Mapping[str, Limits]], main: str, others: Sequence[str], units: int = 0
) -> Resources:
    """Each GPU or core brings the least that any queue had for one, so that no queue's share grows."""
    whole = sum(each[main].nominal for each in quotas if main in each)
    units = units or max(UNIT, min(whole - whole % UNIT or 8 * UNIT, (32 if main == "cpu" else 8) * UNIT))
    usual = {"memory": MEMORY_PER_CORE * UNIT} if main == "cpu" else _PER_GPU
    size = {main: units}
    for name in dict.fromkeys(
        ("cpu", "memory", *(each for each in others if main != "cpu" or is_bytes(each)))
    ):
        shares = [
            each[name].nominal * units // each[main].nominal
            for each in quotas
            if name in each and main in each and each[main].nominal
        ]
        least = min(filter(None, shares), default=usual.get(name, 0) * units // UNIT)
        size[name] = least or size.get(name, 0)
    return _rounded(size)


def _rounded(size: Resources) -> Resources:
    rounded = {name: amount - amount % grain(name) for name, amount in size.items()}
    return {name: amount or grain(name) for name, amount in rounded.items() if amount or name in _FOR_DAEMONS}
