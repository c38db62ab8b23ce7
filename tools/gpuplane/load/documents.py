"""Finding the YAML files below a folder, and reading them as documents of the kinds that belong there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gpuplane.load.shapes import API_VERSION, as_finding, conform
from gpuplane.load.yaml_text import YamlError, lines_of, parse
from gpuplane.model.findings import Finding, Origin, Severity, listing, suggestion
from gpuplane.model.tree import EntryKind, SourceTree, walk
from gpuplane.model.values import Json, describe, dig
from gpuplane.model.violations import Violation

HOMES = {
    "Platform": "platform/",
    "Hardware": "platform/",
    "Cluster": "platform/",
    "Waiver": "platform/",
    "Department": "platform/",
    "Environment": "environments/",
    "Tenant": "tenants/NAME/tenant.yaml",
    "Component": "a file of its own under tenants/NAME/",
}
_EDITOR_FILE = re.compile(r"\.#.*|\._.*|#.*#|.*~|.*\.(sw[a-p]|orig|rej|bak)|\.DS_Store")
_LOOKS_LIKE_A_SOURCE = re.compile(rf"[\s{{\"]*apiVersion\"?:\s*[\"']?{re.escape(API_VERSION)}")


@dataclass(frozen=True)
class Document:
    kind: str
    name: str
    origin: Origin
    spec: Json
    metadata: Json
    sound: bool
    """False if its shape has findings: it then serves only to say that its name exists."""


@dataclass
class Reader:
    tree: SourceTree
    tenant: str | None = None
    findings: list[Finding] = field(default_factory=list)
    incomplete: bool = False
    """Whether something could not be read at all, so that a name which seems unknown may be in it."""

    def report(
        self, rule: str, message: str, origin: Origin, help: str = "", severity: Severity = "error"
    ) -> None:
        self.findings.append(Finding(rule, message, origin, help, severity, tenant=self.tenant))

    def yaml_files(self, folder: str, but: str = "") -> Iterator[str]:
        return (path for path, kind in walk(self.tree, folder) if path != but and self.is_source(path, kind))

    def is_source(self, path: str, kind: EntryKind) -> bool:
        name = path.rpartition("/")[2]
        if _EDITOR_FILE.fullmatch(name):
            return False
        if kind == "link":
            self.incomplete = True
            self.report("not-a-file", "links are not followed", Origin(path), "put the file itself here")
        elif name.lower().endswith((".yaml", ".yml")):
            return True
        elif not name.lower().endswith(".md"):
            head = lines_of(self.tree.read(path)[:4096])
            if any(_LOOKS_LIKE_A_SOURCE.match(line) for line in head):
                message = "this looks like a source, but is not read because of its name"
                self.report("unread-file", message, Origin(path), "end the name in .yaml", "warning")
        return False

    def values(self, path: str) -> list[Any]:
        try:
            return parse(self.tree.read(path)).documents
        except YamlError as error:
            self.incomplete = True
            finding = Finding("yaml", str(error), Origin(path), error.help, tenant=self.tenant)
            self.findings.append(replace(finding, span=error.span))
            return []

    def conformed(self, value: Any, shape: str, origin: Origin) -> tuple[Any, bool]:
        typed, violations = conform(value, shape)
        self.findings += [as_finding(_hinted(each, value), origin, self.tenant) for each in violations]
        return typed, not violations

    def documents(self, path: str, kinds: Sequence[str]) -> Iterator[Document]:
        for index, value in enumerate(self.values(path)):
            origin = Origin(path, index)
            if value is None or not self._belongs(value, kinds, origin):
                continue
            if isinstance(value.get("spec"), dict):
                # A key whose entries are all commented out is as good as absent.
                value = value | {
                    "spec": {key: item for key, item in value["spec"].items() if item is not None}
                }
            typed, sound = self.conformed(value, value["kind"], origin)
            name = dig(typed, ("metadata", "name"))
            if isinstance(name, str):
                yield Document(value["kind"], name, origin, typed.get("spec"), typed["metadata"], sound)
            else:
                self.incomplete = True

    def _belongs(self, value: Any, kinds: Sequence[str], origin: Origin) -> bool:
        kind = value.get("kind") if isinstance(value, dict) else None
        if kind in kinds:
            return True
        if isinstance(kind, str) and kind in HOMES:
            help = f"a {kind} belongs in {HOMES[kind]}"
            self.report("wrong-kind", f"a {kind} cannot be declared here", origin.at("kind"), help)
            return False
        self.incomplete = True
        if kind is None:
            help = f"begin it with apiVersion: {API_VERSION} and kind: {listing(kinds)}"
            self.report("wrong-kind", "this document has no kind", origin, help)
        else:
            help = suggestion(str(kind), kinds, "this place holds only")
            self.report("wrong-kind", f"{describe(kind)} is not a kind of source", origin.at("kind"), help)
        return False


def _hinted(violation: Violation, document: Any) -> Violation:
    """Habits from Kubernetes manifests get an answer of their own."""
    if violation.path[:2] == ("spec", "env") and violation.rule == "invalid-value":
        env = document["spec"]["env"]
        if isinstance(env, dict) or isinstance(dig(env, (0,)), dict):
            message, help = (
                "env names the environments to run in",
                "variables go under envVars, as NAME: text",
            )
            return Violation(violation.rule, ("spec", "env"), message, help)
    if violation.path in (("metadata", "labels"), ("metadata", "annotations"), ("metadata", "namespace")):
        message = f"the platform sets the {violation.path[1]} of all that is rendered"
        return replace(violation, rule="platform-field", message=message, help="remove it")
    return violation
