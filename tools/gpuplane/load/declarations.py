"""The platform's documents by kind and name, for resolving the names that they use."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from gpuplane.load.documents import Document, Reader
from gpuplane.load.source_kinds import SOURCE_KINDS
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.findings import Origin, has_errors, suggestion
from gpuplane.model.platform import Cluster, Department, Environment, Hardware, Settings
from gpuplane.model.rules import RuleId

T = TypeVar("T")


class Declarations:
    """Each kind is built after those that it names. A document that names a faulty one is dropped in
    silence, so that one mistake is one finding."""

    def __init__(self, reader: Reader, catalogue: Catalogue) -> None:
        self.findings = reader.findings
        self.report = reader.report
        self.catalogue = catalogue
        self.declared: dict[str, dict[str, Document]] = {}
        self.unreadable_kinds: set[str] = set()
        """Kinds of which a document may be in a file that could not be read."""
        self.settings: Settings | None = None
        self.hardware: dict[str, Hardware] = {}
        self.clusters: dict[str, Cluster] = {}
        self.environments: dict[str, Environment] = {}
        self.departments: dict[str, Department] = {}

    def declare(self, documents: Iterable[Document]) -> None:
        for document in documents:
            first = self.declared.setdefault(document.kind, {}).setdefault(document.name, document)
            if first is not document:
                message = f"{document.kind} {document.name} is already declared in {first.origin.file}"
                self.report(rules.DUPLICATE_NAME, message, document.origin.at("metadata", "name"))

    def build(self, kind: str, read: Callable[["Declarations", Document], T | None]) -> dict[str, T]:
        result = {}
        for name, document in sorted(self.declared.get(kind, {}).items()):
            before = len(self.findings)
            value = read(self, document) if document.valid else None
            if value is not None and not has_errors(self.findings[before:]):
                result[name] = value
        return result

    def refers(self, kind: str, name: str, origin: Origin) -> bool:
        """Whether a document of that name is declared."""
        names = self.declared.get(kind, ())
        if kind in self.unreadable_kinds:
            return name in names
        return self.among(SOURCE_KINDS[kind].unknown, kind.lower(), name, names, origin)

    def traits(self, document: Document, field: str) -> list[str]:
        names: list[str] = document.spec.get(field, [])
        for index, name in enumerate(names):
            place = document.origin.at("spec", field, index)
            if name in self.catalogue.types and name not in self.catalogue.traits:
                help = "it is a type, and a tenant is granted those under types"
                self.report(rules.UNKNOWN_TRAIT, f"there is no trait {name}", place, help)
            elif f"traits/{name}" not in self.catalogue.broken:
                self.among(rules.UNKNOWN_TRAIT, "trait", name, self.catalogue.traits, place)
        return names

    def among(self, rule: RuleId, what: str, name: str, names: Collection[str], origin: Origin) -> bool:
        if name not in names:
            help = suggestion(name, names, "there are")
            self.report(rule, f"there is no {what} {name}", origin, help)
        return name in names
