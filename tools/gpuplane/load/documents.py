"""Finds the YAML files below a folder, and reads them as documents of the kinds that belong there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gpuplane.load.conflicts import merge_conflict
from gpuplane.load.shapes import API_VERSION, validate_shape
from gpuplane.load.sizes import TenantTotal, document_excess
from gpuplane.load.source_kinds import SOURCE_KINDS
from gpuplane.load.yaml_text import Parsed, YamlError, parse
from gpuplane.model import rules
from gpuplane.model.findings import Finding, Origin, listing, suggestion
from gpuplane.model.rules import RuleId, Severity
from gpuplane.model.tree import YAML_ENDINGS, EntryKind, SourceTree, is_file, walk
from gpuplane.model.values import Json, describe, dig
from gpuplane.model.violations import Violation

_EDITOR_FILE = re.compile(r"\.#.*|#.*#|.*~|.*\.(sw[a-p]|orig|rej|bak)|\.DS_Store")
_MISNAMED = re.compile(r"(?!\._).*\.ya?ml(\s+|\.txt|\.)", re.IGNORECASE)
_SNIFFED_BYTES = 2**16
_LOOKS_LIKE_A_SOURCE = re.compile(
    rf"(^|[{{,\r\xbf\xfe\xff])[ \t\"']*apiVersion[\"']?:\s*[\"']?{re.escape(API_VERSION)}", re.I | re.M
)
"""Matches bytes that are decoded as Latin-1. The three high bytes are those that end a byte order mark."""
_EMPTY_FILE_HELP = {
    "Component": "restore its content. To end a component, remove the file, or set stopped: true",
    "Tenant": "restore its content. To remove the tenant, remove its whole folder",
}


@dataclass(frozen=True)
class Document:
    """One YAML document of the sources, with its scalars typed."""

    kind: str
    name: str
    origin: Origin
    spec: Json
    metadata: Json
    valid: bool
    """False if it does not match its shape. It then only shows that its name exists."""


@dataclass
class Reader:
    """Reads documents from a source tree, and collects the findings."""

    tree: SourceTree
    tenant: str | None = None
    findings: list[Finding] = field(default_factory=list)
    incomplete: bool = False
    """Whether something could not be read at all, so that a name which seems unknown may be in it."""
    total: TenantTotal = field(default_factory=TenantTotal)
    """The size of a tenant's documents so far. Once it passes a limit, nothing more is read."""

    def report(
        self, rule: RuleId, message: str, origin: Origin, help: str = "", severity: Severity = "error"
    ) -> None:
        self.findings.append(Finding(rule, message, origin, help, severity, tenant=self.tenant))

    def yaml_files(self, folder: str, but: str = "") -> Iterator[str]:
        """Yields the paths of the sources below a folder, except for the path `but`."""
        found = list(walk(self.tree, folder))
        # A commit stores a nested repository only as a link, so its documents could never be published.
        git_paths = [path for path, _ in found if path.endswith(("/.git", "/.git/HEAD"))]
        for root in (path.rpartition("/.git")[0] for path in git_paths):
            found = [(root, "link"), *(entry for entry in found if not entry[0].startswith(f"{root}/"))]
        return (path for path, kind in found if path != but and self.is_source(path, kind))

    def is_source(self, path: str, kind: EntryKind) -> bool:
        """Returns whether a file is read as a source. Reports links, and sources with a wrong file name."""
        name = path.rpartition("/")[2]
        if _EDITOR_FILE.fullmatch(name) or "/.ipynb_checkpoints/" in path:
            return False
        if kind == "link":
            self.incomplete = True
            message = "links and submodules are not followed"
            self.report(rules.NOT_A_FILE, message, Origin(path), "put the file itself here")
        # On other systems' disks, macOS keeps a file's attributes in another whose name starts with "._".
        elif name.lower().endswith(YAML_ENDINGS) and not name.startswith("._"):
            return True
        elif _MISNAMED.fullmatch(name) or (
            not name.lower().endswith(".md") and self._looks_like_a_source(path)
        ):
            message = "this looks like a source, but is not read because of its name"
            help = "remove the ._ from its name" if name.startswith("._") else "end the name in .yaml"
            self.report(rules.UNREAD_FILE, message, Origin(path), help, "warning")
        return False

    def _looks_like_a_source(self, path: str) -> bool:
        # Without its zero bytes, ASCII text is the same in UTF-16 and UTF-32 as in UTF-8.
        head = self.tree.head(path, _SNIFFED_BYTES).replace(b"\0", b"").decode("latin-1")
        return bool(_LOOKS_LIKE_A_SOURCE.search(head))

    def values(self, path: str) -> list[Any]:
        """Returns a file's YAML documents without validating them. A syntax error is reported, and gives none."""
        return self._parsed(path).documents

    def _parsed(self, path: str) -> Parsed:
        content = self.tree.read(path)
        # Markers are looked for first, because inside a list in brackets or a long text they are valid YAML.
        if conflict := merge_conflict(path, content, self.tenant):
            self.incomplete = True
            self.findings.append(conflict)
            return Parsed()
        try:
            return parse(content)
        except YamlError as error:
            self.incomplete = True
            finding = Finding(rules.YAML, str(error), Origin(path), error.help, tenant=self.tenant)
            self.findings.append(replace(finding, span=error.span))
            return Parsed()

    def _documents_within_limits(self, path: str) -> list[tuple[Any, Origin]]:
        if self.total.excess:
            return []
        parsed, found = self._parsed(path), []
        for index, (value, size) in enumerate(zip(parsed.documents, parsed.sizes, strict=True)):
            origin = Origin(path, index)
            if excess := document_excess(value, size):
                self.incomplete = True
                help = "keep data in an image or a volume, or split the document"
                self.report(rules.TOO_LARGE, excess[1], origin.at(*excess[0]), help)
                continue
            found.append((value, origin))
            if self.tenant:
                self.total.add(value, size)
            if self.total.excess:
                self.incomplete = True
                message = f"from here on, {self.tenant} has {self.total.excess}"
                self.report(rules.TOO_LARGE, message, origin, "remove what has finished, or split the tenant")
                return []
        return found

    def validate(self, value: Any, shape: str, origin: Origin) -> tuple[Any, bool]:
        """Reports where a value does not match a shape. Returns it with typed scalars, and whether it is valid."""
        typed, violations = validate_shape(value, shape)
        for violation in violations:
            hinted = _with_hint(violation, value)
            message = hinted.message.replace("spec.", "", 1).replace(" in spec", "")
            self.report(hinted.rule, message, origin.at(*hinted.path, on_key=hinted.on_key), hinted.help)
        return typed, not violations

    def documents(self, path: str, kinds: Sequence[str]) -> Iterator[Document]:
        """Yields a file's documents of the given kinds, and reports any others."""
        before = len(self.findings)
        found = self._documents_within_limits(path)
        if (
            all(value is None for value, _ in found)
            and len(self.findings) == before
            and not self.total.excess
        ):
            self._report_empty(path, kinds)
        for value, origin in found:
            if value is None or not self._belongs(value, kinds, origin):
                continue
            if isinstance(value.get("spec"), dict):
                # A key whose entries are all commented out counts as absent.
                spec = {key: item for key, item in value["spec"].items() if item is not None}
                value = value | {"spec": spec}
            typed, valid = self.validate(value, value["kind"], origin)
            name = dig(typed, ("metadata", "name"))
            if isinstance(name, str):
                yield Document(value["kind"], name, origin, typed.get("spec"), typed["metadata"], valid)
            else:
                self.incomplete = True

    def _report_empty(self, path: str, kinds: Sequence[str]) -> None:
        """Reports a file without documents. What it declared before counts as unreadable, not as removed."""
        self.incomplete = True
        help = _EMPTY_FILE_HELP.get(kinds[0], "restore its content, or remove the file")
        self.report(rules.EMPTY_FILE, "this file is empty, or has only comments", Origin(path), help)

    def _belongs(self, value: Any, kinds: Sequence[str], origin: Origin) -> bool:
        kind = value.get("kind") if isinstance(value, dict) else None
        if kind in kinds:
            return True
        if isinstance(kind, str) and kind in SOURCE_KINDS:
            help = f"a {kind} belongs in {SOURCE_KINDS[kind].home}"
            self.report(rules.WRONG_KIND, f"a {kind} cannot be declared here", origin.at("kind"), help)
            return False
        self.incomplete = True
        keys = value if isinstance(value, dict) else ()
        if other := next((key for key in keys if key != "kind" and key.lower() == "kind"), None):
            place = origin.at(other, on_key=True)
            self.report(rules.UNKNOWN_FIELD, f"there is no field {other}", place, "did you mean kind?")
        elif kind is None:
            help = f"begin it with apiVersion: {API_VERSION} and kind: {listing(kinds)}"
            self.report(rules.WRONG_KIND, "this document has no kind", origin, help)
        else:
            help = suggestion(str(kind), kinds, "the kinds allowed here are")
            message = f"{describe(kind)} is not a kind of source"
            self.report(rules.WRONG_KIND, message, origin.at("kind"), help)
        return False


