"""Reads the input's objects, and tracks which of their fields have been handled.

Reading a field does not mark it as handled: only `keep`, `note` and `drop` do. `report_unhandled` reports all the
others, so a field that a later Kueue adds is never lost silently.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gpuplane.importing.results import Note, Topic
from gpuplane.model import labels, quantities
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import KeyPath, listing
from gpuplane.model.objects import KUEUE, KUEUE_GROUP
from gpuplane.model.values import Json, describe, dig, dotted

API_VERSIONS = (KUEUE, f"{KUEUE_GROUP}/v1beta1")
KUEUE_KINDS = ("ResourceFlavor", "Topology", "Cohort", "ClusterQueue", "LocalQueue", "WorkloadPriorityClass")
CORE_KINDS = ("Namespace", "Node")

_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")
_SERVER_METADATA = (
    "creationTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
)
_SET_BY_THE_SERVER = (
    ("status",),
    *(("metadata", key) for key in _SERVER_METADATA),
    ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"),
)
_NOT_IMPORTED = {
    "PriorityClass": "this kind is not imported. If queued work uses it, add it to the Platform's priorities",
    **dict.fromkeys(("LimitRange", "ResourceQuota"), "this kind is not imported, and stays in its namespace"),
}
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


@dataclass(eq=False)
class Item:
    """One object of the input."""

    file: str
    body: Json
    subject: str
    kind: str = ""
    """Empty for a kind that is not imported."""
    name: str = ""
    namespace: str = ""
    handled: set[KeyPath] = field(default_factory=lambda: {*_IDENTITY, *_SET_BY_THE_SERVER})
    notes: list[Note] = field(default_factory=list)
    became: list[str] = field(default_factory=list)
    """The documents that it went into, such as "Tenant nlp"."""

    @property
    def root(self) -> "Field":
        return Field(self, (), self.body)

    @property
    def spec(self) -> "Field":
        return self.root["spec"]

    @property
    def labels(self) -> "Field":
        return self.root["metadata"]["labels"]

    @property
    def rendered_for(self) -> str:
        """Returns the environment that gpuplane rendered this object for, or "" if it is not gpuplane's."""
        ours = self.labels[labels.MANAGED_BY].text() == "gpuplane"
        return self.labels[labels.ENVIRONMENT].text() if ours else ""


@dataclass(frozen=True)
class Field:
    """The value at one path of an Item. Its methods raise RefusalError for a value of the wrong type."""

    item: Item
    path: KeyPath
    value: Any

    def __getitem__(self, key: str) -> "Field":
        return Field(self.item, (*self.path, key), self._as(dict, "a map").get(key))

    def entries(self) -> dict[str, "Field"]:
        return {key: self[key] for key in self._as(dict, "a map")}

    def items(self) -> list["Field"]:
        values = enumerate(self._as(list, "a list"))
        return [Field(self.item, (*self.path, index), value) for index, value in values]

    def text(self) -> str:
        return str(self.value).lower() if isinstance(self.value, bool) else str(self._as(str, "text"))

    def texts(self) -> dict[str, str]:
        return {key: entry.text() for key, entry in self.entries().items()}

    def name(self) -> str:
        if not _NAME.fullmatch(self.text()):
            raise self.error("a name of lower-case letters, digits, hyphens and dots")
        return self.text()

    def choice(self, *allowed: str) -> str:
        """Returns the value, which must be one of `allowed`. The first is the default."""
        if self.text() not in ("", *allowed):
            raise self.error(f"one of {listing(allowed)}")
        return self.text() or allowed[0]

    def quantity(self) -> int | None:
        try:
            return None if self.value is None else quantities.parse(self.text())
        except ValueError:
            raise self.error("a quantity, such as 4, 500m or 64Gi") from None

    def error(self, expected: str) -> RefusalError:
        """Returns the error to raise when the value is not what is expected."""
        where = f"{self.item.file}: {self.item.subject}"
        return RefusalError(f"{where}: {dotted(self.path)} must be {expected}, not {describe(self.value)}")

    def keep(self) -> "Field":
        """Marks the field, and all below it, as handled."""
        self.item.handled.add(self.path)
        return self

    def note(self, topic: Topic, message: str) -> None:
        """Adds a note to the report. It marks a scalar as handled, but not the contents of a map or list."""
        if not isinstance(self.value, dict | list):
            self.keep()
        note = Note(topic, self.item.subject, message, dotted(self.path), self.item.file)
        self.item.notes.append(note)

    def drop(self, message: str, topic: Topic = "lost") -> None:
        """Marks the field, and all below it, as handled, with a note that it is not imported."""
        self.keep().note(topic, message)

    def _as(self, kind: type, expected: str) -> Any:
        if self.value is not None and not isinstance(self.value, kind):
            raise self.error(expected)
        return kind() if self.value is None else self.value


