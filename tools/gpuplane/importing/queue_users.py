"""Finds the namespaces that use a ClusterQueue: those that its selector matches, and that have a LocalQueue for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuplane.importing.objects import Field, Item
from gpuplane.model.findings import listing
from gpuplane.model.labels import NAMESPACE_NAME


@dataclass(frozen=True)
class _Requirement:
    """One term of a label selector. It imitates `Requirement` in k8s.io/apimachinery/pkg/labels/selector.go."""

    key: str
    operator: str
    values: Sequence[str]

    def matches(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.operator.endswith("In") else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        return f"{self.key} {self.operator} {' or '.join(self.values)}".rstrip()


@dataclass(frozen=True)
class QueueUsers:
    namespaces: Mapping[str, Sequence[Item]]
    """The LocalQueues of each namespace. The name "" stands for a team whose namespace is not known."""
    admitted: bool
    """False if the queue's selector matches none of them."""


class Namespaces:
    """The labels of the input's namespaces, read once for all the queues."""

    def __init__(self, items: Mapping[str, Item]) -> None:
        self.labels = {name: item.labels.texts() | {NAMESPACE_NAME: name} for name, item in items.items()}
        self._having: dict[tuple[str, str], list[str]] = {}
        for name, labels in self.labels.items():
            for label in labels.items():
                self._having.setdefault(label, []).append(name)

    def candidates(self, wanted: Sequence[_Requirement]) -> set[str]:
        """Returns all the namespaces that meet the requirements, and possibly some that do not."""
        if (first := next((term for term in wanted if term.operator == "In"), None)) is None:
            return set(self.labels)
        return {name for value in first.values for name in self._having.get((first.key, value), ())}


def queue_users(queue: Item, local_queues: Sequence[Item], namespaces: Namespaces) -> QueueUsers:
    """Returns the users of a ClusterQueue, and notes what is broken or assumed about them."""
    selector, by_namespace = queue.spec["namespaceSelector"], dict[str, list[Item]]()
    for local in local_queues:
        by_namespace.setdefault(local.namespace, []).append(local)
    if selector.value is None:
        result = "Its tenant is held" if by_namespace else "What it lends becomes spare"
        selector.note("broken", f"without a selector it admits nobody. {result}")
        return QueueUsers(by_namespace, False)
    wanted = _requirements(selector)
    named = [
        name for term in wanted if (term.key, term.operator) == (NAMESPACE_NAME, "In") for name in term.values
    ]
    by_name = all(term.key == NAMESPACE_NAME for term in wanted)

    def lets_in(name: str) -> bool:
        if name in namespaces.labels:
            return all(term.matches(namespaces.labels[name]) for term in wanted)
        return all(term.matches({NAMESPACE_NAME: name}) for term in wanted if term.key == NAMESPACE_NAME)

    users = {name: own for name, own in by_namespace.items() if lets_in(name)}
    if by_namespace and not users:
        message = f"it lets in no namespace with a LocalQueue ({listing(by_namespace)}). They are held"
        selector.note("broken", message)
        return QueueUsers(by_namespace, False)
    for local in local_queues:
        if local.namespace not in users:
            local.root.drop(f"{queue.subject} does not let its namespace in", "broken")
    if not by_namespace and wanted:
        users = {name: [] for name in sorted(set(named) or namespaces.candidates(wanted)) if lets_in(name)}
    if not by_namespace:
        result = f"it is assumed to be for {listing(users)}" if users else "its tenant gets a new namespace"
        queue.root.note("assumed", f"no LocalQueue in the input points at it, so {result}")
    if not by_name and (unseen := [name for name in users if name not in namespaces.labels]):
        selector.note("assumed", f"it lets in {listing(unseen)}, whose labels are not in the input")
    if not named or not by_name or set(named) != users.keys():
        before = f"namespaces with {' and '.join(map(str, wanted))}" if wanted else "all namespaces"
        selector.note("changed", f"it was open to {before}. Now only the tenant's namespace can use it")
    return QueueUsers(users or {"": []}, True)


def _requirements(selector: Field) -> list[_Requirement]:
    labels = selector["matchLabels"].entries()
    wanted = [_Requirement(key, "In", [_value(key, value)]) for key, value in labels.items()]
    for expression in selector["matchExpressions"].items():
        key = expression["key"].keep().text()
        operator = expression["operator"].keep().choice("In", "NotIn", "Exists", "DoesNotExist")
        values = [_value(key, value) for value in expression["values"].items()]
        wanted.append(_Requirement(key, operator, values))
    return wanted


def _value(key: str, value: Field) -> str:
    return value.keep().name() if key == NAMESPACE_NAME else value.keep().text()
