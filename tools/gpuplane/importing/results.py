"""What an import proposes to write, and its account of what it read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gpuplane.model.findings import Finding, KeyPath, Origin
from gpuplane.model.platform import Platform, Settings
from gpuplane.model.values import Json
from gpuplane.pipeline.sources import Sources

Topic = Literal["broken", "widened", "lost", "changed", "assumed"]


@dataclass(frozen=True)
class Note:
    topic: Topic
    subject: str
    """An object of the input or a document of the sources, as in "ClusterQueue team-a"."""
    message: str
    field: str = ""
    file: str = ""


@dataclass(frozen=True)
class Account:
    """One object of the input. It went into no document only if a note says why."""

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
    """By field of `spec`, and under the empty name for the whole."""


@dataclass(frozen=True)
class Addition:
    """A value for a document that exists."""

    origin: Origin
    path: KeyPath
    """Below `spec`."""
    value: Any


@dataclass
class Proposal:
    sources: list[Source] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    clashes: list[str] = field(default_factory=list)
    """Where the sources already say something else."""
    notes: list[Note] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)

    def add(self, document: Origin, path: KeyPath, value: Any) -> None:
        """Proposes a value below the `spec` of a document that exists."""
        self.additions.append(Addition(document, path, value))

    def note(self, topic: Topic, subject: str, message: str, field: str = "") -> None:
        self.notes.append(Note(topic, subject, message, field))


@dataclass(frozen=True)
class Server:
    """What a live cluster says of itself."""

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
class Imported:
    env: str
    cluster: str
    proposal: Proposal
    files: Mapping[str, bytes]
    """Those that differ."""
    findings: Sequence[Finding] = ()
    written: bool = False
