"""Which namespaces use a ClusterQueue: those that its selector lets in, and that have a LocalQueue for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuplane.importing.objects import Field, Item
from gpuplane.model.findings import listing
from gpuplane.model.labels import NAMESPACE_NAME


@dataclass(frozen=True)
class _Requirement:
    key: str
    operator: str
    values: Sequence[str]

    def holds(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.operator.endswith("In") else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        return f"{self.key} {self.operator} {' or '.join(self.values)}".rstrip()


@dataclass(frozen=True)
class Audience:
    namespaces: Mapping[str, Sequence[Item]]
    """With their LocalQueues. The empty name stands for a team whose namespace is not known."""
    admitted: bool
    """False if the queue lets none of them in."""


class Namespaces:
    """Their labels, read once for all the queues."""

    def __init__(self, items: Mapping[str, Item]) -> None:
        self.labels = {name: item.labels.texts() | {NAMESPACE_NAME: name} for name, item in items.items()}
        self._having: dict[tuple[str, str], list[str]] = {}
        for name, labels in self.labels.items():
            for label in labels.items():
                self._having.setdefault(label, []).append(name)

    def candidates(self, wanted: Sequence[_Requirement]) -> set[str]:
        """All that meet the requirements, and maybe more."""
        if (first := next((each for each in wanted if each.operator == "In"), None)) is None:
            return set(self.labels)
        return {name for value in first.values for name in self._having.get((first.key, value), ())}


def audience(queue: Item, local_queues: Sequence[Item], namespaces: Namespaces) -> Audience:
    selector, pointing = queue.spec["namespaceSelector"], dict[str, list[Item]]()
    for each in local_queues:
        pointing.setdefault(each.namespace, []).append(each)
    if selector.value is None:
        fate = "Its tenant is held" if pointing else "What it lends becomes spare"
        selector.note("broken", f"without a selector it admits nobody. {fate}")
        return Audience(pointing, False)
    wanted = _requirements(selector)
    named = [
        name for each in wanted if (each.key, each.operator) == (NAMESPACE_NAME, "In") for name in each.values
    ]
    by_name = all(each.key == NAMESPACE_NAME for each in wanted)

    def lets_in(name: str) -> bool:
        if name in namespaces.labels:
            return all(each.holds(namespaces.labels[name]) for each in wanted)
        return all(each.holds({NAMESPACE_NAME: name}) for each in wanted if each.key == NAMESPACE_NAME)

    users = {name: own for name, own in pointing.items() if lets_in(name)}
    if pointing and not users:
        selector.note(
            "broken", f"it lets in no namespace with a LocalQueue ({listing(pointing)}). They are held"
        )
        return Audience(pointing, False)
    for each in local_queues:
        if each.namespace not in users:
            each.root.drop(f"{queue.subject} does not let its namespace in", "broken")
    if not pointing and wanted:
        users = {name: [] for name in sorted(set(named) or namespaces.candidates(wanted)) if lets_in(name)}
    if not pointing:
        fate = f"it is taken to be for {listing(users)}" if users else "its tenant gets a new namespace"
        queue.root.note("assumed", f"no LocalQueue in the input points at it, so {fate}")
    if not by_name and (unseen := [name for name in users if name not in namespaces.labels]):
        selector.note("assumed", f"it lets in {listing(unseen)}, whose labels are not in the input")
    if not named or not by_name or set(named) != users.keys():
        before = f"namespaces with {' and '.join(map(str, wanted))}" if wanted else "all namespaces"
        selector.note("changed", f"it was open to {before}. A tenant's queue is open to its own alone")
    return Audience(users or {"": []}, True)


def _requirements(selector: Field) -> list[_Requirement]:
    wanted = [
        _Requirement(key, "In", [_value(key, each)])
        for key, each in selector["matchLabels"].entries().items()
    ]
    for each in selector["matchExpressions"].items():
        key = each["key"].keep().text()
        operator = each["operator"].keep().choice("In", "NotIn", "Exists", "DoesNotExist")
        wanted.append(_Requirement(key, operator, [_value(key, value) for value in each["values"].items()]))
    return wanted


def _value(key: str, value: Field) -> str:
    return value.keep().name() if key == NAMESPACE_NAME else value.keep().text()