def declared_in(tree: SourceTree, path: str) -> set[tuple[str, str]]:
    """Returns the kind and name of each document in a file, whatever the file is called and wherever it is."""
    values = Reader(tree).values(path) if is_file(tree, path) else []
    names = ((dig(value, ("kind",)), dig(value, ("metadata", "name"))) for value in values)
    return {(kind, name) for kind, name in names if isinstance(kind, str) and isinstance(name, str)}


def named_entries(entries: Sequence[str | Json]) -> list[tuple[str, Json]]:
    """Returns the name and settings of each item of a list such as `traits`. An item is NAME, or {NAME: {…}}."""
    maps = ({entry: None} if isinstance(entry, str) else entry for entry in entries)
    return [(name, value or {}) for entry in maps for name, value in entry.items()]


def _with_hint(violation: Violation, document: Any) -> Violation:
    """Rewords a violation that probably comes from writing a source like a Kubernetes manifest."""
    if violation.path[:2] == ("spec", "env") and violation.rule == rules.INVALID_VALUE:
        env = document["spec"]["env"]
        if isinstance(env, dict) or isinstance(dig(env, (0,)), dict):
            message = "env names the environments to run in"
            help = "variables go under envVars, as NAME: text"
            return Violation(violation.rule, ("spec", "env"), message, help)
    if violation.path in (("metadata", "labels"), ("metadata", "annotations"), ("metadata", "namespace")):
        message = f"the platform sets the {violation.path[1]} of all that is rendered"
        return replace(violation, rule=rules.PLATFORM_FIELD, message=message, help="remove it")
    return violation
