"""What `doctor` asks of a cluster, and what it has to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from gpuplane.model.findings import Finding
from gpuplane.model.values import Json


class Facts(Protocol):
    """What one cluster has. A kind that it does not serve has no objects."""

    def version(self) -> Json: ...

    def groups(self) -> Sequence[str]:
        """Each with its version, as in `apps/v1`."""

    def serves(self, api_version: str, kind: str) -> bool: ...

    def find(self, api_version: str, kind: str, name: str, namespace: str | None = None) -> Json | None: ...

    def list(self, api_version: str, kind: str, *, labels: str = "", fields: str = "") -> Sequence[Json]: ...


@dataclass(frozen=True)
class Unchecked:
    check: str
    reason: str
    forbidden: bool = False


@dataclass(frozen=True)
class Checkup:
    cluster: str
    context: str
    findings: Sequence[Finding]
    passed: Sequence[str]
    """The checks that ran to their end and found nothing."""
    unchecked: Sequence[Unchecked]
