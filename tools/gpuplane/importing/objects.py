"""The input's objects, read through fields that remember whether anything accounted for them.

Reading a field does not account for it: only `keep`, `note` and `drop` do. `sweep` reports whatever is left, so a
field that a later Kueue adds cannot vanish.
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
    "PriorityClass": "this kind is not imported. If queued work uses it, add it to the Platform's priorities"
}
_IDENTITY = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


@dataclass(eq=False)
class Item:
    file: str
    body: Json
    subject: str
    kind: str = ""
    """Empty for a kind that is not imported."""
    name: str = ""
    namespace: str = ""
    accounted: set[KeyPath] = field(default_factory=lambda: {*_IDENTITY, *_SET_BY_THE_SERVER})
    notes: list[Note] = field(default_factory=list)
    became: list[str] = field(default_factory=list)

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
        """The environment, if gpuplane rendered it."""
        ours = self.labels[labels.MANAGED_BY].text() == "gpuplane"
        return self.labels[labels.ENVIRONMENT].text() if ours else ""


@dataclass(frozen=True)
class Field:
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
        return {key: each.text() for key, each in self.entries().items()}

    def name(self) -> str:
        if not _NAME.fullmatch(self.text()):
            raise self.wrong("a name of lower-case letters, digits, hyphens and dots")
        return self.text()

    def choice(self, *allowed: str) -> str:
        """The first is the default."""
        if self.text() not in ("", *allowed):
            raise self.wrong(f"one of {listing(allowed)}")
        return self.text() or allowed[0]

    def quantity(self) -> int | None:
        try:
            return None if self.value is None else quantities.parse(self.text())
        except ValueError:
            raise self.wrong("a quantity, such as 4, 500m or 64Gi") from None

    def wrong(self, expected: str) -> RefusalError:
        where = f"{self.item.file}: {self.item.subject}"
        return RefusalError(f"{where}: {dotted(self.path)} must be {expected}, not {describe(self.value)}")

    def keep(self) -> "Field":
        self.item.accounted.add(self.path)
        return self

    def note(self, topic: Topic, message: str) -> None:
        """Accounts for a scalar, but not for what a map or list holds."""
        if not isinstance(self.value, dict | list):
            self.keep()
        note = Note(topic, self.item.subject, message, dotted(self.path), self.item.file)
        self.item.notes.append(note)

    def drop(self, message: str, topic: Topic = "lost") -> None:
        self.keep().note(topic, message)

    def _as(self, kind: type, expected: str) -> Any:
        if self.value is not None and not isinstance(self.value, kind):
            raise self.wrong(expected)
        return kind() if self.value is None else self.value


def read_items(files: Iterable[tuple[str, list[Any]]]) -> list[Item]:
    """From each file's documents, in which numbers are text. An object that is given twice must agree."""
    found: dict[str, Item] = {}
    for file, documents in files:
        for number, document in enumerate(documents, 1):
            for item in _items(file, document, f"document {number}", {}):
                first = found.setdefault(item.subject, item)
                if item.kind and first is not item and _unaccounted(first) != _unaccounted(item):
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
        root.drop("it is no Kubernetes object")
        yield item
        return
    for key, example in (("apiVersion", KUEUE), ("kind", "ClusterQueue")):
        if not root[key].text():
            raise root[key].wrong(f"given, as in {example}")
    version, kind = root["apiVersion"].text(), root["kind"].text()
    if kind.endswith("List") and "items" in body:
        # The API server's own lists, unlike kubectl's, leave the kind out of their items.
        implied = {"apiVersion": version, "kind": kind.removesuffix("List")}
        for number, each in enumerate(root["items"].items(), 1):
            yield from _items(file, each.value, f"item {number} of {where}", implied)
        return
    metadata = root["metadata"]
    is_kueue = version.startswith(f"{KUEUE_GROUP}/") and kind in KUEUE_KINDS
    if is_kueue or (version == "v1" and kind in CORE_KINDS):
        if is_kueue and version not in API_VERSIONS:
            raise root["apiVersion"].wrong(" or ".join(API_VERSIONS))
        item.kind, item.name = kind, metadata["name"].name()
        if kind == "LocalQueue":
            item.namespace = metadata["namespace"].name() if metadata["namespace"].value else "default"
        item.subject = f"{kind} {'/'.join(filter(None, (item.namespace, item.name)))}"
    else:
        name = "/".join(filter(None, (metadata["namespace"].text(), metadata["name"].text())))
        item.subject = f"{kind} {name or f'in {where} of {file}'} ({version})"
    yield item


def _unaccounted(item: Item) -> dict[KeyPath, Any]:
    def leaves(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
        if path in item.accounted:
            return
        if isinstance(value, dict | list):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(child, (*path, key))
        elif value is not None:
            yield path, value

    return dict(leaves(item.body, ()))


def sweep(item: Item) -> None:
    if not item.became and () not in item.accounted:
        other = _NOT_IMPORTED.get(item.root["kind"].text(), "this kind is not imported")
        item.root.drop("nothing that is imported uses it" if item.kind else other)
    for path in _unaccounted(item):
        value = dig(item.body, path)
        is_left = item.kind == "Namespace"
        fate = "it is left on the namespace" if is_left else f"{describe(value)} has no counterpart"
        Field(item, path, value).drop(fate)
