"""Keeps the platform's documents by kind and name, and checks the references between them."""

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
    """The platform's documents, and the models that have been built from them so far.

    Each kind is built after the kinds that it refers to. A document that refers to an invalid one is dropped
    without a finding of its own, so that one mistake is one finding.
    """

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
        """Records documents, and reports any whose name is taken."""
        for document in documents:
            first = self.declared.setdefault(document.kind, {}).setdefault(document.name, document)
            if first is not document:
                message = f"{document.kind} {document.name} is already declared in {first.origin.file}"
                self.report(rules.DUPLICATE_NAME, message, document.origin.at("metadata", "name"))

    def build(self, kind: str, read: Callable[["Declarations", Document], T | None]) -> dict[str, T]:
        """Builds the model of each valid document of a kind. Those that `read` finds errors in are left out."""
        result = {}
        for name, document in sorted(self.declared.get(kind, {}).items()):
            before = len(self.findings)
            value = read(self, document) if document.valid else None
            if value is not None and not has_errors(self.findings[before:]):
                result[name] = value
        return result

    def check_reference(self, kind: str, name: str, origin: Origin) -> bool:
        """Returns whether a document is declared. Reports it if not, unless it may be in an unreadable file."""
        names = self.declared.get(kind, ())
        if kind in self.unreadable_kinds:
            return name in names
        return self.check_name(SOURCE_KINDS[kind].unknown, kind.lower(), name, names, origin)

    def traits(self, document: Document, field: str) -> list[str]:
        """Returns the trait names in a field of a document, and reports the unknown ones."""
        names: list[str] = document.spec.get(field, [])
        for index, name in enumerate(names):
            place = document.origin.at("spec", field, index)
            if name in self.catalogue.types and name not in self.catalogue.traits:
                help = "it is a type, and a tenant is granted those under types"
                self.report(rules.UNKNOWN_TRAIT, f"there is no trait {name}", place, help)
            elif f"traits/{name}" not in self.catalogue.broken:
                self.check_name(rules.UNKNOWN_TRAIT, "trait", name, self.catalogue.traits, place)
        return names

    def check_name(self, rule: RuleId, what: str, name: str, names: Collection[str], origin: Origin) -> bool:
        """Returns whether a name is one of `names`, and reports it if not."""
        if name not in names:
            help = suggestion(name, names, "there are")
            self.report(rule, f"there is no {what} {name}", origin, help)
        return name in names
