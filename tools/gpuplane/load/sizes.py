"""Limits the size of documents and tenants, so that the later stages stay quick whatever a file contains."""

from dataclasses import dataclass
from typing import Any

from gpuplane.load.yaml_text import Size
from gpuplane.model.findings import KeyPath
from gpuplane.model.values import descend, dig, dotted

MAX_ENTRIES = 2_000
"""The most entries in one list or map."""
MAX_DOCUMENT = Size(values=10_000, characters=2**20)
MAX_COMPONENTS = 10_000
MAX_TENANT = Size(values=2_000_000, characters=64 * 2**20)
_NOTHING = Size(0, 0)


def document_excess(document: Any, size: Size) -> tuple[KeyPath, str] | None:
    """Returns the path and the message for a document that is too large, or else None."""
    if excess := _excess_over(size, MAX_DOCUMENT):
        return (), f"this document has {excess}, with any aliases written out"
    for path, value in descend({"": document}) if size.values > MAX_ENTRIES else ():
        if isinstance(value, dict | list) and len(value) > MAX_ENTRIES:
            name = dotted(path[1:]).removeprefix("spec.") or "this document"
            return path[1:], f"{name} has {len(value):,} entries, and the limit is {MAX_ENTRIES:,}"
    return None


@dataclass
class TenantTotal:
    """The size of a tenant's documents. A component counts once for each environment, since each is built alone."""

    documents: int = 0
    size: Size = _NOTHING

    def add(self, document: Any, size: Size) -> None:
        envs = dig(document, ("spec", "env"))
        times = max(1, len(envs)) if isinstance(envs, list) else 1
        self.documents += document is not None
        self.size = Size(*(total + times * more for total, more in zip(self.size, size, strict=True)))

    @property
    def excess(self) -> str | None:
        """Describes the limit that is passed, if any."""
        if self.documents > MAX_COMPONENTS:
            return f"more than {MAX_COMPONENTS:,} components"
        excess = _excess_over(self.size, MAX_TENANT)
        return excess and f"{excess} in its components, counted once for each environment"


def _excess_over(size: Size, limit: Size) -> str | None:
    if size.values > limit.values:
        return f"more than {limit.values:,} values"
    return f"more than {limit.characters >> 20} MiB of text" if size.characters > limit.characters else None
