"""Describes the errors and warnings that the gate reports, and their places in the sources."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

from gpuplane.model.rules import RuleId, Severity

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Origin:
    """A place in the sources, as a path of keys. It is turned into a line only if it has a finding."""

    file: str
    document: int = 0
    path: KeyPath = ()
    on_key: bool = False

    def at(self, *path: str | int, on_key: bool = False) -> "Origin":
        return Origin(self.file, self.document, self.path + path, on_key)

    def shares_document(self, other: "Origin") -> bool:
        return (self.file, self.document) == (other.file, other.document)


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """A range of columns in one line. Lines and columns start at 1."""

    line: int = 1
    column: int = 1
    width: int = 1


@dataclass(frozen=True, slots=True)
class Finding:
    """One error or warning."""

    rule: RuleId
    message: str
    origin: Origin
    help: str = ""
    severity: Severity = "error"
    envs: tuple[str, ...] = ()
    """The environments in which it arises. Empty for a problem that does not depend on one."""
    tenant: str | None = None
    """The tenant whose components it refuses. None refuses the platform, and so every tenant."""
    span: Span | None = None
    """Given where the line is known at once, as for a syntax error; otherwise resolved from `origin`."""
    excerpt: str = ""


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def refused_tenants(findings: Iterable[Finding], env: str) -> frozenset[str]:
    """Returns the tenants whose components have errors in an environment."""
    errors = (finding for finding in findings if finding.severity == "error")
    return frozenset(error.tenant for error in errors if error.tenant and env in (error.envs or (env,)))


def platform_errors(findings: Iterable[Finding]) -> list[Finding]:
    """Returns the errors that refuse the platform, and not a tenant's components."""
    return [finding for finding in findings if finding.severity == "error" and finding.tenant is None]


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Merges findings that differ only in their environments."""
    envs: dict[Finding, set[str]] = {}
    for finding in findings:
        envs.setdefault(replace(finding, envs=()), set()).update(finding.envs)
    return [replace(finding, envs=tuple(sorted(names))) for finding, names in envs.items()]


def listing(names: Iterable[object], most: int = 12) -> str:
    """Joins names with commas for a message, and shortens a long list with "and N more"."""
    items = [str(name) for name in names]
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more if items else "none"


def guess(word: str, known: Iterable[str]) -> str | None:
    """Returns "did you mean …?" if a known name is close to an unknown one."""
    by_lower = {name.lower(): name for name in sorted(known)}
    close = get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    close = close or [name for name in by_lower if len(word) > 2 and name.startswith(word.lower())]
    return f"did you mean {by_lower[close[0]]}?" if close else None


def suggestion(word: str, known: Iterable[str], what: str) -> str:
    """Returns help for an unknown name: the closest known name, or else a list of them after `what`."""
    names = {name.lower(): name for name in sorted(known)}.values()
    return guess(word, names) or f"{what}: {listing(names, 24)}"
