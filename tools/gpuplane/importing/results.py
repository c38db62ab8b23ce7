"""Describes what an import proposes to write, and what became of each object that it read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from gpuplane.model.findings import Finding, KeyPath, Origin
from gpuplane.model.platform import Platform, Settings
from gpuplane.model.values import Json
from gpuplane.pipeline.sources import Sources

if TYPE_CHECKING:
    from gpuplane.importing.objects import Item

Topic = Literal["broken", "blocked", "widened", "lost", "changed", "assumed"]


@dataclass(frozen=True)
class Note:
    """One difference between the input and the proposed sources."""

    topic: Topic
    subject: str
    """An object of the input or a document of the sources, as in "ClusterQueue team-a"."""
    message: str
    field: str = ""
    file: str = ""


@dataclass(frozen=True)
class ObjectOutcome:
    """The documents that one object of the input went into. If there are none, a note says why."""

    subject: str
    file: str
    became: Sequence[str]


@dataclass(frozen=True)
class Source:
    """A new document, in a file of its own."""

    file: str
    kind: str
    name: str
    spec: Json
    comments: Mapping[str, str]
    """The comment above each field of `spec`. The one under "" goes above the whole document."""


@dataclass(frozen=True)
class Addition:
    """A value to add to a document that exists."""

    origin: Origin
    path: KeyPath
    """The path below `spec`."""
    value: Any


@dataclass
class Proposal:
    """All that an import would write and report. Each step of the import adds to it."""

    sources: list[Source] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    clashes: list[str] = field(default_factory=list)
    """Messages about values that the sources already give differently."""
    notes: list[Note] = field(default_factory=list)
    outcomes: list[ObjectOutcome] = field(default_factory=list)

    def add(self, document: Origin, path: KeyPath, value: Any) -> None:
        """Proposes a value below the `spec` of a document that exists."""
        self.additions.append(Addition(document, path, value))

    def note(self, topic: Topic, subject: str, message: str, field: str = "") -> None:
        self.notes.append(Note(topic, subject, message, field))


@dataclass(frozen=True)
class Server:
    """The address, context and Kubernetes version of a live cluster."""

    url: str
    context: str
    version: str


@dataclass(frozen=True)
class Destination:
    """The sources that an import adds to, and the environment and cluster that it makes or extends."""

    sources: Sources
    settings: Settings
    env: str
    cluster: str
    server: Server | None
    burst: str | None
    """The trait that lets runs borrow, if it needs a grant."""

    @property
    def platform(self) -> Platform:
        return self.sources.platform


@dataclass(frozen=True)
class ImportResult:
    env: str
    cluster: str
    proposal: Proposal
    files: Mapping[str, bytes]
    """The files that are new or changed."""
    items: Sequence["Item"]
    """The objects that were read."""
    findings: Sequence[Finding] = ()
    written: bool = False
