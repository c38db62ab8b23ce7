"""What the gate has to say, and where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

from gpuplane.model.rules import RuleId, Severity

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Origin:
    """A place in the sources, named by keys. Only places with a finding are ever turned into lines."""

    file: str
    document: int = 0
    path: KeyPath = ()
    on_key: bool = False

    def at(self, *path: str | int, on_key: bool = False) -> "Origin":
        return Origin(self.file, self.document, self.path + path, on_key)


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """A stretch of one line. Lines and columns start at 1."""

    line: int = 1
    column: int = 1
    width: int = 1


@dataclass(frozen=True, slots=True)
class Finding:
    rule: RuleId
    message: str
    origin: Origin
    help: str = ""
    severity: Severity = "error"
    envs: tuple[str, ...] = ()
    """Where it arises. Empty for a problem of the sources as such."""
    tenant: str | None = None
    """The tenant whose components it refuses. None holds back the platform, and so everyone."""
    span: Span | None = None
    """Given where the line is known at once, as for a syntax error; otherwise resolved from `origin`."""
    excerpt: str = ""


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Each problem once, with all the environments in which it arises."""
    envs: dict[Finding, set[str]] = {}
    for finding in findings:
        envs.setdefault(replace(finding, envs=()), set()).update(finding.envs)
    return [replace(finding, envs=tuple(sorted(names))) for finding, names in envs.items()]


def listing(names: Iterable[object], most: int = 12) -> str:
    items = [str(name) for name in names]
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more if items else "none"


def guess(word: str, known: Iterable[str]) -> str | None:
    """Help for a name that is not known, if one that is known is near it."""
    by_lower = {name.lower(): name for name in sorted(known)}
    close = get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    close = close or [name for name in by_lower if len(word) > 2 and name.startswith(word.lower())]
    return f"did you mean {by_lower[close[0]]}?" if close else None


def suggestion(word: str, known: Iterable[str], what: str) -> str:
    """Help for a name that is not known: the nearest one, or else the choice."""
    names = {name.lower(): name for name in sorted(known)}.values()
    return guess(word, names) or f"{what}: {listing(names, 24)}"
