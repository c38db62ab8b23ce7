"""Limits on documents and tenants, which keep the later stages quick whatever a file holds."""

from dataclasses import dataclass
from typing import Any

from gpuplane.load.yaml_text import Size
from gpuplane.model.findings import KeyPath
from gpuplane.model.values import descend, dig, dotted

MAX_ENTRIES = 2_000
"""Of one list or map."""
MAX_DOCUMENT = Size(values=10_000, characters=2**20)
MAX_COMPONENTS = 10_000
MAX_TENANT = Size(values=2_000_000, characters=64 * 2**20)
_NOTHING = Size(0, 0)


def document_excess(document: Any, size: Size) -> tuple[KeyPath, str] | None:
    if excess := _beyond(size, MAX_DOCUMENT):
        return (), f"this document holds {excess}, with any aliases written out"
    for path, value in descend({"": document}) if size.values > MAX_ENTRIES else ():
        if isinstance(value, dict | list) and len(value) > MAX_ENTRIES:
            name = dotted(path[1:]).removeprefix("spec.") or "this document"
            return path[1:], f"{name} has {len(value):,} entries, and the limit is {MAX_ENTRIES:,}"
    return None


@dataclass
class TenantTotal:
    """A component counts in full for each of its environments, since each is built by itself."""

    documents: int = 0
    size: Size = _NOTHING

    def add(self, document: Any, size: Size) -> None:
        envs = dig(document, ("spec", "env"))
        times = max(1, len(envs)) if isinstance(envs, list) else 1
        self.documents += document is not None
        self.size = Size(*(total + times * more for total, more in zip(self.size, size, strict=True)))

    @property
    def excess(self) -> str | None:
        if self.documents > MAX_COMPONENTS:
            return f"more than {MAX_COMPONENTS:,} components"
        excess = _beyond(self.size, MAX_TENANT)
        return excess and f"{excess} in its components, counted once for each environment"


def _beyond(size: Size, limit: Size) -> str | None:
    if size.values > limit.values:
        return f"more than {limit.values:,} values"
    return f"more than {limit.characters >> 20} MiB of text" if size.characters > limit.characters else None