def read_items(files: Iterable[tuple[str, list[Any]]]) -> list[Item]:
    """Returns the objects in each file's documents, where numbers are text. Two copies of an object must agree."""
    found: dict[str, Item] = {}
    for file, documents in files:
        for number, document in enumerate(documents, 1):
            for item in _items(file, document, f"document {number}", {}):
                first = found.setdefault(item.subject, item)
                if item.kind and first is not item and _unhandled(first) != _unhandled(item):
                    raise RefusalError(
                        f"{file}: {item.subject} differs from the one in {first.file}. Keep one."
                    )
    return sorted(found.values(), key=lambda item: item.subject)


def _items(file: str, body: Any, where: str, implied: Json) -> Iterator[Item]:
    if body is None:
        return
    if not isinstance(body, dict):
        help = "\nexport it with -o yaml or -o json" if isinstance(body, str) else ""
        raise RefusalError(f"{file}: {where} must be a Kubernetes object, not {describe(body)}{help}")
    item = Item(file, implied | body, where)
    root = item.root
    if not item.body.keys() & {"apiVersion", "kind", "spec"}:
        # Such as a kustomization.yaml or a chart's values, beside the objects.
        item.subject = f"File {file} ({where})"
        root.drop("it is not a Kubernetes object")
        yield item
        return
    for key, example in (("apiVersion", KUEUE), ("kind", "ClusterQueue")):
        if not root[key].text():
            raise root[key].error(f"given, as in {example}")
    version, kind = root["apiVersion"].text(), root["kind"].text()
    if kind.endswith("List") and "items" in body:
        # The API server's own lists, unlike kubectl's, leave the kind out of their items.
        implied = {"apiVersion": version, "kind": kind.removesuffix("List")}
        for number, entry in enumerate(root["items"].items(), 1):
            yield from _items(file, entry.value, f"item {number} of {where}", implied)
        return
    metadata = root["metadata"]
    is_kueue = version.startswith(f"{KUEUE_GROUP}/") and kind in KUEUE_KINDS
    if is_kueue or (version == "v1" and kind in CORE_KINDS):
        if is_kueue and version not in API_VERSIONS:
            raise root["apiVersion"].error(" or ".join(API_VERSIONS))
        item.kind, item.name = kind, metadata["name"].name()
        if kind == "LocalQueue":
            item.namespace = metadata["namespace"].name() if metadata["namespace"].value else "default"
        item.subject = f"{kind} {'/'.join(filter(None, (item.namespace, item.name)))}"
    else:
        name = "/".join(filter(None, (metadata["namespace"].text(), metadata["name"].text())))
        item.subject = f"{kind} {name or f'in {where} of {file}'} ({version})"
    yield item


def _unhandled(item: Item) -> dict[KeyPath, Any]:
    def leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
        if path in item.handled:
            return
        if isinstance(value, dict | list):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(child, (*path, key))
        elif value is not None:
            yield path, value

    return dict(leaves(item.body, ()))


def report_unhandled(item: Item) -> None:
    """Notes an object that went into no document, or else each of its fields that nothing handled."""
    if not item.became and () not in item.handled:
        other = _NOT_IMPORTED.get(item.root["kind"].text(), "this kind is not imported")
        item.root.drop("nothing that is imported uses it" if item.kind else other)
    for path in _unhandled(item):
        value = dig(item.body, path)
        is_left = item.kind == "Namespace"
        result = "it is left on the namespace" if is_left else f"{describe(value)} has no counterpart"
        Field(item, path, value).drop(result)
